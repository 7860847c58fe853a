// Fills a plain table the way COPY does, a page at a time.
#pragma once

#include "merge/rows/memory.hpp"
#include "merge/write/direct_write.hpp"

extern "C" {
#include <access/heapam.h>
}

namespace incremental_load::merge {

// Like CREATE TABLE AS, it can write while a parallel query is running.
class BulkInsert {
 public:
  // As for a DirectWrite, if the table has no check. Plain indexes and NOT NULL are served for an
  // empty scope. An empty table is mostly indexed afterwards.
  static bool suits(const Target& target, const Layout& layout, const Request& request);

  BulkInsert(const Target& target, const Layout& layout);

  void add(const Datum* values, const bool* nulls);
  void finish();

 private:
  void flush();

  Relation table_;
  const Layout& layout_;
  MemoryContext memory_ = CurrentMemoryContext;
  MemoryContext tuples_ = new_context();
  RowValues row_;
  DirectWrite upkeep_;
  BulkInsertState state_;
  std::vector<TupleTableSlot*> slots_;
  size_t used_ = 0;
  size_t bytes_ = 0;
};

}  // namespace incremental_load::merge
