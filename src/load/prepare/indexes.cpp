#include "load/prepare/indexes.hpp"

#include "load/catalog/user_query.hpp"
#include "pg/catalog/own_ddl.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/statement/statement.hpp"
#include "plan/refresh/recording_evaluator.hpp"

extern "C" {
#include <optimizer/optimizer.h>
}

namespace incremental_load::load {
namespace {

constexpr size_t kMostColumns = 8;

using IndexKeys = std::vector<plan::IndexNeed::Key>;

bool is_among(const reader::TableIndex::Key& indexed, const IndexKeys& keys) {
  return std::ranges::any_of(keys, [&](const plan::IndexNeed::Key& key) {
    return plan::without_brackets(key.sql) == plan::without_brackets(indexed.sql);
  });
}

bool serves(const reader::TableIndex& index, const plan::IndexNeed& lookup) {
  if (lookup.period) return index.finds_overlaps && is_among(index.keys.front(), {*lookup.period});
  if (index.finds_overlaps) return false;
  if (lookup.ordered.empty()) return is_among(index.keys.front(), lookup.keys);
  const auto next = std::ranges::find_if_not(
      index.keys, [&](const reader::TableIndex::Key& each) { return is_among(each, lookup.keys); });
  return index.is_sorted && next - index.keys.begin() == std::ssize(lookup.keys) &&
         next != index.keys.end() && is_among(*next, {lookup.ordered.front()}) &&
         next->has_plain_order == lookup.ordered.front().direction.empty();
}

// Many an expression is the same on each run only because the load pins its settings.
bool can_be_indexed(Oid table, const plan::IndexNeed::Key& key) {
  if (key.is_column) return true;
  Query* query = analyse_select("SELECT " + key.sql + " FROM " + pg::sql_name(table), "index");
  return !query->hasSubLinks && !query->hasTargetSRFs && !pg::call([&] {
    return contain_mutable_functions(reinterpret_cast<Node*>(
        expression_planner(linitial_node(TargetEntry, query->targetList)->expr)));
  });
}

// As much of the need as an index can meet.
plan::IndexNeed attainable(Oid table, plan::IndexNeed lookup) {
  const auto is_impossible = [&](const plan::IndexNeed::Key& key) {
    return !can_be_indexed(table, key);
  };
  if (lookup.period && is_impossible(*lookup.period)) lookup.period.reset();
  lookup.ordered.erase(std::ranges::find_if(lookup.ordered, is_impossible), lookup.ordered.end());
  std::erase_if(lookup.keys, [&](const plan::IndexNeed::Key& key) {
    return is_impossible(key) || (!lookup.ordered.empty() && !key.type->is_sortable);
  });
  if (lookup.keys.size() >= kMostColumns) lookup.ordered.clear();
  return lookup;
}

std::string hash_index(Oid table, const plan::IndexNeed::Key& key) {
  return "CREATE INDEX ON " + pg::sql_name(table) + " USING hash (" + key.sql + ")";
}

enum class Outcome { kBuilt, kValueTooLong, kNotBuilt };

// An index is an aid, so one that cannot be built is done without, and the owner is told.
Outcome build_index(const PlannedLoad& load, Oid table, const std::string& command) {
  const std::optional<pg::Error> error = pg::try_subtransaction([&] {
    if (pg::call(get_rel_namespace, table) != pg::extension_schema())
      return pg::execute_utility(command);
    pg::create_own_index(table, command);
  });
  if (!error) return Outcome::kBuilt;
  if (error->sqlstate() == ERRCODE_PROGRAM_LIMIT_EXCEEDED) return Outcome::kValueTooLong;
  pg::warning(
      "could not build an index for " + describe(load.target()) + ": " + error->message(),
      table == load.target()
          ? "Runs read the whole table until it has this one: " + command + ";"
          : "Runs read a whole stage instead. Run the load with reload => true to try again.");
  return Outcome::kNotBuilt;
}

// Returns whether it made an index.
bool try_to_index(const PlannedLoad& load, Oid table, const plan::IndexNeed& lookup) {
  const std::optional<std::string> command = missing_index(table, lookup);
  if (!command) return false;
  const Outcome outcome = build_index(load, table, *command);
  if (outcome != Outcome::kValueTooLong) return outcome == Outcome::kBuilt;
  // Unlike a B-tree, a hash index takes values of any length.
  const auto key = std::ranges::find_if(lookup.keys, [](const plan::IndexNeed::Key& each) {
    return each.is_column && !each.type->is_short && each.type->is_hashable;
  });
  return key != lookup.keys.end() &&
         build_index(load, table, hash_index(table, *key)) == Outcome::kBuilt;
}

std::vector<plan::IndexNeed> lookups_by_drivers(const PlannedLoad& load, const plan::Part& part,
                                                const plan::RecordingEvaluator& recording) {
  std::vector<plan::IndexNeed> all;
  for (const plan::DriverSet& set : recording.refresh().sets) {
    all.push_back(lookup_by(load, part, set.columns));
  }
  // If some change recomputes everything, the others still have drivers.
  if (all.empty()) all.push_back(lookup_by(load, part, part.driver_columns));
  std::ranges::stable_sort(all, std::greater{},
                           [](const plan::IndexNeed& each) { return each.keys.size(); });
  return all;
}

}  // namespace

std::optional<std::string> missing_index(Oid table, const plan::IndexNeed& wanted) {
  pg::SettingsScope settings;
  settings.set_for_generated_sql();
  const plan::IndexNeed lookup = attainable(table, wanted);
  const auto is_enough = [&](const reader::TableIndex& index) { return serves(index, lookup); };
  if (lookup.reads_all() || std::ranges::any_of(reader::indexes_of(table), is_enough)) {
    return std::nullopt;
  }
  const std::string start = "CREATE INDEX ON " + pg::sql_name(table);
  if (lookup.period) return start + " USING gist (" + lookup.period->sql + ")";
  // A B-tree would refuse a long value, and with it the write that brings one.
  const bool has_short = std::ranges::any_of(lookup.keys, [](const plan::IndexNeed::Key& key) {
    return key.type->is_short && key.type->is_sortable;
  });
  const bool is_ours = !lookup.source || lookup.source->kind == plan::Source::Kind::kStage;
  const bool is_key =
      lookup.source && std::ranges::any_of(lookup.source->keys, [&](const auto& key) {
        return key.size() == lookup.keys.size();
      });
  const bool avoids_long = is_ours && !is_key && lookup.ordered.empty() && has_short;
  std::vector<std::string> keys;
  for (const IndexKeys* part : {&lookup.keys, &lookup.ordered}) {
    for (const plan::IndexNeed::Key& key : *part) {
      if (!key.type->is_sortable || (avoids_long && !key.type->is_short) ||
          keys.size() == kMostColumns)
        continue;
      keys.push_back(key.sql + (key.direction.empty() ? "" : " " + key.direction));
    }
  }
  const bool needs_hash =
      lookup.ordered.empty() && (keys.empty() || (!lookup.source && !has_short));
  if (needs_hash && lookup.keys.front().type->is_hashable)
    return hash_index(table, lookup.keys.front());
  if (keys.empty()) return std::nullopt;
  return start + " (" + pg::join(keys, ", ") + ")";
}

plan::Extent extent_in(Oid table, const plan::IndexNeed& lookup) {
  if (lookup.reads_all()) return lookup.extent;
  const std::vector<reader::TableIndex> indexes = reader::indexes_of(table);
  const auto is_served = [&](const plan::IndexNeed& need) {
    return !need.reads_all() && std::ranges::any_of(indexes, [&](const reader::TableIndex& index) {
      return serves(index, need);
    });
  };
  if (is_served(lookup)) return lookup.extent;
  // A range that holds other keys' rows as well still does not grow with the table.
  if (is_served({lookup.source, {}, lookup.ordered}))
    return lookup.extent_by_bucket.value_or(lookup.extent);
  if (is_served({lookup.source, lookup.keys})) return lookup.extent_by_keys;
  return {plan::Extent::Kind::kTable, lookup.source->rows};
}

plan::IndexNeed lookup_by(const PlannedLoad& load, const plan::Part& part,
                          const plan::Positions& columns) {
  plan::IndexNeed lookup{part.stage};
  for (const size_t position : columns) {
    lookup.keys.push_back({part.stage ? plan::attribute_name(position)
                                      : pg::sql_identifier(load.target_names[position]),
                           part.query.columns[position].type()});
  }
  return lookup;
}

void index_target(const PlannedLoad& load) {
  if (const auto* by_range = load.as<ByRange>()) {
    const Range& range = by_range->range;
    const plan::TypePtr& type = by_range->query.columns[range.position].type();
    try_to_index(load, load.target(), {{}, {}, {{pg::sql_identifier(range.column), type}}});
  }
  if (load.parts().empty()) return;
  const plan::Part& part = load.parts().back();
  const plan::RecordingEvaluator recording(part, plan::followed_sources_of(part.query.op));
  for (const plan::IndexNeed& lookup : lookups_by_drivers(load, part, recording)) {
    try_to_index(load, load.target(), lookup);
  }
}

void unindex_stage(Oid stage) {
  const std::vector<Oid> indexes =
      pg::oids(pg::call(RelationGetIndexList, pg::OpenRelation(stage, AccessShareLock).get()));
  for (const Oid index : indexes) pg::execute_own_ddl("DROP INDEX " + pg::sql_name(index));
}

std::vector<plan::IndexNeed> lookups_in_stages(const PlannedLoad& load) {
  std::vector<plan::IndexNeed> all;
  const plan::Allowance allowance;
  for (const plan::Part& part : load.parts()) {
    if (part.piece) all.push_back(lookup_by(load, part, part.driver_columns));
    if (part.is_clock || part.kept_as<plan::ByComparing>() != nullptr) continue;
    const plan::RecordingEvaluator recording(part, plan::followed_sources_of(part.query.op),
                                             allowance.for_one_of(load.parts().size()));
    if (part.stage)
      std::ranges::move(lookups_by_drivers(load, part, recording), std::back_inserter(all));
    std::ranges::move(recording.lookups(), std::back_inserter(all));
    std::ranges::move(plan::lookups_for_extremes(part), std::back_inserter(all));
  }
  // An index that gives an order often serves the other lookups as well. One on a few columns
  // would pass for serving a lookup by more, however many rows share those few.
  std::ranges::stable_sort(all, std::greater{}, [](const plan::IndexNeed& each) {
    return each.ordered.empty() ? each.keys.size() : SIZE_MAX;
  });
  return all;
}

void index_stage(const PlannedLoad& load, const plan::Part& part, Oid stage,
                 const std::vector<plan::IndexNeed>& lookups) {
  if (part.key && part.key->empty()) return;
  // A negative count says that it was never analyzed.
  bool needs_statistics = pg::OpenRelation(stage, AccessShareLock)->rd_rel->reltuples < 0;
  for (const plan::IndexNeed& lookup : lookups) {
    if (lookup.source == part.stage) needs_statistics |= try_to_index(load, stage, lookup);
  }
  if (needs_statistics) pg::execute_utility("ANALYZE " + part.stage->name);
}

}  // namespace incremental_load::load
