// What the change log is divided by, and what its subscribers ask of it.
#pragma once

#include "pg/server.hpp"

namespace incremental_load::capture {

// A load, by its target's OID, or a named bookmark, by a negative number.
using SubscriberId = int64;

enum class ChannelKind {
  // Old and new rows are logged.
  kSource,
  // Only the fact is logged that something other than its load wrote to the table.
  kTarget,
};

// One table in one kind. A partitioned table's channel carries the changes of all its partitions.
struct Channel {
  Oid table = InvalidOid;
  ChannelKind kind = ChannelKind::kSource;

  int64 id() const { return kind == ChannelKind::kSource ? int64{table} : -int64{table}; }
  static Channel from_id(int64 id) {
    return {static_cast<Oid>(id < 0 ? -id : id),
            id < 0 ? ChannelKind::kTarget : ChannelKind::kSource};
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that <=> compares with
  auto operator<=>(const Channel&) const = default;
};

// Such as `source "public.line"`.
std::string describe(Channel channel);

// A table whose changes count as a source's: the source itself, or an inheritance child.
struct Member {
  Channel channel;
  // The source's columns, by their numbers in this table.
  std::vector<AttrNumber> numbers;
};

// The source comes first. Partitions are left out, since they write to their parent's channel.
std::vector<Member> members_of(Oid source, bool with_children = true);

// The columns that a subscriber needs of each channel. An update of no such column is not logged.
using Interests = std::map<Channel, std::set<AttrNumber>>;

// Something that images cannot tell. The values are stored in the log.
enum class Event : int16 {
  kNone = 0,
  kTruncated = 1,
  kOutsideWrite = 2,
  kTooLarge = 3,
  // Changes were left out because the log was full.
  kOverflow = 4,
  // The entry's data is a Move.
  kMoved = 5,
  // A command that gives the rows other values if it rewrites the table, as a change of type may.
  // The data is the number of the column, or 0 for all.
  kAltered = 6,
};

// One row of the log: images packed together, or an event.
struct Entry {
  int32 epoch = 0;
  Event event = Event::kNone;
  int32 images = 0;
  std::string_view data;
  // Those that the images come from, if the table is partitioned.
  std::span<const Oid> partitions = {};
  // The writer's top-level transaction. Only an entry that is read has it.
  uint64 xid = 0;
};

}  // namespace incremental_load::capture
