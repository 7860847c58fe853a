#include "reader/catalog/compared.hpp"

#include "citus/catalog.hpp"
#include "pg/catalog/catalog_scan.hpp"
#include "pg/catalog/relation.hpp"

extern "C" {
#include <catalog/catalog.h>
#include <catalog/pg_am.h>
#include <utils/snapmgr.h>
}

namespace incremental_load::reader {

std::optional<Obstacle> why_unwatched(Origin origin) {
  const std::set<Oid> distributed = citus::distributed_tables();
  for (const Oid id : origin.with_children ? pg::with_descendants(origin.relation)
                                           : std::vector{origin.relation}) {
    const pg::OpenRelation table(id, AccessShareLock);
    const char kind = table->rd_rel->relkind;
    const auto because = [id](const std::string& it) {
      return Obstacle{"source " + pg::quoted(pg::display_name(id)) + " " + it,
                      "Give the load a watermark_column or a window_column."};
    };
    if (kind == RELKIND_FOREIGN_TABLE)
      return because("is a foreign table, whose changes cannot be seen");
    if (distributed.contains(id) && followable_shards(origin)) {
      return Obstacle{
          "source " + pg::quoted(pg::display_name(id)) +
              " is distributed by Citus, and read where its shards cannot follow",
          "Read it in the query itself, and not in a function or beside a volatile one."};
    }
    if (distributed.contains(id))
      return because("is distributed by Citus, so its changes cannot be seen");
    if (kind == RELKIND_MATVIEW) continue;
    if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
        IsCatalogRelation(table.get()) || table->rd_rel->relpersistence == RELPERSISTENCE_TEMP ||
        pg::call(get_namespace_name, RelationGetNamespace(table.get())) ==
            std::string(pg::kExtensionName)) {
      return because("is written without firing triggers");
    }
  }
  return std::nullopt;
}

std::optional<citus::Distribution> followable_shards(Origin origin) {
  const std::optional<citus::Distribution> distribution = citus::distribution_of(origin.relation);
  if (!distribution || distribution->kind == citus::Distribution::Kind::kOther) return std::nullopt;
  for (const Oid id : pg::with_descendants(origin.relation)) {
    const pg::OpenRelation table(id, AccessShareLock);
    const bool has_row_triggers = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE
                                      ? origin.with_children
                                      : table->rd_rel->relam == HEAP_TABLE_AM_OID;
    if (!has_row_triggers) return std::nullopt;
  }
  return distribution;
}

std::optional<Compared> comparison_of(Origin origin) {
  if (const std::optional<Obstacle> why = why_unwatched(origin))
    return Compared{*why, Compared::When::kAlways, {{origin, {}}}};
  if (pg::call(get_rel_relkind, origin.relation) != RELKIND_MATVIEW) return std::nullopt;
  const Obstacle why{"source " + pg::quoted(pg::display_name(origin.relation)) +
                         " is a materialized view, which is compared after each refresh",
                     "Replace it with a load."};
  return Compared{why, Compared::When::kOnChange, {{origin, {}}}};
}

// Each refresh, also a concurrent one, marks the view as populated in a new version of its row.
std::string version_of_materialized_view(Oid view) {
  std::string version;
  const auto note = [&](HeapTuple row) {
    version = std::to_string(HeapTupleHeaderGetRawXmin(row->t_data)) + " " +
              std::to_string(ItemPointerGetBlockNumber(&row->t_self)) + " " +
              std::to_string(ItemPointerGetOffsetNumber(&row->t_self));
  };
  pg::scan_catalog(RelationRelationId, ClassOidIndexId, {{Anum_pg_class_oid, view}}, note,
                   pg::call(GetActiveSnapshot));
  return version;
}

}  // namespace incremental_load::reader
