#include "capture/log/log.hpp"

#include "capture/writer/pending.hpp"

#include <cmath>

extern "C" {
#include <access/xact.h>
#include <utils/timestamp.h>
}

namespace incremental_load::capture {
namespace {

using Row = pg::OwnTable::Row;

bool contains(const LogRange& window, uint64 xid, int32 epoch) {
  return !window.from.covers(xid, epoch) && (!window.to || window.to->covers(xid, epoch));
}

void visit_row(const Row& row, Detail detail, const std::function<void(const Entry&)>& visit) {
  const pg::MemoryScope memory;
  std::vector<Oid> partitions;
  if (const pg::Value array = row["partitions"]) {
    for (const Datum id : pg::array_elements(*array)) partitions.push_back(DatumGetObjectId(id));
  }
  Entry entry{DatumGetInt32(row.get("epoch")),
              static_cast<Event>(DatumGetInt16(row.get("event"))),
              DatumGetInt32(row.get("images")),
              {},
              partitions,
              DatumGetUInt64(row.get("xid"))};
  if (detail == Detail::kCounts && entry.event == Event::kNone) return visit(entry);
  auto* stored = reinterpret_cast<varlena*>(DatumGetPointer(row.get("data")));
  const varlena* data = pg::call(pg_detoast_datum_packed, stored);
  entry.data = {VARDATA_ANY(data), VARSIZE_ANY_EXHDR(data)};
  visit(entry);
}

// In the order of their transactions, until the visitor returns false.
void scan_window(Channel channel, const LogRange& window,
                 const std::function<bool(const Row&)>& visit) {
  const pg::OwnTable log("change_log", AccessShareLock);
  bool goes_on = true;
  const auto read = [&](uint64 xid, StrategyNumber strategy) {
    if (!goes_on) return;
    log.scan_while(
        {"change_log_by_xid",
         {{"channel", Int64GetDatum(channel.id())}, {"xid", UInt64GetDatum(xid), strategy}},
         pg::OwnTable::Sees::kActiveSnapshot},
        [&](const Row& row) {
          return !contains(window, DatumGetUInt64(row.get("xid")),
                           DatumGetInt32(row.get("epoch"))) ||
                 (goes_on = visit(row));
        });
  };
  // Not simply "from xmin on": an old open transaction would make that a walk over dead entries.
  const Position& from = window.from;
  for (const uint64 xid : from.in_progress) read(xid, BTEqualStrategyNumber);
  if (from.own_xid < from.xmax) read(from.own_xid, BTEqualStrategyNumber);
  read(from.xmax, BTGreaterEqualStrategyNumber);
}

}  // namespace

void Appender::append(Channel channel, const Entry& entry) const {
  pg::Value partitions;
  if (!entry.partitions.empty()) {
    partitions = pg::array_datum({entry.partitions.begin(), entry.partitions.end()}, OIDOID);
  }
  pg::OwnTable::Assignments row = {{"channel", Int64GetDatum(channel.id())},
                                   {"xid", UInt64GetDatum(current_full_xid())},
                                   {"epoch", Int32GetDatum(entry.epoch)},
                                   {"images", Int32GetDatum(entry.images)},
                                   {"event", Int16GetDatum(static_cast<int16>(entry.event))},
                                   {"partitions", partitions},
                                   {"data", pg::text_datum(entry.data)}};
  if (log_.has_column("logged_at"))
    row.emplace_back("logged_at", TimestampTzGetDatum(GetCurrentTimestamp()));
  log_.insert(row);
}

void for_each_entry(Channel channel, const LogRange& window, Detail detail,
                    const std::function<void(const Entry&)>& visit) {
  scan_window(channel, window, [&](const Row& row) {
    visit_row(row, detail, visit);
    return true;
  });
  for_each_pending(channel, [&](Entry entry) {
    entry.xid = current_full_xid();
    if (contains(window, entry.xid, entry.epoch)) visit(entry);
  });
}

int64 count_images(Channel channel, const Position& from) {
  constexpr int kMostCounted = 5000;
  int entries = 0;
  double images = 0;
  uint64 first = 0;
  uint64 last = 0;
  scan_window(channel, {from}, [&](const Row& row) {
    last = DatumGetUInt64(row.get("xid"));
    if (first < from.xmax) first = last;
    images += DatumGetInt32(row.get("images"));
    return ++entries < kMostCounted;
  });
  if (entries == kMostCounted && last > first) {
    // The later transactions are taken to have written as much.
    const pg::Value end =
        pg::OwnTable("change_log", AccessShareLock)
            .highest({"change_log_by_xid", {{"channel", Int64GetDatum(channel.id())}}}, "xid");
    images *= static_cast<double>(std::max(DatumGetUInt64(end.value_or(0)), last) - first + 1) /
              static_cast<double>(last - first + 1);
  }
  for_each_pending(channel, [&](const Entry& entry) {
    if (!from.covers(current_full_xid(), entry.epoch)) images += entry.images;
  });
  return std::llround(images);
}

std::optional<int64> time_of_first_entry(Channel channel, const Position& from) {
  // The transaction that began first need not have committed first.
  int entries_left = 32;
  std::optional<int64> first;
  scan_window(channel, {from}, [&](const Row& row) {
    const pg::Value time = row["logged_at"];
    first = std::min(first.value_or(DT_NOEND), time ? DatumGetTimestampTz(*time) : DT_NOBEGIN);
    return --entries_left > 0;
  });
  return first;
}

}  // namespace incremental_load::capture
