// Whether a target holds all that has committed, and waiting until it does.
#pragma once

#include "load/catalog/definition.hpp"

namespace incremental_load::load {

// kCurrent: a run would find nothing to do, but for the clock. kBroken: it cannot be planned.
enum class Currency { kCurrent, kBehind, kBroken, kLocked };

// It takes no lock that lasts, changes nothing, and may be asked by anyone.
Currency currency_of(const LoadDefinition& definition, int64 patience_ms);

// True once the target, through the loads upstream, holds all that had committed before the call.
bool wait_for(Oid target, int64 timeout_us);

}  // namespace incremental_load::load
