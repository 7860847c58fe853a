#include "load/refresh_parts.hpp"

#include "capture/trigger.hpp"
#include "load/budget.hpp"
#include "load/indexes.hpp"
#include "load/progress.hpp"
#include "load/stage_tables.hpp"
#include "pg/settings.hpp"
#include "plan/stages.hpp"

namespace incremental_load::load {
namespace {

std::vector<std::string> names_of(const std::vector<pg::Column>& columns) {
  std::vector<std::string> names;
  for (const pg::Column& column : columns) names.push_back(column.name);
  return names;
}

void write_stage(const plan::Part& part, Oid stage, merge::Staging staging, merge::Scope scope,
                 merge::ChangeObserver observer) {
  merge::Mechanics mechanics{.key = std::nullopt, .target = stage};
  if (part.key) {
    mechanics.key.emplace();
    for (const size_t position : *part.key)
      mechanics.key->push_back(plan::attribute_name(position));
  }
  staging.keys_are_unique = part.key.has_value();
  const capture::OwnWrites own(stage);
  merge::apply(
      {.target = stage,
       .mechanics = std::move(mechanics),
       .staging = with_progress(std::move(staging), Phase::kUpdatingStage, Phase::kUpdatingStage),
       .scope = std::move(scope),
       .observer = std::move(observer)});
}

// Without stages the server's own plan for the query is at least as good as ours.
void recompute_target(RunState& run, Workspace& workspace) {
  if (!run.load.has_stages()) return run.apply_whole_query();
  merge::Staging staging = workspace.staging({run.load.parts.back().query}, run.load.columns);
  staging.produce = [&run, produce = staging.produce](const pg::RowConsumer& consume) {
    // An error of the generated query is no error of the target's rows.
    run.is_writing_target = false;
    produce([&](TupleTableSlot* row) {
      run.is_writing_target = true;
      consume(row);
      run.is_writing_target = false;
    });
    run.is_writing_target = true;
  };
  run.apply(std::move(staging), {});
}

class PartRefresher {
 public:
  PartRefresher(RunState& run, Workspace& workspace, const plan::Part& part)
      : run_(run),
        workspace_(workspace),
        part_(part),
        stage_(part.stage ? find_stage(*part.stage) : InvalidOid),
        columns_(part.stage ? pg::columns_of(stage_) : run.load.columns) {}

  void refresh(plan::DriverSets further) {
    const std::optional<std::string> reason = try_incrementally(std::move(further));
    if (!reason) return;
    if (plan::scans_tables(part_.query.op)) run_.note_full(*reason);
    recompute();
  }

  void recompute() {
    if (!part_.stage) return recompute_target(run_, workspace_);
    write(workspace_.staging({part_.query}, columns_), {});
  }

 private:
  // Returns why the part must be recomputed instead, if it must.
  std::optional<std::string> try_incrementally(plan::DriverSets further) {
    const SmallRunScope settings;
    Budget budget(run_.load, part_, workspace_);
    const bool may_choose = pg::settings().enable_full_fallback;
    if (may_choose) {
      workspace_.set_meter({std::bind_front(&Budget::check_cost, &budget),
                            std::bind_front(&Budget::spend, &budget)});
    }
    const bool has_further = !further.empty();
    plan::Refresh refresh;
    merge::Staging staging;
    try {
      if (may_choose) budget.check_changes();
      refresh = plan::refresh_changes(part_, std::move(further), workspace_);
      for (const plan::DriverSet& set : refresh.sets) {
        if (may_choose && !part_.totals) budget.note_driver_keys(workspace_.count(set.rows));
      }
      if (!refresh.recomputes) staging = workspace_.stored_staging(refresh.staging, columns_);
    } catch (const TooBroad& stop) {
      workspace_.set_meter({});
      return stop.reason;
    }
    workspace_.set_meter({});
    if (refresh.is_too_intricate) return "the changes take too many ways through the query";
    if (refresh.recomputes) {
      return part_.totals ? "a minimum, a maximum or a sum lost the row that decided it"
                          : "a change can reach every row; see explain";
    }
    if (refresh.is_everything) {
      write(std::move(staging), {});
    } else if (!refresh.sets.empty()) {
      merge::Scope scope = scope_of(
          refresh.sets, part_.stage ? names_of(columns_) : run_.load.target_names, workspace_);
      scope.covers_staged_keys = !has_further;
      write(std::move(staging), std::move(scope));
    }
    return std::nullopt;
  }

  void write(merge::Staging staging, merge::Scope scope) {
    if (!part_.stage) return run_.apply(std::move(staging), std::move(scope));
    write_stage(part_, stage_, std::move(staging), std::move(scope),
                workspace_.observe(*part_.stage, columns_));
  }

  RunState& run_;
  Workspace& workspace_;
  const plan::Part& part_;
  Oid stage_;
  std::vector<pg::Column> columns_;
};

}  // namespace

void refresh_from_changes(RunState& run) {
  Workspace workspace(run.load, run.advance);
  for (const plan::Part& part : run.load.parts) {
    if (part.is_clock) PartRefresher(run, workspace, part).recompute();
  }
  const int64 statements_for_clock = workspace.statements();
  for (const plan::Part& part : run.load.parts) {
    if (part.is_clock) continue;
    std::optional<plan::DriverSets> further =
        part.stage ? plan::DriverSets{} : run.further_sets(part.query, workspace);
    if (!further) {
      PartRefresher(run, workspace, part).recompute();
    } else if (!further->empty() || workspace.is_changed(part.query.op)) {
      PartRefresher(run, workspace, part).refresh(std::move(*further));
    }
  }
  if (!run.result.reason && workspace.statements() > statements_for_clock) {
    run.result.strategy = "incremental";
  }
}

std::vector<Oid> refresh_in_full(RunState& run) {
  Workspace workspace(run.load, run.advance);
  std::vector<Oid> created;
  for (const plan::Part& part : run.load.parts) {
    if (!part.stage) break;
    Oid stage = find_stage(*part.stage);
    const auto write = [&] {
      write_stage(part, stage, workspace.staging({part.query}, pg::columns_of(stage)), {}, {});
    };
    if (!OidIsValid(stage)) {
      stage = created.emplace_back(create_stage(run.load, part));
    } else if (const std::optional<pg::Error> error = pg::try_subtransaction(write)) {
      if (error->sqlstate() != ERRCODE_PROGRAM_LIMIT_EXCEEDED) throw pg::Error(*error);
      // A value has come that is too long for a B-tree, so the indexes are chosen anew.
      unindex_stage(stage);
    } else {
      continue;
    }
    write();
    index_stage(run.load, part, stage);
  }
  recompute_target(run, workspace);
  return created;
}

}  // namespace incremental_load::load
