#include "citus/local_views.hpp"

#include "citus/catalog.hpp"
#include "pg/catalog/catalog_scan.hpp"
#include "pg/catalog/own_ddl.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/locks.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/dependency.h>
#include <catalog/pg_depend.h>
}

namespace incremental_load::citus {
namespace {

// The extension's script cannot make it, since Citus passes over members of extensions.
constexpr const char* kLocalTable = "keeps_views_local";

Oid local_table() {
  if (const Oid table = pg::find_own_relation(kLocalTable)) return table;
  pg::Lock::on_table(pg::find_own_relation("shard_anchor"), ShareUpdateExclusiveLock).take();
  if (!OidIsValid(pg::find_own_relation(kLocalTable)))
    pg::execute_own_ddl("CREATE TABLE incremental_load.keeps_views_local ()");
  return pg::find_own_relation(kLocalTable);
}

}  // namespace

void keep_local(Oid view) {
  if (!is_installed()) return;
  const ObjectAddress dependent = {RelationRelationId, view, 0};
  const ObjectAddress table = {RelationRelationId, local_table(), 0};
  bool is_kept = false;
  pg::scan_catalog(DependRelationId, DependDependerIndexId,
                   {{Anum_pg_depend_classid, RelationRelationId}, {Anum_pg_depend_objid, view}},
                   [&](HeapTuple tuple) {
                     const auto* row = reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple));
                     is_kept |= row->refclassid == table.classId && row->refobjid == table.objectId;
                   });
  if (is_kept) return;
  pg::call([&] {
    recordDependencyOn(&dependent, &table, DEPENDENCY_NORMAL);
    CommandCounterIncrement();
  });
}

void drop_table_of_local_views() {
  if (OidIsValid(pg::find_own_relation(kLocalTable)))
    pg::execute_own_ddl("DROP TABLE incremental_load.keeps_views_local");
}

}  // namespace incremental_load::citus
