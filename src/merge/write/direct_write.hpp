// Writes a plain table through its access methods, where a statement would do nothing more.
#pragma once

#include "merge/merge.hpp"
#include "merge/options/layout.hpp"
#include "merge/target.hpp"
#include "pg/statement/row_store.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace incremental_load::merge {

// It serves constraints, indexes and the rules of publications.
class DirectWrite {
 public:
  // True if the layout has all of the table's columns, and the command would meet no trigger, rule
  // or policy, and the current role may give it.
  static bool suits(const Target& target, const Layout& layout, const Request& request,
                    CmdType command);

  DirectWrite(const Target& target, const Layout& layout, CmdType command);

  // The rows of a ChangeStores. Returns how many it wrote, which leaves out those that someone else
  // has changed meanwhile.
  int64 write(const pg::RowStore& changes);

  // For a caller that stores the rows itself. These are server code, as in pg::call().
  void check(TupleTableSlot* row) const;
  void index(TupleTableSlot* row, bool is_update = false) const;

 private:
  bool write_row(const TupleTableSlot& change, CommandId command_id);
  bool update(ItemPointer address, CommandId command_id);

  Relation table_;
  const Layout& layout_;
  CmdType command_;
  EState* executor_ = nullptr;
  ResultRelInfo* result_ = nullptr;
  TupleTableSlot* slot_ = nullptr;
  pg::OnSuccess end_;
};

}  // namespace incremental_load::merge
