#pragma once

#include <cstdint>

#include "soak/server.hpp"

namespace incremental_load::soak {

// Writers, runs, DDL, cancels and kills, all at once. Throws at a target that differs from its
// query, and at an error that no kill or cancel explains.
void withstand_turmoil(Server& server, uint64_t seed, double seconds, int kills);

}  // namespace incremental_load::soak
