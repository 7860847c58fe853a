#include "load/prepare/sharding.hpp"

#include "load/prepare/rights.hpp"
#include "plan/algebra/prune.hpp"
#include "plan/locality/locality.hpp"

namespace incremental_load::load {
namespace {

pg::TableColumn distribution_column(Oid table) {
  const std::vector<pg::TableColumn> columns = pg::columns_of(table);
  return *std::ranges::find(columns, citus::hashing_of(table).value().column,
                            &pg::TableColumn::number);
}

Oid table_in(unsigned colocation, const reader::Tables& tables) {
  const auto found = std::ranges::find_if(tables.all(), [&](const auto& each) {
    return each.second->sharding && each.second->sharding->colocation == colocation;
  });
  return found->first.relation;
}

// The query's columns by which the target could be distributed beside `source`.
std::vector<std::string> routing_columns(const PlannedLoad& load, const plan::Relation& query,
                                         const plan::Locality& rows, Oid source) {
  const pg::TableColumn routed = distribution_column(source);
  std::vector<std::string> names;
  for (size_t i = 0; i < query.columns.size(); ++i) {
    const pg::TableColumn& column = load.columns[i];
    if (rows.sure.contains(query.columns[i]) && load.is_stored_as_is[i] &&
        column.type == routed.type && column.collation == routed.collation) {
      names.push_back(load.target_names[i]);
    }
  }
  return names;
}

}  // namespace

std::variant<OnShards, std::string> try_to_shard(const PlannedLoad& load,
                                                 const plan::Relation& query,
                                                 const reader::Tables& tables, Shards shards) {
  const plan::OpPtr op = plan::prune(query.op, plan::as_set(query.columns));
  const plan::Locality rows = plan::Localities().of(op);
  if (rows.kind == plan::Locality::Kind::kCentral) return rows.why;
  if (!rows.reads_shards()) return "it reads only reference tables";

  const Oid source = table_in(rows.colocation, tables);
  std::vector<std::string> names = routing_columns(load, query, rows, source);
  if (names.empty()) return "it selects no distribution column that is never NULL";
  if (const auto& key = load.mechanics.key)
    std::erase_if(names, [&](const auto& name) { return std::ranges::count(*key, name) == 0; });
  if (names.empty()) return "its key has no distribution column";

  if (shards != Shards::kWherePossible) {
    const std::optional<citus::Distribution> own = citus::hashing_of(load.target());
    if (!own) return "its target is not distributed";
    const std::string column = distribution_column(load.target()).name;
    if (own->colocation != rows.colocation || std::ranges::count(names, column) == 0) {
      return "its target is not distributed by " + pg::quoted(names.front()) + ", together with " +
             pg::quoted(pg::display_name(source));
    }
    names = {column};
  }
  return OnShards{
      {rows.colocation, plan::print_around_tables({op, query.columns})}, names.front(), source};
}

void require_target_suits_mode(const PlannedLoad& load, const std::string& why_not_sharded) {
  if (load.as<OnShards>() != nullptr || !citus::distribution_of(load.target())) return;
  require_rights(load);
  const reader::Obstacle* obstacle = load.obstacle();
  const std::string why = obstacle != nullptr             ? obstacle->reason
                          : load.as<ByRange>() != nullptr ? "it is a range load"
                          : why_not_sharded.empty()       ? "it reads no distributed table"
                                                          : why_not_sharded;
  throw pg::Error(
      ERRCODE_FEATURE_NOT_SUPPORTED,
      "the target of " + describe(load.target()) +
          " is distributed by Citus, but the load cannot be sharded",
      "Use a local target. For a load that exists, call drop_load, undistribute_table "
      "and create_load.",
      "The reason is that " + why + "." +
          (obstacle != nullptr && !obstacle->advice.empty() ? " " + obstacle->advice : ""));
}

}  // namespace incremental_load::load
