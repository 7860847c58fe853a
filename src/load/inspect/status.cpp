#include "load/inspect/status.hpp"

#include "capture/bookmark.hpp"
#include "capture/subscription.hpp"
#include "load/catalog/binding.hpp"
#include "pg/catalog/privileges.hpp"

namespace incremental_load::load {
namespace {

TimestampTz oldest_change_from(Oid target, std::set<Oid>& seen) {
  pg::check_stack();
  TimestampTz oldest = capture::oldest_pending_change(target).value_or(DT_NOEND);
  for (const capture::Channel channel : capture::subscribed_channels(target)) {
    if (channel.kind == capture::ChannelKind::kSource && seen.insert(channel.table).second)
      oldest = std::min(oldest, oldest_change_from(channel.table, seen));
  }
  return oldest;
}

}  // namespace

std::optional<TimestampTz> behind_since(Oid target) {
  // A load that is not tracked does not even watch its target.
  if (!pg::may_monitor(target) || capture::subscribed_channels(target).empty() ||
      !capture::find_visible_bookmark(target)) {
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
      is_so = is_broken(*definition);
    });
  } catch (const pg::Error& error) {
    if (error.sqlstate() != ERRCODE_LOCK_NOT_AVAILABLE) throw;
  }
  return is_so;
}

}  // namespace incremental_load::load
