// The form in which staged and stored rows are held, spilled and compared.
#pragma once

#include "pg/error.hpp"

extern "C" {
#include <datatype/timestamp.h>
}

namespace incremental_load::merge {

// This header and the minimal tuple that follows it are one run of bytes.
struct alignas(MAXIMUM_ALIGNOF) Row {
  uint32 size = 0;
  uint32 hash = 0;
  // The order of arrival.
  int64 ordinal = 0;
  // When a stored version began or, if it is closed, ended.
  TimestampTz since = DT_NOBEGIN;
  Oid table = InvalidOid;
  ItemPointerData tid = {};
  bool is_stored : 1 = false;
  // A stored row that is neither marked nor closed.
  bool is_live : 1 = true;
  // A stored row that on_missing applies to.
  bool in_scope : 1 = false;
  // A staged row that stands only for the presence of its key.
  bool is_rejected : 1 = false;
  // The same, for a row that is already counted: it was inserted, or found unchanged.
  bool is_settled : 1 = false;
  // A row of Scope::went.
  bool went : 1 = false;
};

// True proves the values identical. False proves nothing: one may be compressed or toasted.
bool same_bytes(const Row& left, const Row& right);

// Whether two values that are not NULL are the same as stored, after detoasting.
bool identical(Datum left, Datum right, int16 length, bool by_value);

// The row as a bytea.
Datum pack(const Row& row);

// Holds one row at a time.
class RowBuffer {
 public:
  Row& form(TupleDesc descriptor, const Datum* values, const bool* nulls);
  // The same. If `whole` has just these columns, in a tuple, its bytes are taken as they are.
  Row& form(TupleDesc descriptor, const Datum* values, const bool* nulls,
            const TupleTableSlot* whole);
  Row& copy(const Row& row);
  // From pack(), and not toasted since.
  Row& unpack(Datum packed);
  // Room for a row of this size.
  Row& reserve(size_t size);

  Row& operator*() { return *reinterpret_cast<Row*>(words_.data()); }
  Row* operator->() { return &**this; }

 private:
  std::vector<uint64> words_;
};

// The columns of one row. What is passed by reference points into that row.
class RowValues {
 public:
  explicit RowValues(TupleDesc descriptor);

  void extract(const Row& row);
  void set(int column, Datum value, bool is_null = false) {
    datums_[column] = value;
    nulls_[column] = is_null;
  }
  void set_all_null() { std::fill_n(nulls_.get(), datums_.size(), true); }

  Datum operator[](int column) const { return datums_[column]; }
  bool is_null(int column) const { return nulls_[column]; }
  const Datum* datums() const { return datums_.data(); }
  const bool* nulls() const { return nulls_.get(); }

 private:
  TupleDesc descriptor_;
  std::vector<Datum> datums_;
  std::unique_ptr<bool[]> nulls_;
};

}  // namespace incremental_load::merge
