// Rows that are sorted by the server: in memory up to work_mem, and on disk beyond.
#pragma once

#include "pg/statement/row_store.hpp"

extern "C" {
#include <utils/sortsupport.h>
#include <utils/tuplesort.h>
}

namespace incremental_load::pg {

class RowSort {
 public:
  // By the first `keys` columns, each in the default order of its type, with NULL last.
  RowSort(const std::vector<TableColumn>& columns, size_t keys);

  void add(const Datum* values, const bool* nulls);
  // Once, after the last row.
  void for_each(const RowConsumer& consume);
  // The same for one row of each key.
  void for_each_key(const RowConsumer& consume);

 private:
  bool fetch();
  bool has_key_of(TupleTableSlot* other) const;

  std::vector<Oid> operators_;
  TupleTableSlot* input_ = nullptr;
  TupleTableSlot* output_ = nullptr;
  SortSupport orders_ = nullptr;
  Tuplesortstate* sort_ = nullptr;
  OnSuccess end_;
};

}  // namespace incremental_load::pg
