// The change log: one table for all channels, indexed by channel and transaction.
#pragma once

#include "capture/log/channel.hpp"
#include "capture/log/position.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/scopes.hpp"

namespace incremental_load::capture {

// The changes that one position does not cover and another does.
struct LogRange {
  Position from;
  // None: whatever the active snapshot sees.
  std::optional<Position> to = {};
};

// What an entry with this much data takes in the log and its index.
inline int64 entry_bytes(size_t data_size) { return static_cast<int64>(data_size) + 96; }

// Keeps the log open, since a commit appends an entry for each table that it wrote.
class Appender {
 public:
  void append(Channel channel, const Entry& entry) const;

 private:
  pg::MemoryScope memory_;
  pg::OwnTable log_{"change_log", RowExclusiveLock};
};

enum class Detail { kCounts, kImages };

// In no particular order; those still pending in this transaction too.
void for_each_entry(Channel channel, const LogRange& window, Detail detail,
                    const std::function<void(const Entry&)>& visit);

// These two read only the start of a long log.
// Exact for a few thousand entries, and beyond that an estimate.
int64 count_images(Channel channel, const Position& from);
// When the first entry after the position was written; DT_NOBEGIN if that is not known.
std::optional<int64> time_of_first_entry(Channel channel, const Position& from);

}  // namespace incremental_load::capture
