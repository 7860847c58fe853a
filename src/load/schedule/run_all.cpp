#include "load/schedule/run_all.hpp"

#include <list>

#include "load/schedule/pipeline.hpp"
#include "load/schedule/step.hpp"
#include "pg/process/crew.hpp"

extern "C" {
#include <executor/spi.h>
#include <pgstat.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

constexpr pg::WorkerKind kRunner = {"incremental_load_runner_main", "incremental_load run_all"};
// A worker's task is a target's OID, and this if the load is in a cycle.
constexpr Datum kIsInCycle = Datum{1} << 32;

// Empty unless the current role owns it. Nothing is locked yet, so it can be dropped at any point.
std::optional<std::string> name_if_owned(Oid target) {
  std::optional<std::string> name;
  const std::optional<pg::Error> error = pg::try_subtransaction([&] {
    if (pg::owns(GetUserId(), target)) name = describe(target);
  });
  if (error && pg::relation_exists(target)) throw pg::Error(*error);
  return name;
}

Pipeline pipeline_for(const std::optional<std::vector<Oid>>& targets) {
  std::vector<LoadDefinition> loads;
  if (targets) {
    for (const Oid target : *targets) loads.push_back(require_definition(target));
  } else {
    loads = all_definitions();
    std::erase_if(loads, [](const LoadDefinition& each) {
      return each.is_shard_load() || !name_if_owned(each.target);
    });
  }
  return Pipeline(std::move(loads));
}

std::optional<pg::Error> perform(Datum task) {
  Step step{DatumGetObjectId(task), {.cycles = Cycles::kRuledOut}};
  if ((task & kIsInCycle) != 0) {
    step.admits = [](const LoadDefinition& definition) {
      if (!definition.paused) require_no_cycle(definition);
      return !definition.paused;
    };
  }
  return take_step(step);
}

class Round {
 public:
  Round(const std::optional<std::vector<Oid>>& targets, int workers)
      : pipeline_(pipeline_for(targets)) {
    for (const Oid target : pipeline_.order()) {
      if (std::optional<std::string> name = name_if_owned(target)) names_[target] = *name;
    }
    waiting_.assign(pipeline_.order().begin(), pipeline_.order().end());
    if (workers > 1 && names_.size() > 1) crew_.emplace(kRunner, workers);
  }

  void run() {
    while (!waiting_.empty() || !started_at_.empty()) {
      if (start_next()) continue;
      const pg::Crew::Outcome outcome = crew_.value().await_outcome();
      const Oid target = DatumGetObjectId(outcome.task);
      if (outcome.is_lost) record_failure(target, outcome.error.value(), started_at_.at(target));
      settle(target, outcome.error);
      // A lock that is held while we wait could make a deadlock that the server does not see.
      pg::start_next_transaction();
    }
  }

  void require_success() const {
    if (errors_.empty()) return;
    std::vector<std::string> report;
    int sqlstate = 0;
    for (const Oid target : pipeline_.order()) {
      if (const auto error = errors_.find(target); error != errors_.end()) {
        if (sqlstate == 0) sqlstate = error->second.sqlstate();
        report.push_back("In " + names_.at(target) + ": " + error->second.message() + ".");
      } else if (skipped_.contains(target) && names_.contains(target)) {
        report.push_back("Skipped " + names_.at(target) + ", which depends on a failed one.");
      }
    }
    throw pg::Error(sqlstate,
                    std::to_string(errors_.size()) + " of " + std::to_string(names_.size()) +
                        (names_.size() == 1 ? " load failed" : " loads failed"),
                    "The other runs are committed. See last_error in incremental_load.loads.",
                    pg::join(report, "\n"));
  }

 private:
  // False if a running load must end first. In a cycle none is ready, and the first is taken.
  bool start_next() {
    const auto is_ready = [this](Oid target) {
      return started_at_.empty() ||
             std::ranges::all_of(pipeline_.upstream_of(target),
                                 [this](Oid upstream) { return settled_.contains(upstream); });
    };
    const auto next = std::ranges::find_if(waiting_, is_ready);
    if (next == waiting_.end()) return false;
    const Oid target = *next;
    const Datum task = target | (pipeline_.is_in_cycle(target) ? kIsInCycle : 0);
    if (skipped_.contains(target) || !names_.contains(target)) {
      settled_.insert(target);
    } else if (crew_ && crew_->try_to_assign(task)) {
      started_at_[target] = GetCurrentTimestamp();
    } else if (started_at_.empty()) {
      if (crew_) give_up_workers();
      settle(target, perform(task));
    } else {
      return false;
    }
    waiting_.erase(next);
    return true;
  }

  void give_up_workers() {
    crew_.reset();
    pg::warning("no background worker is free, so run_all runs one load at a time",
                "Raise max_worker_processes.");
  }

  void settle(Oid target, const std::optional<pg::Error>& error) {
    started_at_.erase(target);
    settled_.insert(target);
    if (!error) return;
    if (error->sqlstate() == ERRCODE_QUERY_CANCELED) throw pg::Error(*error);
    if (!Step{target}.is_due()) return;
    pg::warning(names_.at(target) + " failed: " + error->message(), error->hint(), error->detail());
    errors_.emplace(target, *error);
    pipeline_.add_downstream(target, skipped_);
  }

  Pipeline pipeline_;
  // Of the loads that the caller may run.
  std::map<Oid, std::string> names_;
  std::list<Oid> waiting_;
  // Of those that a worker is running.
  std::map<Oid, TimestampTz> started_at_;
  std::set<Oid> settled_;
  std::set<Oid> skipped_;
  std::map<Oid, pg::Error> errors_;
  std::optional<pg::Crew> crew_;
};

}  // namespace

void run_all(const std::optional<std::vector<Oid>>& targets, int workers) {
  if (workers < 1) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                    "invalid value for workers: " + std::to_string(workers), "Give 1 or more.");
  }
  pg::call(SPI_connect_ext, SPI_OPT_NONATOMIC);
  {
    Round round(targets, workers);
    pg::start_next_transaction();
    round.run();
    round.require_success();
  }
  pg::call([] { SPI_finish(); });
}

void serve_run_all(Datum argument) {
  pg::serve_crew(argument, [](Datum task) {
    const std::string activity = "run_all: load " + std::to_string(DatumGetObjectId(task));
    pg::call(pgstat_report_activity, STATE_RUNNING, activity.c_str());
    std::optional<pg::Error> error = perform(task);
    pg::call(pgstat_report_activity, STATE_IDLE, nullptr);
    return error;
  });
}

}  // namespace incremental_load::load
