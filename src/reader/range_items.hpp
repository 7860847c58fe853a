// Reads one item of FROM: a table, a subquery, a CTE, a function or VALUES.
#pragma once

#include "reader/level.hpp"

namespace incremental_load::reader {

// Enters the item's columns in the level.
plan::OpPtr read_range_item(Level& level, int index);

// Adds the whole row of a join that has a name, if the query reads it.
plan::OpPtr with_whole_row(Level& level, int index, plan::OpPtr join);

}  // namespace incremental_load::reader
