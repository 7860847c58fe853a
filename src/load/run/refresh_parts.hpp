// Brings a load's stages up to date, and then its target.
#pragma once

#include "load/run/run_state.hpp"

namespace incremental_load::load {

// From the changes of the part's sources, which include the stages before it. It is recomputed if
// one of them has a gap, or if that looks cheaper.
void refresh_part(RunState& run, const plan::Part& part, ExecutingEvaluator& evaluator);
// Each part in turn, as far as a backfill has come.
void refresh_from_changes(RunState& run, Providers providers);

// For a backfill. The stages are empty, and have their indexes.
std::vector<Oid> create_missing_stages(const PlannedLoad& load);
// Moves the frontier on, or takes it away.
void fill_next_batch(RunState& run);

// Recomputes every part. Returns the stages that it had to create.
std::vector<Oid> refresh_in_full(RunState& run);

}  // namespace incremental_load::load
