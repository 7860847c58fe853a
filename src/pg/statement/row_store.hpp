// Rows held by a run: in memory up to work_mem, on disk beyond, and readable from SQL by name.
#pragma once

#include "pg/catalog/relation.hpp"

extern "C" {
#include <utils/tuplestore.h>
}

namespace incremental_load::pg {

// The slot has all its values extracted, and is valid only during the call.
using RowConsumer = std::function<void(TupleTableSlot*)>;

TupleDesc make_descriptor(const std::vector<TableColumn>& columns);

class RowStore {
 public:
  // Queries that are given the store read it as a table of this name, which must be a plain word.
  RowStore(std::string name, const std::vector<TableColumn>& columns, int memory_kb = work_mem);

  void add(TupleTableSlot* row);
  void add(const Datum* values, const bool* nulls);
  void clear();
  void for_each(const RowConsumer& consume) const;

  void rename(std::string name) { name_ = std::move(name); }
  const std::string& name() const { return name_; }
  int64 size() const { return size_; }
  TupleDesc descriptor() const { return descriptor_; }
  Tuplestorestate* tuplestore() const { return tuplestore_; }

 private:
  std::string name_;
  TupleDesc descriptor_;
  Tuplestorestate* tuplestore_;
  int64 size_ = 0;
  OnSuccess end_;
};

}  // namespace incremental_load::pg
