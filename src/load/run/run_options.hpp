// What a caller asks of a run.
#pragma once

#include "load/prepare/planned_load.hpp"
#include "merge/merge.hpp"

namespace incremental_load::load {

struct RunOptions {
  bool reload = false;
  bool force = false;
  std::optional<TimestampTz> as_of = {};
  // Rows to recompute as well, by some of the target's columns.
  const pg::RowStore* driver = nullptr;
  std::optional<std::string> since = {};

  // Frozen rows are written too: all, or those that match these, as for `driver`.
  bool thaw = false;
  const pg::RowStore* rows_to_thaw = nullptr;
  // This transaction made the target, so it needs no watching until it is filled.
  bool target_is_new = false;
  // If positive, a full run is cut into batches, and this run fills just the next.
  int64 batch_rows = 0;
  // Otherwise an idle run leaves no trace, not even in the WAL.
  bool notes_idle_time = true;
  Cycles cycles = Cycles::kPossible;
  // For a piece: what to note as RunNotes::token.
  std::string token = {};
  // What becomes of the target's staging. Not called if there is nothing to do.
  std::function<merge::Counts(const merge::Request&)> apply = merge::apply;
  // It is only shown, so it cannot be tried a second time.
  bool is_rehearsal = false;
};

}  // namespace incremental_load::load
