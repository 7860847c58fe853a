// What row triggers cannot see. A bookmark remembers these facts, and if one of them has changed,
// its window cannot be told row by row. They come from the catalogs, so no event can slip past.
#pragma once

#include "capture/log/channel.hpp"
#include "capture/structure/move.hpp"
#include "pg/options.hpp"

namespace incremental_load::capture {

struct Fact {
  std::string name;
  std::string value;
  // What it means if the value is no longer the remembered one.
  std::string reason;
  // The reason holds even if the value is the same.
  bool is_lasting = false;
  // A change of it does no harm if the log explains the channel's layout.
  bool is_of_layout = false;

  bool differs_from(const pg::OptionMap& remembered) const;
};

using Facts = std::vector<Fact>;

// The facts of one channel.
//
// Its *layout* is a sum, with a mark for each of its tables that has rows. A mark stands for the
// table's triggers, so it holds as long as all that happened to the rows was logged. Tables that
// come and go log their marks, and what is left of a change in the sum is unexplained.
struct Observation {
  Facts facts;
  std::vector<Oid> tables;
  uint64 layout = 0;

  // Why the remembered facts and the logged change of the layout do not lead to these.
  std::optional<std::string> unexplained(const pg::OptionMap& remembered, uint64 change) const;
  bool has_new_storage(const pg::OptionMap& remembered) const;
  // As unexplained(), for a subscriber that can follow nothing but images.
  std::optional<std::string> any_change_of_layout(const pg::OptionMap& remembered,
                                                  const Moves& moves) const;

 private:
  const Fact& fact_of(std::string_view kind) const;
};
using Observations = std::map<Channel, Observation>;

// Locks the tables against being truncated or rewritten.
Observation observe(Channel channel, const std::set<AttrNumber>& columns);
uint64 layout_mark(Oid table, Channel channel);
// Which channels there are.
Fact channels_fact(const std::vector<Channel>& channels);

// Locks do not keep a partition from being attached, and queries then read it at once. If that has
// happened since the observation, and the active snapshot sees rows there, this spoils its facts.
void recheck_partitions(Channel channel, const Observation& observed, pg::OptionMap& values);

pg::OptionMap values_of(const Facts& facts);
std::optional<std::string> first_change(const pg::OptionMap& remembered, const Facts& facts);

// Refuses to go on inside a statement that still writes one of the sources: its rows are visible,
// but their triggers have not fired.
void require_log_is_complete(const Interests& interests);

// Under REPEATABLE READ the snapshot is older than the locks. A serialization failure if a table's
// storage was replaced in between, because the snapshot would see it as empty.
void require_storage_is_visible(const Interests& interests);

}  // namespace incremental_load::capture
