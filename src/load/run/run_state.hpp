// What the steps of one run share.
#pragma once

#include "capture/change_window.hpp"
#include "load/run/executing_evaluator.hpp"
#include "load/run/run_notes.hpp"
#include "load/run/run_options.hpp"
#include "merge/log/run_log.hpp"

namespace incremental_load::load {

// An error that recomputing would only repeat: it is about the target's rows, or the user's query.
class LastingError : public pg::Error {
 public:
  explicit LastingError(const pg::Error& error) : pg::Error(error) {}
};

// Whether rows can cause the error in a sound query: old and new ones that never stood together,
// those that only a stage evaluates, a value past a limit, or images older than a column's type.
bool rows_can_cause(const pg::Error& error);

struct RunState {
  const PlannedLoad& load;
  const RunOptions& options;
  const capture::ChangeWindow& window;
  merge::Result result;
  RunNotes notes = {load.observations};
  int64 run_id = 0;
  // Null if this run may write every row.
  const FrozenRows* frozen = nullptr;
  // A count of writes says nothing about a target that is partly filled.
  bool passes_thresholds = false;
  // What the plan takes for keys were keys of the old rows too. A constraint may be newer.
  bool keys_held_before = false;
  std::string last_token = {};
  int64 rows_read_by_shards = 0;

  // Makes the target's scope equal to staging. Any error but staging's own is a LastingError.
  merge::Counts apply(merge::Input staging, merge::Scope scope);
  // The whole query as the server plans it, without any stage.
  void apply_whole_query();
  // Brings the rows that match up to date, frozen or not. The stages are up to date.
  void thaw(const pg::RowStore& rows);

  // Keeps the first reason.
  void note_full(const std::string& reason);

  // Rejected keys to try again, and the caller's driver. None if only a full run can reach them.
  std::optional<plan::DriverSets> further_sets(const plan::Relation& query,
                                               ExecutingEvaluator& evaluator);
};

// The table's rows that match the sets. `names` are those of its columns, by position.
merge::Scope scope_of(const plan::DriverSets& sets, const std::vector<std::string>& names,
                      ExecutingEvaluator& evaluator);

}  // namespace incremental_load::load
