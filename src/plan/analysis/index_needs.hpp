// How a statement finds rows in the tables that it reads, and so which indexes it wants.
#pragma once

#include "plan/algebra/operators.hpp"

namespace incremental_load::plan {

// What one search finds.
struct Extent {
  // From the least to the most.
  enum class Kind {
    kOneRow,
    kNeighbours,
    kPartners,
    kBucket,
    kRestOfPartition,
    // Unlike other partners, they are many more than the rows that are written.
    kTotalledPartners,
    kGroup,
    kPartition,
    kTable
  };
  Kind kind = Kind::kOneRow;
  // By the statistics. Below one if they do not tell.
  double rows = 0;
  // For a group or partition: an aggregate or window function that reads all of it, if one does.
  std::string function = {};
};

struct IndexNeed {
  struct Key {
    // Over the table's unqualified columns.
    std::string sql;
    TypePtr type;
    // Empty if a plain index gives its order.
    std::string direction = {};
    bool is_column = true;
  };

  SourcePtr source;
  // Compared for equality. With none of any kind, it reads the whole table.
  std::vector<Key> keys = {};
  // Among the rows with those keys, it reads a range of the first of these, or in their order.
  std::vector<Key> ordered = {};
  // In place of all those, a range that is tested for overlap.
  std::optional<Key> period = {};
  // With the index that it wants, with one on `keys` alone, and with one on a bucket's column
  // alone.
  Extent extent = {};
  Extent extent_by_keys = {};
  std::optional<Extent> extent_by_bucket = {};

  bool reads_all() const { return keys.empty() && ordered.empty() && !period; }
};

std::vector<IndexNeed> lookups(const OpPtr& statement);

}  // namespace incremental_load::plan
