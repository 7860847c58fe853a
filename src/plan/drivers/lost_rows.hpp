// Where a table has lost rows of which only a range of one column is known, as with a partition
// that was dropped, the range takes the place of a driver.
#pragma once

#include "plan/stages/part.hpp"

namespace incremental_load::plan {

// A column of a part that tells where the attribute of its source rows lies. Every row of the part
// that differs for a lost row has the column's value for that row.
struct Telltale {
  size_t position;
  // In terms of the attribute: the attribute itself, or a bucket of it. For a bucket, the part had
  // a row with each of those values.
  Expr value;

  bool is_bucket() const { return value.column() == nullptr; }
};

// Among the part's columns at these positions. None if any row may differ.
std::optional<Telltale> find_telltale(const Part& part, const Positions& usable,
                                      const SourcePtr& source, size_t attribute);

}  // namespace incremental_load::plan
