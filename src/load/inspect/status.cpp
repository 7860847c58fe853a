#include "load/inspect/status.hpp"

#include "capture/bookmark.hpp"
#include "capture/subscription.hpp"
#include "citus/anchor.hpp"
#include "load/backfill/backfill.hpp"
#include "load/catalog/binding.hpp"
#include "load/prepare/frozen_rows.hpp"
#include "load/shards/backlog.hpp"
#include "pg/catalog/privileges.hpp"

namespace incremental_load::load {
namespace {

// A swap, or the loss of an inheritance child, leaves nothing in the log.
bool reads_other_tables(Oid target, const std::vector<capture::Channel>& channels) {
  const auto is_read = [&](Oid table) {
    return std::ranges::count(channels, capture::Channel{table}) > 0;
  };
  if (const std::optional<LoadDefinition> load = find_definition(target);
      load && load->query_text() != nullptr) {
    for (const Oid relation : relations_by_name(*load, false)) {
      const char kind = pg::call(get_rel_relkind, relation);
      if ((kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) && !is_read(relation))
        return true;
    }
  }
  return !std::ranges::all_of(channels, pg::relation_exists, &capture::Channel::table);
}

TimestampTz oldest_change_from(Oid target, std::set<Oid>& seen) {
  pg::check_stack();
  TimestampTz oldest = capture::oldest_pending_change(target).value_or(DT_NOEND);
  const std::vector<capture::Channel> channels = capture::subscribed_channels(target);
  const Backlog on_shards = find_definition(target) ? backlog_on_shards(target) : Backlog{};
  oldest = std::min(oldest, on_shards.oldest);
  if (!on_shards.is_known || (!channels.empty() && reads_other_tables(target, channels))) {
    if (const auto bookmark = capture::find_visible_bookmark(target))
      oldest = std::min(oldest, bookmark->advanced_at);
  }
  for (const capture::Channel channel : channels) {
    if (channel.kind == capture::ChannelKind::kSource && seen.insert(channel.table).second)
      oldest = std::min(oldest, oldest_change_from(channel.table, seen));
  }
  return oldest;
}

}  // namespace

std::optional<TimestampTz> behind_since(Oid target) {
  // A load that is not tracked does not even watch its target.
  const bool is_tracked =
      !capture::subscribed_channels(target).empty() || !citus::anchors_of(target).empty();
  if (!pg::may_monitor(target) || !is_tracked || !capture::find_visible_bookmark(target) ||
      is_filling(target)) {
    return std::nullopt;
  }
  std::set<Oid> seen = {target};
  return oldest_change_from(target, seen);
}

bool shows_as_broken(Oid target) {
  const std::optional<LoadDefinition> definition = find_definition(target);
  if (!definition || !pg::may_monitor(target)) return false;
  bool is_so = false;
  try {
    pg::run_and_undo([&] {
      const OwnerScope as_owner(*definition);
      pg::SettingsScope settings;
      settings.set("lock_timeout", "50ms");
      is_so = is_broken(*definition) || lacks_frozen_condition(*definition);
    });
  } catch (const pg::Error& error) {
    if (error.sqlstate() != ERRCODE_LOCK_NOT_AVAILABLE) throw;
  }
  return is_so;
}

}  // namespace incremental_load::load
