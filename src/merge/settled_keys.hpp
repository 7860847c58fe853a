// The keys of staged rows that never reach the grouping, kept to find duplicates all the same.
//
// They are only appended to a store. Two bits for each range of hashes tell which of them may have
// been staged twice, and just those are grouped.
#pragma once

#include "merge/grouping.hpp"
#include "pg/row_store.hpp"

namespace incremental_load::merge {

class SettledKeys {
 public:
  SettledKeys(const Layout& layout, double expected_rows);

  // For a staged row that does reach the grouping.
  void note(uint32 hash);
  void add(const Datum* values, const bool* nulls, uint32 hash);
  // After the last staged row.
  void group_suspects(Grouping& grouping);

 private:
  size_t range_of(uint32 hash) const { return (hash & (bits_.size() / 2 - 1)) * 2; }

  const Layout& layout_;
  // For each range: whether it was seen, and whether it was seen again.
  std::vector<bool> bits_;
  pg::RowStore keys_;
  Values key_;
};

}  // namespace incremental_load::merge
