#include "load/ddl/relations.hpp"

#include "pg/catalog/catalog_scan.hpp"
#include "pg/catalog/relation.hpp"

extern "C" {
#include <catalog/dependency.h>
#include <catalog/namespace.h>
#include <catalog/pg_depend.h>
#include <catalog/pg_inherits.h>
#include <catalog/pg_rewrite.h>
#include <storage/lmgr.h>
}

namespace incremental_load::load {

Oid named_relation(const RangeVar* name) {
  return pg::call([name] { return RangeVarGetRelid(name, NoLock, true); });
}

Oid own_relation(const RangeVar* name) {
  const Oid relation = named_relation(name);
  return OidIsValid(relation) && pg::owns(GetUserId(), relation) ? relation : InvalidOid;
}

std::optional<LoadDefinition> locked_load(Oid relation) {
  if (!find_definition(relation)) return std::nullopt;
  pg::call(LockRelationOid, relation, AccessExclusiveLock);
  std::optional<LoadDefinition> load = find_definition(relation);
  return load && pg::relation_exists(relation) && pg::relation_exists(load->view) ? load
                                                                                  : std::nullopt;
}

std::vector<Oid> views_on(Oid relation, AttrNumber column) {
  std::set<Oid> rules;
  pg::scan_catalog(
      DependRelationId, DependReferenceIndexId,
      {{Anum_pg_depend_refclassid, RelationRelationId}, {Anum_pg_depend_refobjid, relation}},
      [&](HeapTuple tuple) {
        const auto* row = reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple));
        if (row->classid == RewriteRelationId && row->deptype == DEPENDENCY_NORMAL &&
            (column == 0 || row->refobjsubid == column)) {
          rules.insert(row->objid);
        }
      });
  std::vector<Oid> views;
  for (const Oid rule : rules) {
    pg::scan_catalog(RewriteRelationId, RewriteOidIndexId, Anum_pg_rewrite_oid, rule,
                     [&](HeapTuple tuple) {
                       const auto* row = reinterpret_cast<Form_pg_rewrite>(GETSTRUCT(tuple));
                       if (row->ev_class != relation && row->ev_type - '0' == CMD_SELECT)
                         views.push_back(row->ev_class);
                     });
  }
  return views;
}

std::vector<LoadDefinition> loads_on(Oid relation, AttrNumber column) {
  std::vector<LoadDefinition> loads;
  for (const Oid view : views_on(relation, column)) {
    std::optional<LoadDefinition> load = find_definition_of_view(view);
    if (load && pg::relation_exists(load->target)) loads.push_back(std::move(*load));
  }
  return loads;
}

}  // namespace incremental_load::load
