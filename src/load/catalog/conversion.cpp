#include "load/catalog/conversion.hpp"

#include "load/catalog/create.hpp"
#include "load/catalog/named_objects.hpp"
#include "reader/nodes.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/dependency.h>
#include <catalog/indexing.h>
#include <catalog/pg_rewrite.h>
#include <commands/tablecmds.h>
#include <rewrite/rewriteSupport.h>
#include <storage/lmgr.h>
}

namespace incremental_load::load {
namespace {

// Of a view, materialized or not.
Query* defining_query(Oid view) {
  const pg::OpenRelation relation(view, AccessShareLock);
  for (const RewriteRule* rule :
       std::span(relation->rd_rules->rules, relation->rd_rules->numLocks)) {
    if (rule->event == CMD_SELECT) return reader::copy_of(linitial_node(Query, rule->actions));
  }
  throw pg::Error(ERRCODE_INTERNAL_ERROR, "a view has no query");
}

void add_upstream_first(Oid relation, std::set<Oid>& seen, std::vector<Oid>& order) {
  pg::check_stack();
  const char kind = pg::call(get_rel_relkind, relation);
  if ((kind != RELKIND_VIEW && kind != RELKIND_MATVIEW) || !seen.insert(relation).second) return;
  for (const Oid read : named_relations(defining_query(relation)))
    add_upstream_first(read, seen, order);
  if (kind == RELKIND_MATVIEW) order.push_back(relation);
}

void require_convertible(Oid view, bool is_upstream) {
  const std::string subject = "cannot convert " + pg::quoted(pg::display_name(view));
  const std::string leave_it = "Pass upstream => false to go on reading it as it is.";
  if (pg::call(get_rel_relkind, view) != RELKIND_MATVIEW) {
    throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, subject + ", which is not a materialized view",
                    "Name a materialized view, or make a load with create_load.");
  }
  if (!pg::owns(GetUserId(), view)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, subject + ", which you do not own",
                    is_upstream ? leave_it : "Call this as its owner.");
  }
  if (OidIsValid(pg::call(getExtensionOfObject, RelationRelationId, view))) {
    throw pg::Error(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                    subject + ", which belongs to an extension",
                    is_upstream ? leave_it : "Make a load of another name with create_load.");
  }
}

// No column can be added to it while it is a materialized view.
void require_managed_columns(Oid view, const pg::Options& options) {
  const std::vector<pg::TableColumn> columns = pg::columns_of(view);
  for (const pg::TableColumn& managed : merge::managed_columns(options)) {
    if (pg::find_column(columns, managed.name) != nullptr) continue;
    throw pg::Error(ERRCODE_UNDEFINED_COLUMN,
                    "these options need the column " + pg::quoted(managed.name) + " in " +
                        pg::quoted(pg::display_name(view)),
                    "Convert it without them, add the column, and then give them to alter_load.");
  }
}

void turn_into_table(Oid view) {
  {
    const pg::OpenRelation relation(view, AccessExclusiveLock);
    pg::call(CheckTableNotInUse, relation.get(), "convert");
  }
  const pg::OpenRelation classes(RelationRelationId, RowExclusiveLock);
  pg::call([&] {
    const ObjectAddress rule = {RewriteRelationId, get_rewrite_oid(view, ViewSelectRuleName, false),
                                0};
    // One of these says that the rule is a part of the view.
    deleteDependencyRecordsFor(rule.classId, rule.objectId, false);
    CommandCounterIncrement();
    performDeletion(&rule, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(view));
    auto* form = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
    form->relkind = RELKIND_RELATION;
    form->relhasrules = false;
    form->relispopulated = true;
    CatalogTupleUpdate(classes.get(), &row->t_self, row);
    CommandCounterIncrement();
  });
}

merge::Result convert(Oid view, pg::Options options) {
  std::string query;
  {
    pg::SettingsScope settings;
    settings.set_for_exact_output();
    query = pg::text_of(
        pg::call([view] { return DirectFunctionCall1(pg_get_viewdef, ObjectIdGetDatum(view)); }));
  }
  turn_into_table(view);
  return create_load({.target = pg::sql_name(view),
                      .query = std::move(query),
                      .options = std::move(options),
                      .target_was_made_from_query = true});
}

}  // namespace

std::vector<merge::Result> convert_matview(Oid view, bool with_upstream,
                                           const pg::Options& options) {
  require_convertible(view, false);
  require_managed_columns(view, options);
  std::vector<Oid> order;
  std::set<Oid> seen;
  add_upstream_first(view, seen, order);
  if (!with_upstream) order = {view};
  for (const Oid each : order) require_convertible(each, each != view);

  std::vector<merge::Result> results;
  for (const Oid each : order) {
    pg::call(LockRelationOid, each, AccessExclusiveLock);
    require_convertible(each, each != view);
    results.push_back(convert(each, each == view ? options : pg::Options{}));
  }
  return results;
}

}  // namespace incremental_load::load
