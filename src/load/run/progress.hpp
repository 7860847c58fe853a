// Lets other connections see how far a run has come.
#pragma once

#include "merge/merge.hpp"

extern "C" {
#include <datatype/timestamp.h>
}

namespace incremental_load::load {

enum class Phase { kPreparing, kFindingChanges, kUpdatingStage, kComparing, kWriting, kFinishing };

struct Progress {
  int pid = 0;
  Oid target = InvalidOid;
  TimestampTz started_at = 0;
  Phase phase = Phase::kPreparing;
  // Of the stage or target at hand.
  int64 rows = 0;
  int64 estimated_rows = 0;
  // What the earlier batches of a backfill have put into the target. The others include it.
  int64 earlier_rows = 0;
};

// Shows the run for as long as it lives.
class ProgressScope {
 public:
  explicit ProgressScope(Oid target);
  ProgressScope(const ProgressScope&) = delete;
  ProgressScope& operator=(const ProgressScope&) = delete;
  ~ProgressScope();

 private:
  Progress outer_;
};

void report_phase(Phase phase);
// For a scope around the runs of a backfill.
void report_batch(int64 rows);
// The same rows, counted as they are read in the one phase. The other follows the last row.
merge::Input with_progress(merge::Input staging, Phase during, Phase after);

// The runs in this database whose targets the current role owns, or all for pg_monitor.
std::vector<Progress> runs_in_progress();
const char* name_of(Phase phase);

}  // namespace incremental_load::load
