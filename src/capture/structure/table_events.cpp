#include "capture/structure/table_events.hpp"

#include "capture/facts.hpp"
#include "capture/structure/move.hpp"
#include "capture/subscription.hpp"
#include "capture/trigger_catalog.hpp"
#include "capture/writer/pending.hpp"
#include "capture/writer/trigger.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/partition.h>
#include <catalog/pg_inherits.h>
#include <commands/trigger.h>
#include <storage/bufmgr.h>
#include <storage/lmgr.h>
}

namespace incremental_load::capture {
namespace {

// A table with rows of its own, in one of the channels that it writes to.
struct Membership {
  Oid table;
  Channel channel;
  TriggerState trigger;

  Oid stay() const { return table == channel.table ? InvalidOid : trigger.id; }
  Move move(Move::Kind kind) const {
    return {.kind = kind,
            .table = table,
            .stay = stay(),
            .mark = layout_mark(table, channel),
            .bounds = table == channel.table ? Bounds{} : partition_bounds(table, channel.table)};
  }
};
using Memberships = std::vector<Membership>;

// What a concurrent detach has begun to take away. Its triggers are gone when it ends.
std::vector<std::pair<Channel, Move>> detaching;

// In channels that someone reads.
Memberships memberships_of(Oid table) {
  Memberships found;
  if (pg::call(get_rel_relkind, table) != RELKIND_RELATION) return found;
  for (const ChannelKind kind : {ChannelKind::kSource, ChannelKind::kTarget}) {
    for (const TriggerState& trigger : triggers_on(table, kind)) {
      const Channel channel{trigger.origin, kind};
      // Users can make triggers with our function too.
      if (captured_columns(channel) && find_trigger(table, channel).value().id == trigger.id)
        found.push_back({table, channel, trigger});
    }
  }
  return found;
}

// Those of the table and its partitions in the channels of the tables above it.
Memberships memberships_under(Oid table, LOCKMODE lock) {
  const std::vector<Oid> family = pg::with_descendants(table, lock);
  Memberships found;
  for (const Oid each : family) {
    std::ranges::copy_if(memberships_of(each), std::back_inserter(found),
                         [&](const Membership& member) {
                           return std::ranges::count(family, member.channel.table) == 0;
                         });
  }
  return found;
}

bool is_tracked_partition(Oid table) {
  return pg::call(get_rel_relispartition, table) &&
         (!triggers_on(table, ChannelKind::kSource).empty() ||
          !triggers_on(table, ChannelKind::kTarget).empty());
}

// With its parent, in the server's order.
void lock_partition(Oid table, LOCKMODE mode) {
  pg::call([&] {
    LockRelationOid(get_partition_parent(table, true), mode);
    LockRelationOid(table, mode);
  });
}

BlockNumber pages_of(Oid table) {
  const pg::OpenRelation relation(table, AccessShareLock);
  return pg::call([&] { return RelationGetNumberOfBlocks(relation.get()); });
}

// Logs the table's rows as removed, if they are few, and then the move. The rows of a target are
// not logged, so a move explains nothing there unless it has none.
void log_removal(Channel channel, Move move) {
  const BlockNumber pages = pages_of(move.table);
  if (pages == 0) {
    move.copied_rows = 0;
  } else if (channel.kind == ChannelKind::kTarget) {
    return;
  } else if (!pg::call(AfterTriggerPendingOnRel, move.table) &&
             take_room_for_copy(channel, int64{pages} * BLCKSZ)) {
    move.copied_rows = log_rows_as_removed(move.table, channel, move.stay);
  }
  add_remark(channel, Event::kMoved, move.to_text());
}

}  // namespace

void note_arrival(Oid table) {
  if (!is_tracked_partition(table)) return;
  for (const Membership& member : memberships_under(table, ShareRowExclusiveLock)) {
    // IF NOT EXISTS may have found it there.
    if (!pg::call(TransactionIdIsCurrentTransactionId, member.trigger.writer)) continue;
    ensure_truncate_trigger(member.table);
    if (member.channel.kind == ChannelKind::kSource || pages_of(member.table) == 0)
      add_remark(member.channel, Event::kMoved, member.move(Move::Kind::kArrived).to_text());
  }
}

void note_departures(const std::vector<Oid>& tables) {
  std::set<Oid> stays;
  for (const Oid table : tables) {
    if (!is_tracked_partition(table)) continue;
    lock_partition(table, AccessExclusiveLock);
    if (!pg::relation_exists(table)) continue;
    for (const Membership& member : memberships_under(table, AccessExclusiveLock)) {
      if (stays.insert(member.stay()).second)
        log_removal(member.channel, member.move(Move::Kind::kLeft));
    }
  }
}

void note_detach_begins(Oid table) {
  detaching.clear();
  if (!is_tracked_partition(table)) return;
  lock_partition(table, ShareUpdateExclusiveLock);
  if (!pg::relation_exists(table)) return;
  const bool has_left = pg::call(PartitionHasPendingDetach, table);
  for (const Membership& member : memberships_under(table, ShareUpdateExclusiveLock)) {
    if (member.channel.kind == ChannelKind::kTarget) continue;
    if (!has_left)
      add_remark(member.channel, Event::kMoved, member.move(Move::Kind::kLeft).to_text());
    detaching.emplace_back(member.channel, member.move(Move::Kind::kDetached));
  }
}

void note_detach_ends() {
  for (const auto& [channel, move] : std::exchange(detaching, {})) {
    if (!pg::relation_exists(move.table) || !captured_columns(channel)) continue;
    pg::call(LockRelationOid, move.table, ShareLock);
    log_removal(channel, move);
  }
}

void note_truncation(Oid table) {
  // An inheritance child may keep rows elsewhere, as a compressed chunk does.
  const bool is_child = pg::call(has_superclass, table) && !pg::call(get_rel_relispartition, table);
  const Memberships memberships = memberships_of(table);
  if (memberships.empty()) note_unlogged_change();
  for (const Membership& member : memberships) {
    if (is_child || (member.channel.kind == ChannelKind::kTarget && pages_of(table) > 0)) {
      add_event(member.channel, Event::kTruncated);
    } else {
      log_removal(member.channel, member.move(Move::Kind::kEmptied));
    }
  }
}

void note_rewrite(Oid table, const char* column) {
  std::set<Channel> channels;
  for (const Oid each : pg::with_descendants(table, NoLock)) {
    for (const Membership& member : memberships_of(each)) channels.insert(member.channel);
  }
  for (const Channel channel : channels) {
    const AttrNumber number = column != nullptr ? pg::call(get_attnum, channel.table, column) : 0;
    if (column == nullptr || number > 0)
      add_remark(channel, Event::kAltered, std::to_string(number));
  }
}

}  // namespace incremental_load::capture
