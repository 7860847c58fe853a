// One run in a transaction of its own, for a caller that may commit.
#pragma once

#include "load/run/run.hpp"

namespace incremental_load::load {

struct Step {
  Oid target = InvalidOid;
  RunOptions options = {};
  // Asked before the load is locked, and again after.
  std::function<bool(const LoadDefinition&)> admits = std::not_fn(&LoadDefinition::paused);
  // Called when the run is finished, and not yet committed.
  std::function<void(Run&)> observe = [](Run&) {};

  // The load may have been paused or dropped since the step was chosen.
  bool is_due() const;
};

// Does nothing unless it is due.
std::optional<pg::Error> try_step(const Step& step);
// So that `runs` and `loads` show it.
void record_failure(Oid target, const pg::Error& error, TimestampTz started_at);
// Both.
std::optional<pg::Error> take_step(const Step& step);

}  // namespace incremental_load::load
