#include "capture/bookmark.hpp"

#include "capture/idle_advance.hpp"
#include "capture/log/log.hpp"
#include "capture/retention/overflow.hpp"
#include "capture/retention/pruning.hpp"
#include "capture/subscription.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::capture {
namespace {

using Sees = pg::OwnTable::Sees;

// Stored among the facts. Release 0.1.0 wrote the second in place of one reason.
constexpr const char* kSpoiled = "spoiled";
constexpr const char* kMissedWrites = "missed writes";

pg::OwnTable::Search of_subscriber(SubscriberId subscriber, Sees sees = Sees::kLatest) {
  return {"bookmark_pkey", {{"reader", Int64GetDatum(subscriber)}}, sees};
}

std::optional<Bookmark> read_bookmark(SubscriberId subscriber, Sees sees) {
  std::optional<Bookmark> found;
  pg::OwnTable("bookmark", AccessShareLock)
      .scan(of_subscriber(subscriber, sees), [&](const pg::OwnTable::Row& row) {
        Bookmark& bookmark = found.emplace(Bookmark{Position::from_datum(row.get("position"))});
        if (const pg::Value start = row["window_start"]) {
          bookmark.window_start = Position::from_datum(*start);
        }
        bookmark.facts = pg::option_map_from_jsonb(row.get("facts"), "facts");
        if (bookmark.facts.erase(kMissedWrites) > 0) bookmark.spoiled = kTrackingBeganLate;
        if (const auto reason = bookmark.facts.extract(kSpoiled))
          bookmark.spoiled = reason.mapped();
        bookmark.address = row.tuple()->t_self;
        bookmark.notes = pg::options_from_jsonb(row.get("notes"));
        bookmark.advanced_at = std::max(DatumGetTimestampTz(row.get("advanced_at")),
                                        time_awaiting_commit(subscriber).value_or(DT_NOBEGIN));
      });
  return found;
}

}  // namespace

std::optional<Bookmark> find_bookmark(SubscriberId subscriber) {
  return read_bookmark(subscriber, Sees::kLatest);
}

std::optional<Bookmark> find_visible_bookmark(SubscriberId subscriber) {
  return read_bookmark(subscriber, Sees::kActiveSnapshot);
}

std::optional<Position> earliest_position(SubscriberId subscriber) {
  std::optional<Position> position;
  pg::OwnTable("bookmark", AccessShareLock)
      .scan(of_subscriber(subscriber), [&](const pg::OwnTable::Row& row) {
        position = Position::from_datum(row["window_start"].value_or(row.get("position")));
      });
  return position;
}

void store_bookmark(SubscriberId subscriber, const Bookmark& bookmark, const Bookmark* stored) {
  pg::OwnTable::Assignments values = {
      {"reader", Int64GetDatum(subscriber)},
      {"position", bookmark.position.to_datum()},
      {"window_start",
       bookmark.window_start ? pg::Value(bookmark.window_start->to_datum()) : std::nullopt},
      {"advanced_at", TimestampTzGetDatum(bookmark.advanced_at)}};
  const pg::OwnTable bookmarks("bookmark", RowExclusiveLock);
  bool is_done = false;
  // The facts are long, and would be compressed anew.
  if (stored != nullptr && stored->facts == bookmark.facts && stored->notes == bookmark.notes &&
      !stored->spoiled && !bookmark.spoiled) {
    bookmarks.scan(of_subscriber(subscriber), [&](const pg::OwnTable::Row& row) {
      is_done = memcmp(&row.tuple()->t_self, &stored->address, sizeof(ItemPointerData)) == 0;
      if (is_done) bookmarks.update(row, values);
    });
  }
  if (is_done) return;
  pg::Options facts(bookmark.facts.begin(), bookmark.facts.end());
  if (bookmark.spoiled) facts[kSpoiled] = *bookmark.spoiled;
  values.insert(values.end(), {{"facts", pg::options_to_jsonb(facts)},
                               {"notes", pg::options_to_jsonb(bookmark.notes)}});
  bookmarks.upsert(of_subscriber(subscriber), values);
}

void forget_subscriber(SubscriberId subscriber) {
  const bool was_subscribed = !subscribed_channels(subscriber).empty();
  subscribe(subscriber, {});
  pg::OwnTable("bookmark", RowExclusiveLock).remove_all(of_subscriber(subscriber));
  if (!was_subscribed) drop_unread_triggers();
}

void spoil_bookmark(SubscriberId subscriber, const std::string& reason) {
  std::optional<Bookmark> bookmark = find_bookmark(subscriber);
  if (!bookmark) return;
  bookmark->spoiled = reason;
  store_bookmark(subscriber, *bookmark);
}

std::optional<int64> pending_changes(SubscriberId subscriber) {
  const std::optional<Bookmark> bookmark = find_visible_bookmark(subscriber);
  if (!bookmark) return std::nullopt;
  int64 images = 0;
  for (const Channel channel : subscribed_channels(subscriber))
    images += count_images(channel, bookmark->position);
  return images;
}

std::optional<TimestampTz> oldest_pending_change(SubscriberId subscriber) {
  const std::optional<Bookmark> bookmark = find_visible_bookmark(subscriber);
  if (!bookmark) return std::nullopt;
  // What is not in the log has at most waited since then.
  const TimestampTz earliest = bookmark->advanced_at;
  if (bookmark->spoiled) return earliest;
  const std::set<Channel> overflowed = overflowed_channels();
  std::optional<TimestampTz> oldest;
  for (const Channel channel : subscribed_channels(subscriber)) {
    if (overflowed.contains(channel) || !is_logged_since(channel, bookmark->position))
      return earliest;
    if (const auto time = time_of_first_entry(channel, bookmark->position))
      oldest = std::min(oldest.value_or(DT_NOEND), *time == DT_NOBEGIN ? earliest : *time);
  }
  return oldest;
}

}  // namespace incremental_load::capture
