// Reads a table's own rows directly: no rights are checked, and no expression is evaluated.
#pragma once

#include "pg/catalog/relation.hpp"

namespace incremental_load::pg {

// With this transaction's earlier writes. The visitor extracts what it needs from the slot, and
// returns false to stop. Memory that it allocates is freed after each row.
void scan_table(const OpenRelation& table, Snapshot snapshot,
                const std::function<bool(TupleTableSlot*)>& visit);

}  // namespace incremental_load::pg
