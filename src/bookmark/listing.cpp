#include "bookmark/listing.hpp"

#include "bookmark/definition.hpp"
#include "bookmark/sources.hpp"
#include "capture/bookmark.hpp"
#include "capture/subscription.hpp"
#include "pg/own_table.hpp"

namespace incremental_load::bookmark {
namespace {

Status with_progress(Status status, capture::ReaderId reader) {
  if (const auto bookmark = capture::find_visible_bookmark(reader)) {
    status.advanced_at = bookmark->advanced_at;
  }
  // Even a count tells something about rows that the caller cannot select.
  if (std::ranges::all_of(status.sources, may_read_all)) {
    status.pending_changes = capture::pending_changes(reader);
  }
  return status;
}

std::vector<Oid> tracked_sources(Oid target) {
  std::vector<Oid> sources;
  for (const capture::Channel channel : capture::subscribed_channels(target)) {
    if (channel.role == capture::Role::kSource && pg::relation_exists(channel.table)) {
      sources.push_back(channel.table);
    }
  }
  return sources;
}

}  // namespace

std::vector<Status> list_bookmarks() {
  std::vector<Status> all;
  for (const Definition& definition : all_definitions()) {
    if (!pg::owns(GetUserId(), definition.anchor)) continue;
    all.push_back(
        with_progress({definition.name, definition.sources, pg::relation_owner(definition.anchor)},
                      definition.reader()));
  }
  pg::OwnTable("load_definition", AccessShareLock).scan({}, [&](const pg::OwnTable::Row& row) {
    const Oid target = DatumGetObjectId(row.get("target"));
    if (!pg::relation_exists(target) || !pg::owns(GetUserId(), target)) return;
    all.push_back(with_progress({pg::print_value(row.get("target"), REGCLASSOID),
                                 tracked_sources(target), pg::relation_owner(target), target},
                                target));
  });
  return all;
}

}  // namespace incremental_load::bookmark
