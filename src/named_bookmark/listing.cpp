#include "named_bookmark/listing.hpp"

#include "capture/bookmark.hpp"
#include "capture/subscription.hpp"
#include "named_bookmark/definition.hpp"
#include "named_bookmark/sources.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/catalog/privileges.hpp"

namespace incremental_load::named_bookmark {
namespace {

bool is_callers(Oid relation) {
  return pg::relation_exists(relation) && pg::owns(GetUserId(), relation);
}

capture::SubscriberId subscriber_for(Oid relation) {
  const std::optional<NamedBookmark> named = find_definition(relation);
  return named ? named->subscriber() : relation;
}

std::vector<Oid> tracked_sources(Oid target) {
  std::vector<Oid> sources;
  for (const capture::Channel channel : capture::subscribed_channels(target)) {
    if (channel.kind == capture::ChannelKind::kSource && pg::relation_exists(channel.table)) {
      sources.push_back(channel.table);
    }
  }
  return sources;
}

}  // namespace

std::vector<ListedBookmark> list_bookmarks() {
  std::vector<ListedBookmark> all;
  for (const NamedBookmark& definition : all_definitions()) {
    if (!pg::owns(GetUserId(), definition.anchor)) continue;
    all.push_back({definition.name, definition.sources, pg::relation_owner(definition.anchor),
                   definition.anchor});
  }
  pg::OwnTable("load_definition", AccessShareLock).scan({}, [&](const pg::OwnTable::Row& row) {
    const Oid target = DatumGetObjectId(row.get("target"));
    if (!is_callers(target)) return;
    all.push_back({pg::print_value(row.get("target"), REGCLASSOID), tracked_sources(target),
                   pg::relation_owner(target), target, target});
  });
  return all;
}

std::optional<TimestampTz> last_advance(Oid relation) {
  if (!pg::may_monitor(relation)) return std::nullopt;
  const auto bookmark = capture::find_visible_bookmark(subscriber_for(relation));
  return bookmark ? std::optional(bookmark->advanced_at) : std::nullopt;
}

std::optional<int64> count_pending_changes(Oid relation) {
  if (!pg::may_monitor(relation)) return std::nullopt;
  const std::optional<NamedBookmark> named = find_definition(relation);
  // Even a count tells something about rows that the caller cannot select.
  if (!pg::is_monitor() &&
      !std::ranges::all_of(named ? named->sources : tracked_sources(relation), may_read_all))
    return std::nullopt;
  return capture::pending_changes(subscriber_for(relation));
}

}  // namespace incremental_load::named_bookmark
