// The ranges in which a table's constraints keep its values. They tell where its rows were when the
// rows themselves are gone.
#pragma once

#include "pg/catalog/relation.hpp"

namespace incremental_load::capture {

// Of a column that is never NULL. The ends are included, and written so that they read back the
// same under any settings. An empty one is open.
struct Bound {
  // In the table that stands for the family.
  AttrNumber column = InvalidAttrNumber;
  std::string least;
  std::string greatest;

  bool operator==(const Bound&) const = default;
};
using Bounds = std::vector<Bound>;

// From its place among the partitions of `root`, at any depth.
Bounds partition_bounds(Oid partition, Oid root);
// From its valid CHECK constraints, as a chunk of TimescaleDB has them.
Bounds checked_bounds(Oid child, Oid root);

std::string to_text(const Bounds& bounds);
Bounds bounds_from_text(const std::string& text);

}  // namespace incremental_load::capture
