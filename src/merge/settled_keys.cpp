#include "merge/settled_keys.hpp"

#include <bit>

#include "merge/memory.hpp"

namespace incremental_load::merge {
namespace {

constexpr double kRangesPerRow = 16;
constexpr double kFewestRanges = 32768;

size_t range_count(double expected_rows) {
  const double fit = store_memory_kb() * 1024.0 * BITS_PER_BYTE;
  return std::bit_floor(
      static_cast<size_t>(std::clamp(expected_rows * kRangesPerRow, kFewestRanges, fit)));
}

std::vector<pg::Column> key_and_hash(const Layout& layout) {
  std::vector<pg::Column> columns = layout.target_columns(layout.key);
  columns.push_back({"hash", INT4OID});
  return columns;
}

}  // namespace

SettledKeys::SettledKeys(const Layout& layout, double expected_rows)
    : layout_(layout),
      bits_(range_count(expected_rows) * 2),
      keys_("settled", key_and_hash(layout), std::min(store_memory_kb(), 1024)),
      key_(keys_.descriptor()) {}

void SettledKeys::note(uint32 hash) {
  const size_t seen = range_of(hash);
  bits_[bits_[seen] ? seen + 1 : seen] = true;
}

void SettledKeys::add(const Datum* values, const bool* nulls, uint32 hash) {
  note(hash);
  int column = 0;
  for (const int position : layout_.key) key_.set(column++, values[position], nulls[position]);
  key_.set(column, UInt32GetDatum(hash));
  keys_.add(key_.datums(), key_.nulls());
}

void SettledKeys::group_suspects(Grouping& grouping) {
  Values values(layout_.descriptor);
  RowBuffer buffer;
  keys_.for_each([&](TupleTableSlot* key) {
    const uint32 hash = DatumGetUInt32(key->tts_values[layout_.key.size()]);
    if (!bits_[range_of(hash) + 1]) return;
    for (size_t i = 0; i < layout_.key.size(); ++i) {
      values.set(layout_.key[i], key->tts_values[i], key->tts_isnull[i]);
    }
    Row& row = buffer.form(layout_.descriptor, values.datums(), values.nulls());
    row.hash = hash;
    row.is_settled = true;
    grouping.add(row);
  });
}

}  // namespace incremental_load::merge
