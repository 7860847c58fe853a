#include "load/shards/backlog.hpp"

#include <sstream>

#include "capture/bookmark.hpp"
#include "citus/anchor.hpp"
#include "citus/catalog.hpp"
#include "citus/commands.hpp"
#include "load/inspect/status.hpp"
#include "load/shards/shard_load.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::load {

Backlog backlog_on_shards(Oid target) {
  // A load that has been handed over has lost its anchors.
  if (const auto bookmark =
          citus::is_installed() ? capture::find_visible_bookmark(target) : std::nullopt;
      bookmark && bookmark->spoiled)
    return {.is_known = false};
  Backlog sum;
  for (const Oid anchor : citus::anchors_of(target)) {
    const auto answers = citus::ask_nodes(anchor, "SELECT incremental_load.backlog_of_shards(%L)");
    if (!answers) return {.is_known = false};
    for (const std::string& answer : *answers) {
      int64 changes = 0;
      int64 age = 0;
      if (!(std::istringstream(answer) >> changes >> age)) return {.is_known = false};
      sum.changes += changes;
      if (age > 0) sum.oldest = std::min(sum.oldest, GetCurrentTimestamp() - age);
    }
  }
  return sum;
}

// The number of changes and the age of the oldest, since the nodes' clocks may differ.
std::string describe_backlog_here(const std::vector<int64>& shards) {
  const std::multimap<int64, LoadDefinition> loads = all_shard_loads();
  Backlog sum;
  for (const int64 shard : shards) {
    const auto [first, end] = loads.equal_range(shard);
    if (first == end) return "unknown";
    for (const auto& [number, load] : std::ranges::subrange(first, end)) {
      const std::optional<TimestampTz> since = behind_since(load.target);
      if (!since) return "unknown";
      sum.changes += capture::pending_changes(load.target).value_or(0);
      sum.oldest = std::min(sum.oldest, *since);
    }
  }
  const int64 age =
      sum.oldest == DT_NOEND ? 0 : std::max<int64>(GetCurrentTimestamp() - sum.oldest, 1);
  return std::to_string(sum.changes) + " " + std::to_string(age);
}

}  // namespace incremental_load::load
