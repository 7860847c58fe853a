// The change log: one table for all channels, indexed by channel and transaction.
#pragma once

#include "capture/channel.hpp"
#include "capture/position.hpp"

namespace incremental_load::capture {

// The changes that one position does not cover and another does.
struct Window {
  Position from;
  // None: whatever the active snapshot sees.
  std::optional<Position> to = {};
};

void append_entry(Channel channel, const Entry& entry);

enum class Detail { kCounts, kImages };

// In no particular order; those still pending in this transaction too.
void for_each_entry(Channel channel, const Window& window, Detail detail,
                    const std::function<void(const Entry&)>& visit);

}  // namespace incremental_load::capture
