// Corrects the planner where it misjudges a join with a driver set: it expects a single row, and
// charges each lookup in a partitioned table with all the partitions.
//
// A driver's columns come from one row, but the planner multiplies their selectivities. For the one
// row that it then expects, it would run a whole subquery in a loop, at a quadratic cost.
#pragma once

#include "pg/statement/statement.hpp"

namespace incremental_load::pg {

// Notes, in the statement's own analysed queries, a floor that follows its largest input.
void set_join_floor(const Sql& sql, const List* queries);

void install_join_estimate_hook();

}  // namespace incremental_load::pg
