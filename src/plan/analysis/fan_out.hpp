// How many rows a run will find as it takes changes through a query's joins. It affects only speed.
#pragma once

#include "plan/algebra/operators.hpp"

namespace incremental_load::plan {

using ChangeCounter = std::function<double(const Source&)>;

// By the tables' statistics. What those do not tell counts as nothing.
double rows_joined_to_changes(const OpPtr& query, const ChangeCounter& changes_of);

// The rows in the partitions of a Window that so many changed rows fall into.
double rows_in_changed_partitions(const Op& window, double changes);

}  // namespace incremental_load::plan
