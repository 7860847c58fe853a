// All that follows from a load's definition and the catalogs, and not from any one run.
#pragma once

#include <variant>

#include "capture/facts.hpp"
#include "load/catalog/definition.hpp"
#include "load/prepare/frozen_rows.hpp"
#include "load/prepare/tracking.hpp"
#include "load/range/options.hpp"
#include "merge/options/mechanics.hpp"
#include "pg/statement/row_store.hpp"
#include "plan/stages/part.hpp"
#include "reader/survey/survey.hpp"

namespace incremental_load::load {

// A run recomputes what the sources' changes reach, part by part. The last part is the target.
struct ByChanges {
  plan::Parts parts;
};

// A run reads a range of one column, and the sources are not tracked.
struct ByRange {
  Range range;
  // With no stages.
  plan::Relation query;
};

// The sources are tracked only so that a run can tell that it has nothing to do.
struct FullOnChange {
  reader::Obstacle why;
};

// The result can change without a write that could be tracked.
struct AlwaysFull {
  reader::Obstacle why;
};

// Each shard of the target is kept by a load of its own, where it lies.
struct OnShards {
  // The whole query.
  plan::Piece piece;
  // The target's distribution column, and a source that it is co-located with.
  std::string column;
  Oid beside = InvalidOid;
};

using Mode = std::variant<ByChanges, ByRange, FullOnChange, AlwaysFull, OnShards>;

// What a plan makes of distributed tables.
enum class Shards {
  kAsTheyAre,
  // The target is taken to be distributed as the query would have it.
  kWherePossible,
  // Each is taken for one of its shards. Such a plan tells of indexes, and cannot be run.
  kAsOneGroup,
};

// What a plan assumes about the data. A load remembers these, so that it keeps its plan.
struct Observations {
  pg::OptionMap statistics = {};
  // The query's columns that have had a value whose trailing spaces the target cut off.
  std::set<AttrNumber> trimmed_columns = {};

  bool operator==(const Observations&) const = default;
};

struct PlannedLoad {
  LoadDefinition definition;
  Oid owner = InvalidOid;
  // The query's, and the name of the target's column for each.
  std::vector<pg::TableColumn> columns = {};
  std::vector<std::string> target_names = {};
  // For each, whether the target keeps its values apart and can compare them with the query's.
  std::vector<bool> is_stored_as_is = {};
  // By position, the lengths beyond which the target would cut spaces off, as it has not so far.
  std::map<size_t, int> length_limits = {};
  merge::Mechanics mechanics = {};
  // The target's columns in which a full run would undo an update from outside.
  std::set<AttrNumber> watched_columns = {};
  std::optional<FrozenRows> frozen = {};
  reader::Survey survey = {};

  Mode mode = {};
  // Those of the query's columns by which rows of the target can be found.
  plan::Positions usable_columns = {};
  // The casts in the query that would make the rest of the key usable. Empty if none would.
  std::vector<std::string> missing_casts = {};
  bool key_is_proven = false;
  bool key_is_not_null = false;

  Tracking sources = {};
  capture::Facts facts = {};
  Observations observations = {};

  // All whose definitions the plan was made from.
  std::set<Oid> relations = {};
  // The names in a function's body, or in a query that is text, are looked up anew. So a new object
  // can change their meaning.
  bool looks_up_names = false;

  Oid target() const { return definition.target; }
  bool has_target() const { return OidIsValid(target()); }
  // Null in another mode.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&mode);
  }
  bool is_tracked() const { return as<ByChanges>() != nullptr || as<FullOnChange>() != nullptr; }
  // Why no run is incremental. Null if one can be.
  const reader::Obstacle* obstacle() const;
  // Only a write that is logged, a command or the clock can change its result.
  bool sees_every_write() const;
  // Then only a run can tell whether its result has changed.
  bool changes_by_itself() const;
  // Empty unless the load goes by changes.
  const plan::Parts& parts() const;
  // What shard groups keep for it.
  std::vector<const plan::Piece*> pieces() const;
  bool reads_shards() const { return !sources.distributed.empty(); }
  bool has_stages() const { return parts().size() > 1; }
  // Whether a full run goes through the parts. If not, the server's own plan is at least as good.
  bool recomputes_by_parts() const;
  // Among the query's columns, for rows with some of the target's. Past the end for any other.
  plan::Positions positions_of(const pg::RowStore& rows) const;
};

// For the current role, which is the load's owner. `observations` are those of an earlier plan.
PlannedLoad plan_load(const LoadDefinition& definition, const Observations& observations,
                      Shards shards = Shards::kAsTheyAre);

// As if a new target were made for the analysed query. Such a plan can be explained, but not run.
PlannedLoad plan_without_target(Query* query, Shards shards = Shards::kWherePossible);

// Looking for a cycle takes a walk over all loads upstream, which a caller may have made already.
enum class Cycles { kPossible, kRuledOut };

// The same, kept for the backend. Locks the relations that the query reads.
std::shared_ptr<const PlannedLoad> cached_plan(const LoadDefinition& definition,
                                               const Observations& observations,
                                               Cycles cycles = Cycles::kPossible);

// The names of columns that the load's query proves unique. Empty for a single row.
std::optional<std::vector<std::string>> derive_key(const LoadDefinition& definition);

}  // namespace incremental_load::load
