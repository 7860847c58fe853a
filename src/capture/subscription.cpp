#include "capture/subscription.hpp"

#include "capture/log/position.hpp"
#include "capture/retention/channel_lock.hpp"
#include "capture/retention/limit.hpp"
#include "capture/retention/overflow.hpp"
#include "capture/retention/pruning.hpp"
#include "capture/trigger_catalog.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/inval.h>
}

namespace incremental_load::capture {
namespace {

using Row = pg::OwnTable::Row;

pg::OwnTable::Search of_channel(Channel channel) {
  return {"subscription_pkey", {{"channel", Int64GetDatum(channel.id())}}};
}

pg::OwnTable::Search subscriptions_of(SubscriberId subscriber) {
  return {"subscription_by_reader", {{"reader", Int64GetDatum(subscriber)}}};
}

std::set<AttrNumber> columns_in(const Row& row) {
  std::set<AttrNumber> columns;
  for (const Datum number : pg::array_elements(row.get("columns"))) {
    columns.insert(DatumGetInt16(number));
  }
  return columns;
}

Interests stored_interests(SubscriberId subscriber) {
  Interests interests;
  pg::OwnTable("subscription", AccessShareLock)
      .scan(subscriptions_of(subscriber), [&](const Row& row) {
        interests[Channel::from_id(DatumGetInt64(row.get("channel")))] = columns_in(row);
      });
  return interests;
}

void remove_row(SubscriberId subscriber, Channel channel) {
  pg::OwnTable::Search search = of_channel(channel);
  search.conditions.push_back({"reader", Int64GetDatum(subscriber)});
  pg::OwnTable("subscription", RowExclusiveLock).remove_all(search);
}

// Writers keep the captured columns in a cache that follows the table's own.
void tell_writers(Channel channel) {
  if (!pg::relation_exists(channel.table)) return;
  pg::call([&] {
    CacheInvalidateRelcacheByRelid(channel.table);
    CommandCounterIncrement();
  });
}

void add(SubscriberId subscriber, Channel channel, const std::set<AttrNumber>& columns) {
  remove_row(subscriber, channel);
  std::vector<Datum> numbers;
  numbers.reserve(columns.size());
  for (const AttrNumber number : columns) numbers.push_back(Int16GetDatum(number));
  pg::OwnTable("subscription", RowExclusiveLock)
      .insert({{"channel", Int64GetDatum(channel.id())},
               {"reader", Int64GetDatum(subscriber)},
               {"columns", pg::array_datum(std::move(numbers), INT2OID)}});
  open_channel(channel);
  tell_writers(channel);
}

// Returns the bytes that leave the log.
int64 remove(SubscriberId subscriber, Channel channel) {
  remove_row(subscriber, channel);
  int64 bytes = 0;
  if (subscribers(channel).empty()) {
    drop_trigger(channel);
    bytes = close_channel(channel);
    forget_overflow(channel);
  }
  tell_writers(channel);
  return bytes;
}

void lock_tables(Channel channel, LOCKMODE mode, std::vector<pg::Lock>& locks) {
  if (!pg::relation_exists(channel.table)) return;
  for (const Oid table : channel_tables(channel)) locks.push_back(pg::Lock::on_table(table, mode));
}

// The subscriber is to read the channel no longer.
void lock_to_leave(SubscriberId subscriber, Channel channel, std::vector<pg::Lock>& locks) {
  locks.push_back(lock_for(Purpose::kSubscribing, channel));
  const auto is_leaving = [&](SubscriberId each) { return each == subscriber; };
  if (std::ranges::all_of(subscribers(channel), is_leaving) &&
      find_trigger(channel.table, channel)) {
    lock_tables(channel, AccessExclusiveLock, locks);
  }
}

// An open writer has skipped updates of the columns that were not captured, so it must end first.
std::vector<pg::Lock> locks_to_subscribe(SubscriberId subscriber, const Interests& stored,
                                         const Interests& wanted) {
  std::vector<pg::Lock> locks;
  for (const auto& [channel, columns] : wanted) {
    bool is_captured = trigger_is_set(channel);
    if (!stored.contains(channel) || stored.at(channel) != columns) {
      locks.push_back(lock_for(Purpose::kSubscribing, channel));
      const std::optional<std::set<AttrNumber>> captured = captured_columns(channel);
      is_captured &= captured && std::ranges::includes(*captured, columns);
    }
    if (!is_captured) lock_tables(channel, ShareRowExclusiveLock, locks);
  }
  for (const auto& [channel, columns] : stored) {
    if (!wanted.contains(channel)) lock_to_leave(subscriber, channel, locks);
  }
  return locks;
}

}  // namespace

Writers subscribe(SubscriberId subscriber, const Interests& interests) {
  const Interests stored = stored_interests(subscriber);
  std::vector<pg::Lock> locks = locks_to_subscribe(subscriber, stored, interests);
  if (locks.empty()) return Writers::kFree;
  pg::take_locks_yielding(
      [&] { return locks = locks_to_subscribe(subscriber, stored, interests); });
  for (const auto& [channel, columns] : interests) {
    if (!stored.contains(channel) || stored.at(channel) != columns) {
      add(subscriber, channel, columns);
    }
    ensure_trigger(channel);
  }
  int64 removed_bytes = 0;
  for (const auto& [channel, columns] : stored) {
    if (!interests.contains(channel)) removed_bytes += remove(subscriber, channel);
  }
  if (removed_bytes > 0) keep_log_within_limit(removed_bytes);
  const auto is_on_table = [](const pg::Lock& lock) {
    return lock.tag.locktag_type == LOCKTAG_RELATION;
  };
  return std::ranges::any_of(locks, is_on_table) ? Writers::kLockedOut : Writers::kFree;
}

void drop_unread_triggers() {
  const auto unread_channels = [] {
    std::vector<Channel> channels = channels_with_triggers();
    std::erase_if(channels, [](Channel channel) { return !subscribers(channel).empty(); });
    return channels;
  };
  std::vector<Channel> unread;
  pg::take_locks_yielding([&] {
    std::vector<pg::Lock> locks;
    for (const Channel channel : unread = unread_channels()) lock_to_leave(0, channel, locks);
    return locks;
  });
  for (const Channel channel : unread) drop_trigger(channel);
  drop_idle_truncate_triggers(tables_with_truncate_triggers());
}

bool captured_since_snapshot(SubscriberId subscriber) {
  bool captured = true;
  pg::OwnTable("subscription", AccessShareLock)
      .scan(subscriptions_of(subscriber), [&](const Row& row) {
        captured &= ended_before_snapshot(HeapTupleHeaderGetXmin(row.tuple()->t_data));
        const Channel channel = Channel::from_id(DatumGetInt64(row.get("channel")));
        for (const Oid table : channel_tables(channel)) {
          const std::optional<TriggerState> trigger = find_trigger(table, channel);
          captured &= trigger && ended_before_snapshot(trigger->writer);
        }
      });
  return captured;
}

std::vector<Channel> subscribed_channels(SubscriberId subscriber) {
  std::vector<Channel> channels;
  for (const auto& [channel, columns] : stored_interests(subscriber)) channels.push_back(channel);
  return channels;
}

std::vector<SubscriberId> subscribers(Channel channel) {
  std::vector<SubscriberId> subscribers;
  pg::OwnTable("subscription", AccessShareLock).scan(of_channel(channel), [&](const Row& row) {
    subscribers.push_back(DatumGetInt64(row.get("reader")));
  });
  return subscribers;
}

bool all_subscribers(Channel channel, SubscriberId last,
                     const std::function<bool(SubscriberId)>& holds) {
  const pg::OwnTable subscriptions("subscription", AccessShareLock);
  bool all = true;
  for (const StrategyNumber side : {BTGreaterStrategyNumber, BTLessEqualStrategyNumber}) {
    pg::OwnTable::Search search = of_channel(channel);
    search.conditions.push_back({"reader", Int64GetDatum(last), side});
    subscriptions.scan_while(
        search, [&](const Row& row) { return all = holds(DatumGetInt64(row.get("reader"))); });
    if (!all) break;
  }
  return all;
}

std::optional<std::set<AttrNumber>> captured_columns(Channel channel) {
  std::optional<std::set<AttrNumber>> columns;
  pg::OwnTable("subscription", AccessShareLock).scan(of_channel(channel), [&](const Row& row) {
    if (!columns) columns.emplace();
    columns->merge(columns_in(row));
  });
  return columns;
}

}  // namespace incremental_load::capture
