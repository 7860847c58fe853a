// Adds up counts for strings of bytes, exactly and within work_mem.
#pragma once

#include "pg/statement/row_sort.hpp"

namespace incremental_load::capture {

class Tally {
 public:
  using Visitor = std::function<void(std::string_view bytes, int64 count)>;

  void add(std::string_view bytes, int64 count);
  // Those whose count is not zero. If all fit in memory, they come in the order of their arrival.
  void drain(const Visitor& visit);

 private:
  struct Entry {
    size_t start;
    uint32 size;
    uint32 hash;
    int64 count;
  };

  std::string_view bytes_of(const Entry& entry) const {
    return {bytes_.data() + entry.start, entry.size};
  }
  void grow();
  void drain_memory(const Visitor& visit);
  void spill();

  MemoryContext memory_ = CurrentMemoryContext;
  std::string bytes_;
  std::vector<Entry> entries_;
  // One more than a position in entries_; 0 in an empty bucket.
  std::vector<uint32> buckets_;
  std::optional<pg::RowSort> spilled_;
};

}  // namespace incremental_load::capture
