// Cancels identical rows while staging and the whole target are read side by side.
//
// An extract or a query mostly comes in the order in which it came before, so a staged row tends to
// find its twin in a small window that slides along the target. Such a pair needs neither memory
// nor disk. A miss costs one probe and loses nothing: both rows then meet in the grouping.
#pragma once

#include "merge/rows/row.hpp"
#include "pg/statement/row_store.hpp"

namespace incremental_load::merge {

using RowVisitor = std::function<void(const Row&)>;

class UnchangedMatcher {
 public:
  // Hands over the target's next rows; 0 is all the rest.
  using Fetch = std::function<void(uint64 rows, const RowVisitor&)>;

  UnchangedMatcher(Fetch fetch, double row_bytes);

  // Whether a live stored row is identical. That row is then used up.
  bool cancel(const Row& staged);
  // Hands over every stored row that was not cancelled.
  void finish(const RowVisitor& visit);

 private:
  struct Slot {
    RowBuffer row;
    bool is_waiting = false;
    // The number of the previous row in the same bucket.
    uint64 previous = 0;
  };

  void enter(const Row& stored);
  Slot& slot(uint64 number) { return slots_[number & (slots_.size() - 1)]; }
  uint64& bucket(uint32 hash) { return buckets_[hash & (buckets_.size() - 1)]; }

  Fetch fetch_;
  RowVisitor enter_ = [this](const Row& stored) { enter(stored); };
  std::vector<Slot> slots_;
  std::vector<uint64> buckets_;
  // Rows are numbered so that 0 lies before the window.
  uint64 newest_;
  uint64 last_hit_;
  uint64 misses_ = 0;
  // A bit for each of the last probes, set for a hit.
  uint32 recent_hits_ = 0;
  pg::RowStore passed_;
};

}  // namespace incremental_load::merge
