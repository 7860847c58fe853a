// The option frozen_where, checked and resolved against the target.
#pragma once

#include "capture/facts.hpp"
#include "plan/algebra/operators.hpp"

namespace incremental_load::reader {
class Trust;
}

namespace incremental_load::load {

struct LoadDefinition;
struct PlannedLoad;

struct FrozenRows {
  // As merge::Request takes it. That alone decides which rows are written; the rest spares work.
  std::string condition;
  // Differs if the condition means something else.
  capture::Fact fact;
  // Over the target's unqualified columns.
  std::string sql;
  // Of the columns that it reads, in the query.
  std::set<size_t> positions = {};
  // Those are all columns that find a row.
  bool is_on_key = false;

  // If all rows are frozen in which one of those columns lies below a value: SQL for that value.
  struct Below {
    size_t position;
    std::string bound;
  };
  std::optional<Below> below = {};

  // Holds for the query's rows that are not frozen. Only if `is_on_key`.
  plan::Expr is_live(const PlannedLoad& load, const plan::Columns& columns) const;
};

// None without the option. The load's columns and key are known.
std::optional<FrozenRows> resolve_frozen_rows(const PlannedLoad& load, reader::Trust& trust);

// These are for the load's owner.

// The condition is text that is resolved anew, so it is held to the owners of what it names now.
void note_frozen_owners(LoadDefinition& load);
// It has one, which no longer resolves.
bool lacks_frozen_condition(const LoadDefinition& load);
// Over the target's unqualified columns. None if the condition no longer resolves.
std::optional<std::string> sql_is_frozen(const LoadDefinition& load);
// The option as it must read if the target is to be renamed.
std::string frozen_where_for_any_name(const LoadDefinition& load);
// The same after a column of the target has been renamed.
std::string frozen_where_renamed(const LoadDefinition& load, const std::string& from,
                                 const std::string& to);

}  // namespace incremental_load::load
