// A first load, or a pending full run, as many runs that each fill one batch and commit.
#pragma once

#include "load/catalog/definition.hpp"

namespace incremental_load::load {

// The caller is a procedure that may commit.
void backfill(Oid target, int64 batch_rows, bool force);

// A backfill has begun and not ended.
bool is_filling(Oid target);

}  // namespace incremental_load::load
