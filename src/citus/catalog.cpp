#include "citus/catalog.hpp"

#include <charconv>

#include "pg/catalog/catalog_scan.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/catalog/relation.hpp"
#include "pg/scopes.hpp"
#include "pg/statement/statement.hpp"

extern "C" {
#include <catalog/pg_namespace.h>
#include <common/hashfn.h>
#include <nodes/primnodes.h>
#include <utils/fmgrprotos.h>
}

namespace incremental_load::citus {
namespace {

Oid find_catalog(const char* name) {
  return pg::call(get_relname_relid, name, Oid{PG_CATALOG_NAMESPACE});
}

Oid catalog_of_tables() { return find_catalog("pg_dist_partition"); }

Distribution read_distribution(const pg::OwnTable::Row& row) {
  const char method = DatumGetChar(row.get("partmethod"));
  const char model = DatumGetChar(row.get("repmodel"));
  if (method == 'n' && model == 't') return {Distribution::Kind::kReference};
  if (method != 'h' || model != 's') return {};
  const std::string column = pg::text_of(row.get("partkey"));
  return {Distribution::Kind::kHashed, DatumGetUInt32(row.get("colocationid")),
          static_cast<Var*>(pg::call(stringToNode, column.c_str()))->varattno};
}

}  // namespace

bool is_installed() { return OidIsValid(find_catalog("pg_dist_placement")); }

std::optional<Distribution> distribution_of(Oid table) {
  const Oid catalog = catalog_of_tables();
  if (!OidIsValid(catalog)) return std::nullopt;
  const pg::OpenRelation relation(catalog, AccessShareLock);
  std::optional<Distribution> found;
  pg::scan_catalog(
      catalog, find_catalog("pg_dist_partition_logical_relid_index"), 1, table, [&](HeapTuple row) {
        found = is_installed() ? read_distribution({row, relation.descriptor()}) : Distribution{};
      });
  return found;
}

std::optional<Distribution> hashing_of(Oid table) {
  const std::optional<Distribution> found = distribution_of(table);
  return found && found->kind == Distribution::Kind::kHashed ? found : std::nullopt;
}

std::set<Oid> distributed_tables() {
  std::set<Oid> tables;
  const Oid catalog = catalog_of_tables();
  if (!OidIsValid(catalog)) return tables;
  // Its first column is logicalrelid regclass NOT NULL.
  pg::scan_catalog(catalog, [&](HeapTuple row) {
    tables.insert(*reinterpret_cast<const Oid*>(GETSTRUCT(row)));
  });
  return tables;
}

// Citus has just drawn the shard's number.
bool is_name_of_new_shard(std::string_view name) {
  const Oid numbers = find_catalog("pg_dist_shardid_seq");
  if (!OidIsValid(numbers)) return false;
  int64 drawn = 0;
  const std::optional<pg::Error> error = pg::try_subtransaction([&] {
    const pg::RoleScope as_citus(pg::relation_owner(numbers));
    drawn = DatumGetInt64(pg::call(
        [numbers] { return DirectFunctionCall1(currval_oid, ObjectIdGetDatum(numbers)); }));
  });
  if (!error) return shard_number(name) == drawn;
  const bool has_drawn_none = error->sqlstate() == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
  if (has_drawn_none) return false;
  throw pg::Error(*error);
}

// The new one's name ends in a hash of the old one's.
bool is_being_remade(Oid table) {
  if (!is_installed()) return false;
  const std::string name = pg::call(get_rel_name, table);
  const int64 hash = hash_bytes(reinterpret_cast<const unsigned char*>(name.data()),
                                static_cast<int>(name.size()));
  bool is_found = false;
  pg::scan_catalog(RelationRelationId, [&](HeapTuple row) {
    is_found |=
        shard_number(NameStr(reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relname)) == hash;
  });
  return is_found;
}

bool is_distributed_schema(Oid schema) {
  const Oid catalog = find_catalog("pg_dist_schema");
  bool is_found = false;
  if (OidIsValid(catalog))
    pg::scan_catalog(catalog, find_catalog("pg_dist_schema_pkey"), 1, schema,
                     [&](HeapTuple) { is_found = true; });
  return is_found;
}

std::optional<int64> shard_number(std::string_view name) {
  const size_t last = name.rfind('_');
  if (last == std::string_view::npos) return std::nullopt;
  int64 number = 0;
  const auto [end, error] = std::from_chars(name.begin() + last + 1, name.end(), number);
  return error == std::errc() && end == name.end() ? std::optional(number) : std::nullopt;
}

// One in another state is left over from a move, and about to be dropped.
Placements placements_of(Oid table) {
  Placements placements;
  const pg::SnapshotScope snapshot;
  pg::execute({"SELECT shardid, placementid FROM pg_dist_shard JOIN pg_dist_placement USING "
               "(shardid) WHERE logicalrelid = $1 AND shardstate = 1",
               {},
               {{REGCLASSOID, ObjectIdGetDatum(table)}}},
              [&](TupleTableSlot* row) {
                placements[DatumGetInt64(row->tts_values[0])] = DatumGetInt64(row->tts_values[1]);
              });
  return placements;
}

// The one shard of a reference table has no range.
Oid shard_beside(int64 shard, const std::string& table) {
  Oid found = InvalidOid;
  const pg::SnapshotScope snapshot;
  pg::execute(
      {"SELECT to_regclass(shard_name(own.logicalrelid, own.shardid)) "
       "FROM pg_dist_shard own, pg_dist_shard other WHERE other.shardid = $1 AND own.logicalrelid "
       "= to_regclass($2) AND coalesce(own.shardminvalue = other.shardminvalue, true)",
       {},
       {{INT8OID, Int64GetDatum(shard)}, {TEXTOID, pg::text_datum(table)}}},
      [&](TupleTableSlot* row) {
        if (!row->tts_isnull[0]) found = DatumGetObjectId(row->tts_values[0]);
      });
  if (OidIsValid(found)) return found;
  throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "this node has no shard of " + table + " beside shard " + std::to_string(shard),
                  "If this transaction has made the table, commit first. Otherwise give the node "
                  "the metadata, with start_metadata_sync_to_node.");
}

}  // namespace incremental_load::citus
