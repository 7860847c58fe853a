// Reads a plain table through its access methods, where a SELECT would do nothing more.
#pragma once

#include "merge/target.hpp"
#include "pg/statement/row_store.hpp"

extern "C" {
#include <access/relscan.h>
}

namespace incremental_load::merge {

// It sees what a statement would that began with it. A consumer gets the table's own slot, with all
// its columns and the row's address.
class DirectRead {
 public:
  static bool suits(const Target& table);

  explicit DirectRead(const Target& table);

  // The next rows, from the first page on; 0 is all the rest. Another query may be running.
  void scan(uint64 rows, const pg::RowConsumer& consume);
  // As read_matching(). False, and reads nothing, unless a B-tree begins with just those columns.
  bool look_up(const pg::RowStore& set, const pg::RowConsumer& consume);

 private:
  Relation table_;
  MemoryContext memory_ = CurrentMemoryContext;
  ResourceOwner owner_;
  Snapshot snapshot_;
  TupleTableSlot* slot_;
  TableScanDesc scan_ = nullptr;
  bool is_done_ = false;
  pg::OnSuccess end_;
};

}  // namespace incremental_load::merge
