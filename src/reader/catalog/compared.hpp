// Sources whose changes are not known row by row: materialized views, relations that no trigger
// watches, and whatever a function or a subquery that is left to the server reads.
#pragma once

#include "citus/catalog.hpp"
#include "pg/server.hpp"

namespace incremental_load::reader {

// A relation as a query names it.
struct Origin {
  Oid relation;
  bool with_children;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that <=> compares with
  auto operator<=>(const Origin&) const = default;
};

// The stored columns that are read of each relation.
using Reads = std::map<Origin, std::set<AttrNumber>>;

// Why changes cannot be followed, and what would help.
struct Obstacle {
  std::string reason;
  std::string advice;

  bool operator==(const Obstacle&) const = default;
};

// When such a source may have changed.
struct Compared {
  // From the rarest to the most frequent.
  enum class When { kOnChange, kAlsoDaily, kAlways };

  Obstacle why;
  When when = When::kOnChange;
  // A write to one of these is a change, and so is a refresh.
  Reads tables = {};

  bool operator==(const Compared&) const = default;
};

// None if triggers or a refresh tell of each change. Locks the relation and its children.
std::optional<Obstacle> why_unwatched(Origin origin);

// None unless loads on the table's shards can follow its changes.
std::optional<citus::Distribution> followable_shards(Origin origin);
// None for a table whose triggers tell its changes row by row.
std::optional<Compared> comparison_of(Origin origin);

// Differs after each refresh, as the active snapshot sees it. Empty if it sees no such view.
std::string version_of_materialized_view(Oid view);

}  // namespace incremental_load::reader
