#include "load/fresh/on_commit.hpp"

#include "capture/log/position.hpp"
#include "capture/subscription.hpp"
#include "capture/writer/pending.hpp"
#include "load/fresh/currency.hpp"
#include "load/fresh/mailbox.hpp"
#include "load/fresh/options.hpp"
#include "load/fresh/worker.hpp"
#include "load/run/run.hpp"
#include "load/schedule/pipeline.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/locks.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_inherits.h>
#include <commands/trigger.h>
#include <storage/proc.h>
#include <utils/guc.h>
}

namespace incremental_load::load {
namespace {

// A trigger on a target may write a source again.
constexpr int kMostRunsOfOneLoad = 100;

// Those that this transaction has defined, or one that failed. They catch up at its commit.
std::set<Oid> given_loads;
// Gathered before the commit, since nothing may fail after it.
News news_for_worker;
Mailbox* addressee = nullptr;

std::vector<Oid> source_tables_of(Oid target) {
  std::vector<Oid> tables;
  for (const capture::Channel channel : capture::subscribed_channels(target)) {
    if (channel.kind == capture::ChannelKind::kSource && pg::relation_exists(channel.table))
      tables.push_back(channel.table);
  }
  return tables;
}

std::vector<Oid> source_tables_of(const PlannedLoad& load) {
  std::vector<Oid> tables;
  for (const auto& [channel, columns] : load.sources.interests) tables.push_back(channel.table);
  return tables;
}

void lock_out_writers(const std::vector<Oid>& sources) {
  pg::take_locks_yielding([&] {
    std::vector<pg::Lock> locks;
    for (const Oid source : sources) {
      for (const Oid table : pg::with_descendants(source, NoLock))
        locks.push_back(pg::Lock::on_table(table, ShareRowExclusiveLock));
    }
    return locks;
  });
}

// Those who would look for a deadlock with us must find that we have given up.
int patience_ms() { return std::max(DeadlockTimeout / 2, 1); }

// Two writers that commit together would wait for each other. One gives way, and the other's run
// takes in its writes.
bool lock_out_writers_or_give_way(Oid target) {
  try {
    const auto error = pg::try_subtransaction([&] { lock_out_writers_to_track(target); });
    if (error) throw pg::Error(*error);
    return true;
  } catch (const pg::Error& error) {
    if (error.sqlstate() != ERRCODE_T_R_DEADLOCK_DETECTED) throw;
    pg::warning(describe(target) + " was not run at commit, because another writer is open",
                "That one runs it, or else the next write or run_all.",
                "Its first run after a restore needs its sources to itself.");
    return false;
  }
}

void warn_of_old_snapshot(Oid target) {
  const pg::SnapshotScope snapshot;
  if (!IsolationUsesXactSnapshot() || !capture::anything_ended_since_snapshot()) return;
  pg::warning(describe(target) + " may lack what others wrote during this transaction",
              "The next write brings it up to date, or call run_all.",
              "This is its first run after a restore.");
}

// The same in every backend.
const Pipeline& pipeline_of_commits() {
  static auto& known = *new std::optional<Pipeline>;
  static uint64 generation = 0;
  if (known && generation == fresh_loads().generation) return *known;
  known.reset();
  pg::require_matching_version();
  const FreshLoads& loads = fresh_loads();
  std::vector<LoadDefinition> definitions;
  for (const Oid target : loads.on_commit) {
    if (auto definition = find_definition(target)) definitions.push_back(std::move(*definition));
  }
  generation = loads.generation;
  return known.emplace(std::move(definitions));
}

class Committer {
 public:
  void run_loads() {
    for (const Oid target : std::exchange(given_loads, {})) {
      if (fresh_loads().on_commit.contains(target)) due_.insert(target);
    }
    for (hear_of_writes(); !due_.empty() || !doubtful_.empty(); hear_of_writes()) {
      const pg::MemoryScope memory;
      if (runs_.empty()) prepare();
      const Oid target = next();
      const bool is_due = due_.erase(target) > 0;
      doubtful_.erase(target);
      if (++runs_[target] > kMostRunsOfOneLoad) {
        throw pg::Error(ERRCODE_INVALID_RECURSION,
                        "the sources of " + describe(target) + " keep changing at commit",
                        "Look for a trigger on a target that writes a source.");
      }
      if (postponed_.contains(target)) continue;
      if (!is_due) {
        run_if_outdated(target);
      } else if (const std::optional<pg::Error> error = try_to_run(target)) {
        throw pg::Error(*error);
      }
    }
  }

 private:
  void hear_of_writes() {
    const capture::Writes writes = capture::take_writes();
    for (const capture::Channel channel : writes.channels)
      news_for_worker.written.add(channel.table);
    // A restore has not brought all the rows yet.
    const bool is_in_doubt = writes.has_unlogged && check_function_bodies;
    if (is_in_doubt) news_for_worker.requests |= News::kReconsider;
    if (fresh_loads().on_commit.empty()) return;
    const std::set<Oid> loads = fresh_loads().on_commit;
    if (is_in_doubt && !std::exchange(has_doubted_, true)) doubtful_ = loads;
    // The write may have been logged for another load of the same table.
    if (runs_.empty() && check_function_bodies && !writes.channels.empty())
      doubtful_.insert(fresh_loads().untracked.begin(), fresh_loads().untracked.end());
    for (const capture::Channel channel : writes.channels) {
      if (channel.kind != capture::ChannelKind::kSource) continue;
      for (const capture::SubscriberId each : capture::subscribers(channel)) {
        if (each > 0 && loads.contains(static_cast<Oid>(each))) due_.insert(static_cast<Oid>(each));
      }
    }
  }

  // One who has truncated a source, and waits for a load, must not be waited for under that load.
  void prepare() {
    const Pipeline& pipeline = pipeline_of_commits();
    order_ = pipeline.order();
    std::set<Oid> reached = due_;
    for (const Oid target : due_) {
      if (std::ranges::count(order_, target) > 0) pipeline.add_downstream(target, reached);
    }
    for (const Oid target : reached) {
      if (!fresh_loads().on_commit.contains(target)) continue;
      for (const Oid source : source_tables_of(target)) {
        for (const Oid table : pg::with_descendants(source, NoLock))
          pg::Lock::on_table(table, AccessShareLock).take();
      }
    }
    for (const Oid target : std::set(fresh_loads().untracked)) {
      if (!doubtful_.contains(target)) continue;
      if (lock_out_writers_or_give_way(target)) {
        warn_of_old_snapshot(target);
      } else {
        postponed_.insert(target);
      }
    }
    check_constraints_at_once();
    // It may have been made so after its writes.
    XactReadOnly = false;
  }

  Oid next() const {
    const auto first = std::ranges::find_if(
        order_, [this](Oid each) { return due_.contains(each) || doubtful_.contains(each); });
    return first != order_.end() ? *first : *(due_.empty() ? doubtful_ : due_).begin();
  }

  static void run_in_turn(Oid target) {
    pg::lock_for_loading(target);
    const std::optional<LoadDefinition> load = find_definition(target);
    if (!load || load->paused || !has_on_commit(*load) || awaits_first_load(target)) return;
    const pg::SnapshotScope snapshot;
    run(*load, {});
  }

  // The error may quote rows that the writer has no right to read.
  static std::optional<pg::Error> try_to_run(Oid target) {
    const std::optional<pg::Error> error = pg::try_subtransaction([&] { run_in_turn(target); });
    if (!error) return std::nullopt;
    const std::string message = describe(target) + " failed at commit";
    if (pg::owns(GetUserId(), target)) {
      return pg::Error(error->sqlstate(), message + ": " + error->message(), error->hint(),
                       error->detail());
    }
    pg::call([&] { ereport(LOG, errmsg("%s: %s", message.c_str(), error->what())); });
    return pg::Error(error->sqlstate(), message, "The server's log has the cause.");
  }

  // The command may have nothing to do with the load, so it does not fail with it.
  static void run_if_outdated(Oid target) {
    const std::optional<LoadDefinition> load = find_definition(target);
    if (!load) return;
    const Currency currency = currency_of(*load, patience_ms());
    if (currency == Currency::kBroken) {
      pg::warning(describe(target) + " cannot run, so writes to its sources may fail at commit",
                  "Call run to see why. Pausing the load lets the writes through.");
    }
    if (currency == Currency::kLocked) {
      pg::warning(describe(target) + " was not run at commit, because one of its tables is locked",
                  "If this transaction has changed what its query means, call run.");
    }
    if (currency != Currency::kBehind) return;
    if (const auto error = try_to_run(target)) pg::warning(error->message(), error->hint());
  }

  std::set<Oid> due_;
  // A command, or a write that was not logged, may have outdated them.
  std::set<Oid> doubtful_;
  bool has_doubted_ = false;
  std::set<Oid> postponed_;
  std::vector<Oid> order_;
  std::map<Oid, int> runs_;
};

// A writer must not fail for the worker's sake.
bool open_post_office() {
  static bool is_open = false;
  try {
    is_open = is_open || !pg::try_subtransaction([] { post_office(); });
  } catch (const pg::Error& error) {
    if (error.sqlstate() != ERRCODE_OUT_OF_MEMORY) throw;
    pg::warning("could not wake the worker: " + error.message());
  }
  return is_open;
}

void before_commit() {
  news_for_worker = {};
  addressee = nullptr;
  Committer().run_loads();
  // A worker that loses its last load is told too. A restore starts none.
  const bool is_needed = !fresh_loads().lagged.empty() && check_function_bodies;
  if (fresh_loads().lagged.empty() && news_for_worker.requests == 0) return;
  if (!open_post_office()) return;
  addressee = is_needed ? mailbox_of(MyDatabaseId) : mailbox_with_worker(MyDatabaseId);
}

void after_commit(bool is_prepared) noexcept {
  if (is_prepared) news_for_worker.requests |= News::kPrepared;
  if (addressee != nullptr) std::exchange(addressee, nullptr)->post(news_for_worker);
}

void refuse_on_commit(const PlannedLoad& load, const reader::Obstacle& why) {
  throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, describe(load.target()) + " cannot have on_commit",
                  "Use target_lag instead. alter_load(..., reset => '{on_commit}') takes it away.",
                  "It is not incremental on each write: " + why.reason + ".");
}

}  // namespace

void install_commit_handler() noexcept {
  capture::set_commit_handler({before_commit, after_commit});
}

void lock_out_committing_writers(Oid target) {
  pg::require_ownership(target);
  if (fresh_loads().on_commit.contains(target)) lock_out_writers(source_tables_of(target));
}

void lock_out_writers_to_track(Oid target) {
  if (!fresh_loads().untracked.contains(target)) return;
  const std::optional<LoadDefinition> load = find_definition(target);
  if (!load || currency_of(*load, patience_ms()) != Currency::kBehind) return;
  std::vector<Oid> sources;
  pg::run_and_undo([&] {
    const pg::SnapshotScope snapshot;
    const OwnerScope as_owner(*load);
    sources = source_tables_of(*cached_plan(*load, {}));
  });
  lock_out_writers(sources);
}

void begin_freshness(const LoadDefinition& definition) {
  if (target_lag_of(definition)) revive_worker();
  if (!has_on_commit(definition) || definition.paused) return;
  const OwnerScope as_owner(definition);
  const std::shared_ptr<const PlannedLoad> planned =
      cached_plan(definition, RunNotes::in(capture::find_bookmark(definition.target)).observations);
  const PlannedLoad& load = *planned;
  if (const reader::Obstacle* why = load.obstacle()) refuse_on_commit(load, *why);
  require_writers_can_run(load);
  lock_out_writers(source_tables_of(load));
  // Writers may have passed it by so far.
  given_loads.insert(definition.target);
}

void require_writers_can_run(const PlannedLoad& load) {
  if (!has_on_commit(load.definition) || load.definition.paused) return;
  if (load.as<ByRange>() != nullptr) refuse_on_commit(load, {"a range load tracks no source", {}});
  if (const auto* full = load.as<AlwaysFull>()) refuse_on_commit(load, full->why);
  if (load.reads_shards()) refuse_on_commit(load, {"its sources are written on other nodes", {}});
  for (const auto& [source, compared] : load.sources.compared) {
    if (compared.what.when == reader::Compared::When::kAlways)
      refuse_on_commit(load, compared.what.why);
  }
}

void check_constraints_at_once() {
  ConstraintsSetStmt all{T_ConstraintsSetStmt, NIL, false};
  pg::call(AfterTriggerSetState, &all);
}

}  // namespace incremental_load::load
