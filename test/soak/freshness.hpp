// The part of the soak test that nobody runs: target_lag and on_commit, and backfills beside them.
#pragma once

#include "soak/clients.hpp"

namespace incremental_load::soak {

// After create_workload().
void create_fresh_loads();
std::vector<Client> freshness_clients();

}  // namespace incremental_load::soak
