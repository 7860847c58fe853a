#pragma once

#include <cstdint>

namespace incremental_load::soak {

// Writes and runs in one connection, and throws if its memory, the catalogs or the extension's
// tables grow with the number of runs.
void require_flat_use(uint64_t seed, int runs);

}  // namespace incremental_load::soak
