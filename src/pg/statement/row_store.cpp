#include "pg/statement/row_store.hpp"

extern "C" {
#include <executor/executor.h>
}

namespace incremental_load::pg {

TupleDesc make_descriptor(const std::vector<TableColumn>& columns) {
  return call([&] {
    TupleDesc descriptor = CreateTemplateTupleDesc(static_cast<int>(columns.size()));
    AttrNumber number = 0;
    for (const TableColumn& column : columns) {
      TupleDescInitEntry(descriptor, ++number, column.name.c_str(), column.type, column.typmod, 0);
      TupleDescInitEntryCollation(descriptor, number, column.collation);
    }
    return descriptor;
  });
}

RowStore::RowStore(std::string name, const std::vector<TableColumn>& columns, int memory_kb)
    : name_(std::move(name)),
      descriptor_(make_descriptor(columns)),
      tuplestore_(call(tuplestore_begin_heap, false, false, memory_kb)),
      end_([this] { tuplestore_end(tuplestore_); }) {}

void RowStore::add(TupleTableSlot* row) {
  call(tuplestore_puttupleslot, tuplestore_, row);
  ++size_;
}

void RowStore::add(const Datum* values, const bool* nulls) {
  call(tuplestore_putvalues, tuplestore_, descriptor_, const_cast<Datum*>(values),
       const_cast<bool*>(nulls));
  ++size_;
}

void RowStore::clear() {
  call(tuplestore_clear, tuplestore_);
  size_ = 0;
}

void RowStore::for_each(const RowConsumer& consume) const {
  TupleTableSlot* slot = call(MakeSingleTupleTableSlot, descriptor_, &TTSOpsMinimalTuple);
  const OnSuccess drop_slot([slot] { ExecDropSingleTupleTableSlot(slot); });
  // A read pointer of its own, since the consumer may run a query that reads this store.
  const int reader = call([&] {
    const int pointer = tuplestore_alloc_read_pointer(tuplestore_, EXEC_FLAG_REWIND);
    tuplestore_select_read_pointer(tuplestore_, pointer);
    tuplestore_rescan(tuplestore_);
    return pointer;
  });
  const auto fetch = [&] {
    CHECK_FOR_INTERRUPTS();
    tuplestore_select_read_pointer(tuplestore_, reader);
    if (!tuplestore_gettupleslot(tuplestore_, true, false, slot)) return false;
    slot_getallattrs(slot);
    return true;
  };
  while (call(fetch)) consume(slot);
}

}  // namespace incremental_load::pg
