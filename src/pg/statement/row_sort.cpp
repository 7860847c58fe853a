#include "pg/statement/row_sort.hpp"

#include "pg/scopes.hpp"

extern "C" {
#include <executor/executor.h>
#include <utils/typcache.h>
}

namespace incremental_load::pg {

RowSort::RowSort(const std::vector<TableColumn>& columns, size_t keys)
    : end_([this] {
        ExecDropSingleTupleTableSlot(input_);
        ExecDropSingleTupleTableSlot(output_);
        tuplesort_end(sort_);
      }) {
  std::vector<AttrNumber> numbers;
  std::vector<Oid> collations;
  for (const TableColumn& column : std::span(columns).first(keys)) {
    numbers.push_back(static_cast<AttrNumber>(numbers.size() + 1));
    operators_.push_back(call(lookup_type_cache, column.type, TYPECACHE_LT_OPR)->lt_opr);
    collations.push_back(column.collation);
  }
  const auto nulls_first = std::make_unique<bool[]>(keys);
  TupleDesc descriptor = make_descriptor(columns);
  call([&] {
    input_ = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual);
    output_ = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
    sort_ = tuplesort_begin_heap(descriptor, static_cast<int>(keys), numbers.data(),
                                 operators_.data(), collations.data(), nulls_first.get(), work_mem,
                                 nullptr, TUPLESORT_NONE);
  });
}

void RowSort::add(const Datum* values, const bool* nulls) {
  const int width = input_->tts_tupleDescriptor->natts;
  call([&] {
    ExecClearTuple(input_);
    std::copy_n(values, width, input_->tts_values);
    std::copy_n(nulls, width, input_->tts_isnull);
    tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(input_));
  });
}

bool RowSort::fetch() {
  return call([this] {
    CHECK_FOR_INTERRUPTS();
    if (!tuplesort_gettupleslot(sort_, true, false, output_, nullptr)) return false;
    slot_getallattrs(output_);
    return true;
  });
}

void RowSort::for_each(const RowConsumer& consume) {
  call(tuplesort_performsort, sort_);
  while (fetch()) consume(output_);
}

// Server code, as in call().
bool RowSort::has_key_of(TupleTableSlot* other) const {
  for (size_t i = 0; i < operators_.size(); ++i) {
    if (ApplySortComparator(output_->tts_values[i], output_->tts_isnull[i], other->tts_values[i],
                            other->tts_isnull[i], &orders_[i]) != 0) {
      return false;
    }
  }
  return true;
}

void RowSort::for_each_key(const RowConsumer& consume) {
  call([this] {
    orders_ = static_cast<SortSupport>(palloc0(sizeof(SortSupportData) * operators_.size()));
    for (size_t i = 0; i < operators_.size(); ++i) {
      orders_[i].ssup_cxt = CurrentMemoryContext;
      orders_[i].ssup_collation = TupleDescAttr(input_->tts_tupleDescriptor, i)->attcollation;
      PrepareSortSupportFromOrderingOp(operators_[i], &orders_[i]);
    }
    ExecClearTuple(input_);
  });
  MemoryScope row_memory;
  // The input's slot holds the last row that was handed over.
  for_each([&](TupleTableSlot* row) {
    const bool is_new = call([&] {
      if (!TTS_EMPTY(input_) && has_key_of(input_)) return false;
      ExecCopySlot(input_, row);
      return true;
    });
    if (is_new) consume(row);
    row_memory.reset();
  });
}

}  // namespace incremental_load::pg
