// Rough sizes, for choices that affect only speed.
#pragma once

#include "plan/algebra/operators.hpp"

namespace incremental_load::plan {

// The columns of `far` that the conditions equate with values from `near`.
ColumnSet linked_columns(const Exprs& conditions, const ColumnSet& near, const ColumnSet& far);

// Of the rows that share one value of some columns.
struct LookupSize {
  // Unknown if indexes cannot find them.
  double rows = kUnknownRows;
  // Of pages of large tables. Each waits for memory, so they take most of a lookup's time.
  double page_visits = 0;
};
LookupSize size_of_lookup(const OpPtr& op, const ColumnSet& columns);

inline double rows_per_value(const OpPtr& op, const ColumnSet& columns) {
  return size_of_lookup(op, columns).rows;
}

}  // namespace incremental_load::plan
