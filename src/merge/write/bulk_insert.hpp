// Fills a plain table the way COPY does, a page at a time.
#pragma once

#include "merge/merge.hpp"
#include "merge/options/layout.hpp"
#include "merge/rows/memory.hpp"
#include "merge/target.hpp"

extern "C" {
#include <access/heapam.h>
#include <nodes/execnodes.h>
}

namespace incremental_load::merge {

// Like CREATE TABLE AS, it can write while a parallel query is running.
class BulkInsert {
 public:
  // True if an INSERT would do nothing but store the layout's columns: the table has no trigger,
  // check, default, rule or policy to serve, and the current role may insert. Plain indexes and NOT
  // NULL are served for an empty scope. An empty table is mostly indexed afterwards.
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
  BulkInsertState state_;
  EState* executor_ = nullptr;
  ResultRelInfo* indexes_ = nullptr;
  std::vector<TupleTableSlot*> slots_;
  size_t used_ = 0;
  size_t bytes_ = 0;
};

}  // namespace incremental_load::merge
