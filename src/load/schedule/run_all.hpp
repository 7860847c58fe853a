// Runs many loads, upstream first, each in a transaction of its own.
#pragma once

#include "load/catalog/definition.hpp"

namespace incremental_load::load {

// Without targets, all that the caller may run. The caller is a procedure that may commit. With
// more than one worker, loads that do not depend on each other run side by side.
void run_all(const std::optional<std::vector<Oid>>& targets, int workers);

// The life of one of those workers.
void serve_run_all(Datum argument);

}  // namespace incremental_load::load
