// A planned query: its stages, each before those that read it, and then the target.
#pragma once

#include "plan/additive/totals.hpp"
#include "plan/recursion/closure.hpp"
#include "plan/sql/printer.hpp"
#include "plan/windows/sequence.hpp"

namespace incremental_load::plan {

using Positions = std::vector<size_t>;

// The slice that the drivers describe is computed again.
struct ByDrivers {};
// The stage's first column numbers its rows densely, in no order. The drivers are those of the
// rest.
struct Numbering {};
// Nothing tells which of its rows have changed, so the stage is recomputed, and compared.
struct ByComparing {};

using Upkeep = std::variant<ByDrivers, Totals, Sequence, Numbering, Closure, ByComparing>;

// A query that each shard group keeps for itself.
struct Piece {
  // Zero if it reads only replicated tables, so that one group is enough.
  unsigned colocation = 0;
  PrintedAroundTables query = {};
  // What keeps the load from being sharded, as in "it has a LIMIT". Empty if it is.
  std::string why_gathered = {};
};

// One table and the query that it is kept equal to.
struct Part {
  // Null for the target.
  SourcePtr stage;
  Relation query;
  // None for a bag. Empty for a single row.
  std::optional<Positions> key = {};
  // What drivers carry. Empty if any change recomputes the whole part.
  Positions driver_columns = {};
  Upkeep upkeep = {};
  // It depends on the clock alone, and is recomputed on every run.
  bool is_clock = false;
  // No two rows agree on the driver columns.
  bool drivers_are_a_key = false;
  // The table has just the query's rows, each value as the query gives it.
  bool holds_rows_as_given = true;
  // The stage holds the rows of this piece, and in its last column the shard that gave each. The
  // shards tell its changes, which no rule here could.
  std::optional<Piece> piece = {};

  // Null if it is kept in another way.
  template <typename Kind>
  const Kind* kept_as() const {
    return std::get_if<Kind>(&upkeep);
  }
};

using Parts = std::vector<Part>;

Columns at_positions(const Columns& columns, const Positions& positions);
Positions positions_of(const Columns& chosen, const Columns& columns);

// The target's columns that are computed from a Numbering, and so have no one right value.
Positions positions_from_numbering(const Parts& parts);

// The tables and stages that the query reads, parameters' stages included.
std::set<SourcePtr> sources_of(const OpPtr& op);
// Those that are not compared.
std::set<SourcePtr> followed_sources_of(const OpPtr& op);
bool reads_tables(const OpPtr& op);

}  // namespace incremental_load::plan
