#include "load/catalog/named_objects.hpp"

#include "reader/nodes.hpp"
#include "reader/survey/functions.hpp"

extern "C" {
#include <catalog/objectaddress.h>
#include <catalog/pg_operator.h>
#include <catalog/pg_proc.h>
#include <utils/acl.h>
}

namespace incremental_load::load {
namespace {

// By catalog and OID.
using Objects = std::set<std::pair<Oid, Oid>>;

std::vector<Oid> operators_of(Node* node) {
  std::vector<Oid> operators;
  if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
    operators = {reinterpret_cast<OpExpr*>(node)->opno};
  if (const auto* test = INCREMENTAL_LOAD_AS(ScalarArrayOpExpr, node)) operators = {test->opno};
  if (const auto* test = INCREMENTAL_LOAD_AS(RowCompareExpr, node))
    operators = pg::oids(test->opnos);
  for (const SortGroupClause* clause : reader::sort_clauses_of(node))
    operators.push_back(clause->sortop);
  return operators;
}

Objects named_objects(Query* query) {
  Objects objects;
  const auto add = [&](Oid catalog, const auto& ids) {
    for (const Oid id : ids) {
      if (OidIsValid(id) && !reader::is_built_in(id)) objects.emplace(catalog, id);
    }
  };
  add(RelationRelationId, named_relations(query));
  reader::walk(reader::as_node(query), [&](Node* node, int) {
    add(ProcedureRelationId, reader::functions_of(node));
    add(OperatorRelationId, operators_of(node));
    // The types of a table's columns are its owner's choice.
    if (!IsA(node, Var) && !IsA(node, Query)) add(TypeRelationId, reader::types_brought_by(node));
    return true;
  });
  return objects;
}

struct NameAndOwner {
  std::string name;
  Oid owner;
};

NameAndOwner look_up(Oid catalog, Oid id) {
  const char* name = nullptr;
  const Oid owner = pg::call([&] {
    const int cache = get_object_catcache_oid(catalog);
    HeapTuple row = SearchSysCacheCopy1(cache, ObjectIdGetDatum(id));
    if (row == nullptr) elog(ERROR, "cache lookup failed for object %u", id);
    bool is_null = false;
    name = DatumGetCString(SysCacheGetAttr(cache, row, get_object_attnum_name(catalog), &is_null));
    return DatumGetObjectId(
        SysCacheGetAttr(cache, row, get_object_attnum_owner(catalog), &is_null));
  });
  return {name, owner};
}

// Unlike a table, a view brings code.
std::string key_of(Oid catalog, Oid id, const NameAndOwner& object) {
  const bool is_view =
      catalog == RelationRelationId && pg::call(get_rel_relkind, id) == RELKIND_VIEW;
  return std::string(is_view ? "view" : pg::call(get_object_class_descr, catalog)) + " " +
         pg::quoted(object.name) + " of " + pg::call(GetUserNameFromId, object.owner, false);
}

}  // namespace

std::set<Oid> named_relations(Query* query) {
  std::set<Oid> relations;
  reader::walk(reader::as_node(query), [&](Node* node, int) {
    const auto* level = INCREMENTAL_LOAD_AS(Query, node);
    for (const auto* entry : pg::elements<RangeTblEntry>(level != nullptr ? level->rtable : NIL)) {
      if (entry->rtekind == RTE_RELATION && entry->inFromCl) relations.insert(entry->relid);
    }
    return true;
  });
  return relations;
}

pg::OptionMap named_owners(Query* query) {
  pg::OptionMap owners;
  for (const auto& [catalog, id] : named_objects(query)) {
    const NameAndOwner object = look_up(catalog, id);
    owners.try_emplace(key_of(catalog, id, object));
    // A table may take a view's place.
    owners.try_emplace(key_of(catalog, InvalidOid, object));
  }
  return owners;
}

void require_known_owner(Oid catalog, Oid id, const pg::OptionMap& known) {
  if (reader::is_built_in(id)) return;
  const NameAndOwner found = look_up(catalog, id);
  if (known.contains(key_of(catalog, id, found)) ||
      pg::call(has_privs_of_role, found.owner, GetUserId())) {
    return;
  }
  const ObjectAddress object = {catalog, id, 0};
  throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                  std::string(pg::call(getObjectDescription, &object, false)) +
                      " belongs to role " +
                      pg::quoted(pg::call(GetUserNameFromId, found.owner, false)) +
                      ", who did not own what had this name when the query was given",
                  "If you trust that role, give the query again, with alter_load or create_load.");
}

void require_known_owners(Query* query, const pg::OptionMap& known) {
  for (const auto& [catalog, id] : named_objects(query)) require_known_owner(catalog, id, known);
}

}  // namespace incremental_load::load
