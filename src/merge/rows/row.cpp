#include "merge/rows/row.hpp"

#include "pg/values.hpp"

extern "C" {
#include <utils/datum.h>
}

namespace incremental_load::merge {
namespace {

char* tuple_bytes(const Row& row) { return reinterpret_cast<char*>(const_cast<Row*>(&row + 1)); }

// Null if the slot has only values.
const HeapTupleData* tuple_in(const TupleTableSlot& slot) {
  if (TTS_IS_MINIMALTUPLE(&slot)) {
    const auto& minimal = reinterpret_cast<const MinimalTupleTableSlot&>(slot);
    return minimal.mintuple != nullptr ? minimal.tuple : nullptr;
  }
  if (!TTS_IS_BUFFERTUPLE(&slot)) return nullptr;
  return reinterpret_cast<const HeapTupleTableSlot&>(slot).tuple;
}

}  // namespace

bool same_bytes(const Row& left, const Row& right) {
  return left.size == right.size &&
         memcmp(tuple_bytes(left), tuple_bytes(right), left.size - sizeof(Row)) == 0;
}

bool identical(Datum left, Datum right, int16 length, bool by_value) {
  if (by_value) return left == right;
  return pg::call(datum_image_eq, left, right, false, int{length});
}

Datum pack(const Row& row) {
  return pg::text_datum({reinterpret_cast<const char*>(&row), row.size});
}

Row& RowBuffer::unpack(Datum packed) {
  const char* bytes = DatumGetPointer(packed);
  const size_t size = VARSIZE_ANY_EXHDR(bytes);
  memcpy(static_cast<void*>(&reserve(size)), VARDATA_ANY(bytes), size);
  return **this;
}

Row& RowBuffer::reserve(size_t size) {
  const size_t words = (size + sizeof(uint64) - 1) / sizeof(uint64);
  if (words_.size() < words) words_.resize(words);
  return **this;
}

Row& RowBuffer::copy(const Row& row) {
  memcpy(static_cast<void*>(&reserve(row.size)), &row, row.size);
  return **this;
}

Row& RowBuffer::form(TupleDesc descriptor, const Datum* values, const bool* nulls) {
  auto* datums = const_cast<Datum*>(values);
  auto* flags = const_cast<bool*>(nulls);
  const int width = descriptor->natts;
  const bool has_nulls = memchr(nulls, 1, width) != nullptr;
  const size_t header = MAXALIGN(SizeofMinimalTupleHeader + (has_nulls ? BITMAPLEN(width) : 0));
  const size_t data = pg::call(heap_compute_data_size, descriptor, datums, flags);
  const size_t size = sizeof(Row) + header + data;
  if (!AllocSizeIsValid(size)) {
    throw pg::Error(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                    "a row of " + std::to_string(size) + " bytes is too large to compare");
  }
  Row& row = reserve(size) = Row{.size = static_cast<uint32>(size)};
  char* bytes = tuple_bytes(row);
  memset(bytes, 0, header + data);
  auto* tuple = reinterpret_cast<MinimalTuple>(bytes);
  tuple->t_len = header + data;
  tuple->t_infomask2 = width;
  tuple->t_hoff = header + MINIMAL_TUPLE_OFFSET;
  pg::call([&] {
    heap_fill_tuple(descriptor, datums, flags, bytes + header, data, &tuple->t_infomask,
                    has_nulls ? tuple->t_bits : nullptr);
  });
  return row;
}

Row& RowBuffer::form(TupleDesc descriptor, const Datum* values, const bool* nulls,
                     const TupleTableSlot* whole) {
  const HeapTupleData* stored = whole != nullptr ? tuple_in(*whole) : nullptr;
  // A row that is older than a column lacks it.
  if (stored == nullptr || HeapTupleHeaderGetNatts(stored->t_data) != descriptor->natts)
    return form(descriptor, values, nulls);
  const size_t length = stored->t_len - MINIMAL_TUPLE_OFFSET;
  const size_t size = sizeof(Row) + length;
  Row& row = reserve(size) = Row{.size = static_cast<uint32>(size)};
  char* bytes = tuple_bytes(row);
  memcpy(bytes, reinterpret_cast<const char*>(stored->t_data) + MINIMAL_TUPLE_OFFSET, length);
  memset(bytes, 0, MINIMAL_TUPLE_DATA_OFFSET);
  auto* tuple = reinterpret_cast<MinimalTuple>(bytes);
  tuple->t_len = length;
  tuple->t_infomask2 = descriptor->natts;
  tuple->t_infomask &= HEAP_HASNULL | HEAP_HASVARWIDTH | HEAP_HASEXTERNAL;
  return row;
}

RowValues::RowValues(TupleDesc descriptor)
    : descriptor_(descriptor),
      datums_(descriptor->natts),
      nulls_(std::make_unique<bool[]>(descriptor->natts)) {
  set_all_null();
}

void RowValues::extract(const Row& row) {
  HeapTupleData tuple{};
  tuple.t_len = row.size - sizeof(Row) + MINIMAL_TUPLE_OFFSET;
  tuple.t_data = reinterpret_cast<HeapTupleHeader>(tuple_bytes(row) - MINIMAL_TUPLE_OFFSET);
  pg::call(heap_deform_tuple, &tuple, descriptor_, datums_.data(), nulls_.get());
}

}  // namespace incremental_load::merge
