#include "merge/compare/match_unchanged.hpp"

#include <bit>

#include "merge/rows/memory.hpp"

namespace incremental_load::merge {
namespace {

constexpr double kSmallestWindow = 256;
constexpr double kLargestWindow = 8192;
constexpr uint64 kRowsPerFetch = 32;
// A miss may mean that the target has a run of rows that staging lacks, so it looks further ahead.
constexpr uint64 kLookAheadPerMiss = 8;
constexpr int kMostProbes = 8;
constexpr int kHitsThatTell = 5;

size_t window_rows(double row_bytes) {
  const double fit = work_mem * 1024.0 / 2 / (row_bytes + sizeof(Row));
  return std::bit_floor(static_cast<size_t>(std::clamp(fit, kSmallestWindow, kLargestWindow)));
}

}  // namespace

UnchangedMatcher::UnchangedMatcher(Fetch fetch, double row_bytes)
    : fetch_(std::move(fetch)),
      slots_(window_rows(row_bytes)),
      buckets_(slots_.size() * 2),
      newest_(slots_.size()),
      last_hit_(newest_),
      passed_("passed", {{"row", BYTEAOID}}, store_memory_kb()) {
  fetch_(kRowsPerFetch, enter_);
}

void UnchangedMatcher::enter(const Row& stored) {
  Slot& oldest = slot(++newest_);
  if (oldest.is_waiting) {
    const Datum packed = pack(*oldest.row);
    const bool is_null = false;
    passed_.add(&packed, &is_null);
  }
  oldest.row.copy(stored);
  oldest.is_waiting = true;
  if (stored.is_live) oldest.previous = std::exchange(bucket(stored.hash), newest_);
}

bool UnchangedMatcher::cancel(const Row& staged) {
  recent_hits_ <<= 1U;
  uint64* link = &bucket(staged.hash);
  for (int probes = 0; probes < kMostProbes && newest_ - *link < slots_.size(); ++probes) {
    Slot& candidate = slot(*link);
    if (candidate.row->hash != staged.hash || !same_bytes(*candidate.row, staged)) {
      link = &candidate.previous;
      continue;
    }
    const uint64 hit = std::exchange(*link, candidate.previous);
    candidate.is_waiting = false;
    recent_hits_ |= 1U;
    // Hits by chance would move the window through the whole target, for nothing.
    if (std::popcount(recent_hits_) < kHitsThatTell) return true;
    last_hit_ = hit;
    if (newest_ - last_hit_ < kRowsPerFetch) fetch_(kRowsPerFetch, enter_);
    return true;
  }
  const bool has_room = newest_ - last_hit_ < slots_.size() / 4 * 3;
  if (has_room && ++misses_ % (kRowsPerFetch / kLookAheadPerMiss) == 0)
    fetch_(kRowsPerFetch, enter_);
  return false;
}

void UnchangedMatcher::finish(const RowVisitor& visit) {
  RowBuffer row;
  passed_.for_each([&](TupleTableSlot* packed) { visit(row.unpack(packed->tts_values[0])); });
  for (Slot& held : slots_) {
    if (held.is_waiting) visit(*held.row);
  }
  fetch_(0, visit);
}

}  // namespace incremental_load::merge
