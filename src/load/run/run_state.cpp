#include "load/run/run_state.hpp"

#include "capture/writer/trigger.hpp"
#include "load/catalog/binding.hpp"
#include "load/prepare/stored_values.hpp"
#include "load/run/progress.hpp"
#include "merge/input/scope_set.hpp"
#include "merge/log/retry.hpp"

namespace incremental_load::load {
namespace {

// None if the target cannot be searched by one of its columns in step with the query.
std::optional<plan::Positions> positions_in(const PlannedLoad& load, const pg::RowStore& rows) {
  plan::Positions positions = load.positions_of(rows);
  for (const size_t position : positions) {
    if (std::ranges::count(load.usable_columns, position) == 0) return std::nullopt;
  }
  return positions;
}

}  // namespace

bool rows_can_cause(const pg::Error& error) {
  switch (ERRCODE_TO_CATEGORY(error.sqlstate())) {
    case ERRCODE_DATA_EXCEPTION:
    case ERRCODE_PLPGSQL_ERROR:
    case ERRCODE_SQL_ROUTINE_EXCEPTION:
    case ERRCODE_EXTERNAL_ROUTINE_EXCEPTION:
      return true;
    case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
      return error.sqlstate() == ERRCODE_CHECK_VIOLATION ||
             error.sqlstate() == ERRCODE_NOT_NULL_VIOLATION;
    // Its siblings, too many columns and too complex a statement, would be our fault.
    case ERRCODE_PROGRAM_LIMIT_EXCEEDED:
      return error.sqlstate() == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
    case ERRCODE_CARDINALITY_VIOLATION:
      return error.came_from_server();
    case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
      return !error.came_from_server();
    default:
      return false;
  }
}

merge::Counts RunState::apply(merge::Input staging, merge::Scope scope) {
  staging = noting_trimmed(std::move(staging), load, notes.observations.trimmed_columns);
  staging.keys_are_unique = load.key_is_proven;
  if (run_id == 0) run_id = merge::next_run_id();
  int64 driver_keys = 0;
  for (const pg::RowStore* set : scope.sets) driver_keys += set->size();
  merge::Mechanics mechanics = load.mechanics;
  if (passes_thresholds) {
    mechanics.max_inserts.reset();
    mechanics.max_updates.reset();
    mechanics.max_deletes.reset();
  }
  bool is_producing = false;
  staging.produce = [&, produce = staging.produce](const pg::RowConsumer& consume) {
    is_producing = true;
    produce([&](TupleTableSlot* row) {
      is_producing = false;
      consume(row);
      is_producing = true;
    });
    is_producing = false;
  };
  merge::Counts counts;
  try {
    counts = options.apply(
        {.target = load.target(),
         .mechanics = std::move(mechanics),
         .staging = with_progress(std::move(staging), Phase::kComparing, Phase::kWriting),
         .scope = std::move(scope),
         .force = options.force,
         .as_of = options.as_of,
         .run_id = run_id,
         .skipped_triggers = capture::watching_triggers(load.target()),
         .distrusts_hashes = options.reload || window.has_any_gap() || notes.frontier,
         .retries_rejects = true,
         .frozen = frozen != nullptr ? frozen->condition : ""});
  } catch (const pg::Error& error) {
    if (is_producing) throw;
    throw LastingError(error);
  }
  if (counts.not_found > 0) return counts;
  result.counts += counts;
  result.driver_keys += driver_keys;
  capture::warn_of_outside_writes(load.target());
  return counts;
}

void RunState::apply_whole_query() {
  try {
    with_query_in_view(load.definition,
                       [this] { apply(merge::read_relation(load.definition.view), {}); });
  } catch (const pg::Error& error) {
    throw LastingError(error);
  }
}

void RunState::thaw(const pg::RowStore& rows) {
  const std::optional<plan::Positions> positions = positions_in(load, rows);
  if (load.parts().empty() || notes.stages_are_stale || notes.frontier || !positions ||
      positions->empty()) {
    throw pg::Error(
        ERRCODE_FEATURE_NOT_SUPPORTED,
        "driver cannot find the rows to thaw in " + describe(load.target()),
        "Give it columns of the key, or leave it out to thaw all rows.",
        "That takes an incremental load, and columns that it stores as the query gives them.");
  }
  if (result.strategy == merge::Strategy::kIdle) result.strategy = merge::Strategy::kIncremental;
  if (rows.size() == 0) return;
  ExecutingEvaluator evaluator;
  const plan::Relation& query = load.parts().back().query;
  const plan::DriverSets sets = {
      {evaluator.adopt(rows, plan::at_positions(query.columns, *positions)), *positions}};
  frozen = nullptr;
  apply(evaluator.staging(
            plan::restrict_to(query, plan::slices_of(sets, query.columns, evaluator), evaluator),
            load.columns),
        scope_of(sets, load.target_names, evaluator));
}

void RunState::note_full(const std::string& reason) {
  result.strategy = merge::Strategy::kFull;
  if (!result.reason) result.reason = reason;
}

std::optional<plan::DriverSets> RunState::further_sets(const plan::Relation& query,
                                                       ExecutingEvaluator& evaluator) {
  std::unique_ptr<pg::RowStore> rejected;
  if (load.mechanics.on_bad_row == merge::OnBadRow::kReject) {
    if (merge::retry_needs_full(load.target(), load.mechanics)) {
      note_full("a rejected row has no key by which to try it again");
      return std::nullopt;
    }
    rejected = merge::keys_to_retry(load.target(), load.mechanics);
  }
  plan::DriverSets sets;
  for (const pg::RowStore* rows :
       {static_cast<const pg::RowStore*>(rejected.get()), options.driver}) {
    if (rows == nullptr || rows->size() == 0) continue;
    const std::optional<plan::Positions> positions = positions_in(load, *rows);
    if (!positions || positions->empty()) {
      note_full(std::string(rows == options.driver ? "the driver" : "a rejected key") +
                " has a column whose stored values can differ from the query's");
      return std::nullopt;
    }
    sets.push_back(
        {evaluator.adopt(*rows, plan::at_positions(query.columns, *positions)), *positions});
  }
  return sets;
}

merge::Scope scope_of(const plan::DriverSets& sets, const std::vector<std::string>& names,
                      ExecutingEvaluator& evaluator) {
  merge::Scope scope{.everything = false};
  for (const plan::DriverSet& set : sets) {
    std::vector<std::string> own;
    for (const size_t position : set.columns) own.push_back(names[position]);
    scope.sets.push_back(
        evaluator.renamed(set.rows, "driver_" + std::to_string(scope.sets.size() + 1), own));
  }
  return scope;
}

}  // namespace incremental_load::load
