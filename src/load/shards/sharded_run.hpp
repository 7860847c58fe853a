// The coordinator's share of a sharded load's run, and of a look at what that would do.
#pragma once

#include "load/run/run_state.hpp"
#include "load/shards/errand.hpp"

namespace incremental_load::load {

void run_on_shards(RunState& run);

// False, and nothing is shown, unless the load is sharded. The caller has called lock_definition().
bool show_from_shards(const LoadDefinition& definition, const Errand& errand,
                      const merge::DifferenceConsumer& consume);

}  // namespace incremental_load::load
