#include "capture/log/tally.hpp"

#include "pg/scopes.hpp"
#include "pg/values.hpp"

namespace incremental_load::capture {

void Tally::add(std::string_view bytes, int64 count) {
  if (entries_.size() * 2 >= buckets_.size()) grow();
  const auto hash = static_cast<uint32>(std::hash<std::string_view>{}(bytes));
  size_t at = hash & (buckets_.size() - 1);
  for (; buckets_[at] != 0; at = (at + 1) & (buckets_.size() - 1)) {
    Entry& entry = entries_[buckets_[at] - 1];
    if (entry.hash != hash || bytes_of(entry) != bytes) continue;
    entry.count += count;
    return;
  }
  entries_.push_back({bytes_.size(), static_cast<uint32>(bytes.size()), hash, count});
  buckets_[at] = entries_.size();
  bytes_ += bytes;
  const size_t used = bytes_.size() + entries_.size() * (sizeof(Entry) + 4 * sizeof(uint32));
  if (used > static_cast<size_t>(work_mem) * 1024) spill();
}

void Tally::grow() {
  buckets_.assign(std::max<size_t>(16, buckets_.size() * 4), 0);
  for (uint32 i = 0; i < entries_.size(); ++i) {
    size_t at = entries_[i].hash & (buckets_.size() - 1);
    while (buckets_[at] != 0) at = (at + 1) & (buckets_.size() - 1);
    buckets_[at] = i + 1;
  }
}

void Tally::drain_memory(const Visitor& visit) {
  for (const Entry& entry : entries_) {
    pg::check_for_interrupts();
    if (entry.count != 0) visit(bytes_of(entry), entry.count);
  }
  bytes_.clear();
  entries_.clear();
  std::ranges::fill(buckets_, 0);
}

void Tally::spill() {
  const pg::InContext scope(memory_);
  if (!spilled_)
    spilled_.emplace(std::vector<pg::TableColumn>{{"bytes", BYTEAOID}, {"count", INT8OID}}, 1);
  pg::MemoryScope row_memory;
  drain_memory([&](std::string_view bytes, int64 count) {
    const std::array values = {pg::text_datum(bytes), Int64GetDatum(count)};
    const std::array nulls = {false, false};
    spilled_->add(values.data(), nulls.data());
    row_memory.reset();
  });
}

void Tally::drain(const Visitor& visit) {
  if (!spilled_) return drain_memory(visit);
  spill();
  std::string last;
  int64 sum = 0;
  spilled_->for_each([&](TupleTableSlot* row) {
    const char* stored = DatumGetPointer(row->tts_values[0]);
    const std::string_view bytes(VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));
    if (bytes != last) {
      if (sum != 0) visit(last, std::exchange(sum, 0));
      last = bytes;
    }
    sum += DatumGetInt64(row->tts_values[1]);
  });
  if (sum != 0) visit(last, sum);
  spilled_.reset();
}

}  // namespace incremental_load::capture
