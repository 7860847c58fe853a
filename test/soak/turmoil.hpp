#pragma once

#include <cstdint>

#include "support/server.hpp"

namespace incremental_load::soak {

// All the clients at once, and kills. Throws at a target that differs from its query, and at an
// error that no kill or cancel explains.
void withstand_turmoil(support::Server& server, uint64_t seed, double seconds, int kills);

}  // namespace incremental_load::soak
