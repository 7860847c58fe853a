// Cuts a query into parts. A stage is made where drivers cannot get through, or where a group is
// too large to read again for each change.
#pragma once

#include "plan/stages/part.hpp"

namespace incremental_load::plan {

// Subqueries that are planned once, by the stages without a name that stand for them in the query.
using SharedQueries = std::map<SourcePtr, Relation>;

struct Goal {
  // The target's key, as positions among the query's columns.
  std::optional<Positions> key = {};
  // The columns that drivers may carry, best first: those whose stored values are the query's.
  Positions usable = {};
  // Those in which a difference alone never causes a write.
  Positions uncompared = {};
  SharedQueries shared = {};
  // If some tables have shards: why the query cannot be left to those.
  std::optional<std::string> why_gathered = {};
};

// Gives the table name for a stage's signature.
using StageNamer = std::function<std::string(const std::string&)>;

// The query is better run as it stands.
struct TooLarge {
  std::string reason;
};

// Parameters of the query are changed to read their stages.
std::variant<Parts, TooLarge> plan_parts(const Relation& query, const Goal& goal,
                                         const StageNamer& name_stage);

}  // namespace incremental_load::plan
