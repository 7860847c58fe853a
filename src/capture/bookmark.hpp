// A subscriber's place in the log.
#pragma once

#include "capture/log/channel.hpp"
#include "capture/log/position.hpp"
#include "pg/options.hpp"

extern "C" {
#include <datatype/timestamp.h>
}

namespace incremental_load::capture {

// Bookmarks are not dumped, since their transaction ids belong to one cluster.
struct Bookmark {
  Position position;
  // For a subscriber that reads its window after it has advanced: where that window starts. The log
  // is kept from there on.
  std::optional<Position> window_start = {};
  pg::OptionMap facts = {};
  // Why the next window will have a gap, whatever happens until then.
  std::optional<std::string> spoiled = {};
  // Whatever the subscriber wants to remember with its position.
  pg::Options notes = {};
  // All that had committed by then is passed.
  TimestampTz advanced_at = 0;
  // Of its row, when it was found.
  ItemPointerData address = {};
};

inline constexpr const char* kTrackingBeganLate =
    "tracking began after the snapshot of the last run, which was not READ COMMITTED";

std::optional<Bookmark> find_bookmark(SubscriberId subscriber);
// As the active snapshot sees it, and so in step with the log entries that it sees.
std::optional<Bookmark> find_visible_bookmark(SubscriberId subscriber);
// The oldest position whose later entries the subscriber may still ask for.
std::optional<Position> earliest_position(SubscriberId subscriber);

// `stored` is the one that was found before, if the caller has it as it was.
void store_bookmark(SubscriberId subscriber, const Bookmark& bookmark,
                    const Bookmark* stored = nullptr);

// Removes the bookmark and the subscriptions, and with them triggers that nobody else needs.
void forget_subscriber(SubscriberId subscriber);

// Gives the subscriber's next window a gap, with this reason.
void spoil_bookmark(SubscriberId subscriber, const std::string& reason);

// Images in the log that the subscriber has not passed; an update is two. None without a bookmark.
std::optional<int64> pending_changes(SubscriberId subscriber);
// When the oldest of them was made. None if there is none, or no bookmark.
std::optional<TimestampTz> oldest_pending_change(SubscriberId subscriber);

}  // namespace incremental_load::capture
