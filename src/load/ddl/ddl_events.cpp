#include "load/ddl/ddl_events.hpp"

#include "capture/structure/table_events.hpp"
#include "capture/subscription.hpp"
#include "capture/writer/pending.hpp"
#include "citus/anchor.hpp"
#include "citus/local_views.hpp"
#include "extract/config.hpp"
#include "load/catalog/create.hpp"
#include "load/catalog/definition_rule.hpp"
#include "load/catalog/stage_tables.hpp"
#include "load/ddl/alter_table.hpp"
#include "load/ddl/takeover.hpp"
#include "load/ddl/target_ddl.hpp"
#include "load/fresh/guard.hpp"
#include "load/schedule/cron.hpp"
#include "load/shards/shard_load.hpp"
#include "named_bookmark/definition.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/catalog/own_ddl.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <utils/acl.h>
}

namespace incremental_load::load {
namespace {

bool should_act() {
  return !pg::OwnDdlScope::is_active() && !IsBinaryUpgrade &&
         OidIsValid(pg::find_own_relation("load_definition")) && pg::version_matches();
}

void before_rename(const RenameStmt& statement) {
  if (statement.renameType == OBJECT_SCHEMA) {
    const Oid schema = pg::call(get_namespace_oid, statement.subname, true);
    for (const LoadDefinition& load : all_definitions()) {
      if (pg::call(get_rel_namespace, load.target) != schema) continue;
      rename_jobs(pg::sql_name(load.target),
                  pg::sql_identifier(statement.newname) + "." +
                      pg::sql_identifier(pg::call(get_rel_name, load.target)));
    }
    return;
  }
  if (statement.renameType != OBJECT_TABLE && statement.renameType != OBJECT_COLUMN) return;
  const Oid table = own_relation(statement.relation);
  if (!OidIsValid(table)) return;
  if (statement.renameType == OBJECT_TABLE) {
    refuse_to_become_shard(table, statement.newname);
    if (const auto load = locked_load(table)) follow_rename(*load, statement.newname);
    return;
  }
  for (const Oid member : pg::with_descendants(table, NoLock)) {
    if (const auto load = locked_load(member)) {
      follow_column_rename(*load, statement.subname, statement.newname);
    }
  }
}

void before_move(const AlterObjectSchemaStmt& statement) {
  if (statement.objectType != OBJECT_TABLE) return;
  if (const auto load = locked_load(own_relation(statement.relation))) {
    follow_move(*load, statement.newschema);
  }
}

// A query's view would keep the sources from being dropped together with the target.
void before_drop_of_relations(const DropStmt& statement) {
  std::vector<Oid> relations;
  for (List* name : pg::elements<List>(statement.objects)) {
    if (const Oid relation = own_relation(pg::call(makeRangeVarFromNameList, name))) {
      relations.push_back(relation);
    }
  }
  if (statement.behavior == DROP_RESTRICT) {
    for (const Oid relation : relations) {
      if (const auto load = locked_load(relation)) drop_load(*load);
    }
    for (const Oid relation : relations)
      refuse_to_drop_if_read(pg::quoted(pg::display_name(relation)), relation);
  } else if (relations.size() == 1) {
    refuse_to_be_remade(relations.front());
  }
  if (statement.removeType == OBJECT_TABLE) capture::note_departures(relations);
}

// A restore with --clean does this first, and goes on to drop the view and the stages by name.
void before_drop_of_rules(const DropStmt& statement) {
  for (List* name : pg::elements<List>(statement.objects)) {
    if (strcmp(strVal(llast(name)), kDefinitionRule) != 0) continue;
    const Oid view = own_relation(pg::call([name] {
      return makeRangeVarFromNameList(list_truncate(list_copy(name), list_length(name) - 1));
    }));
    const std::optional<LoadDefinition> load = find_definition_of_view(view);
    if (!load || !pg::relation_exists(load->target)) continue;
    pg::lock_for_loading(load->target);
    pg::notice(describe(load->target) + " has ended, and its table stays as it is");
    end_load(*load);
    disown_stages(load->target);
  }
}

bool is_ours_to_change(const char* extension) {
  return strcmp(extension, pg::kExtensionName) == 0 &&
         pg::call(has_privs_of_role, GetUserId(), pg::extension_owner());
}

// Views and stages are no members of the extension, or a dump would leave them out.
void before_drop_of_extensions(const DropStmt& statement) {
  if (std::ranges::none_of(pg::elements<String>(statement.objects), is_ours_to_change,
                           &String::sval))
    return;
  close_gate();
  // The loads of shards go with them.
  citus::drop_all_anchors();
  for (const LoadDefinition& load : all_definitions()) {
    if (statement.behavior == DROP_RESTRICT) {
      throw pg::Error(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                      "cannot drop extension incremental_load because " + describe(load.target) +
                          " depends on it",
                      "Add CASCADE, which ends all loads and keeps their tables.");
    }
    drop_load(load);
  }
  drop_disowned_stages();
  citus::drop_table_of_local_views();
  capture::drop_unread_triggers();
}

void before_drop(const DropStmt& statement) {
  if (statement.removeType == OBJECT_EXTENSION) return before_drop_of_extensions(statement);
  if (statement.removeType == OBJECT_RULE) return before_drop_of_rules(statement);
  before_drop_of_relations(statement);
}

void after_rename(const RenameStmt& statement) {
  const Oid table =
      statement.renameType == OBJECT_COLUMN ? named_relation(statement.relation) : InvalidOid;
  if (!OidIsValid(table)) return;
  for (const Oid member : pg::with_descendants(table, NoLock)) {
    if (const auto load = locked_load(member))
      finish_column_rename(*load, statement.subname, statement.newname);
  }
}

// Restoring takes a superuser, and nobody else should make a load without its checks.
void after_creation_of_rule(const RuleStmt& statement) {
  const Oid view = named_relation(statement.relation);
  if (!OidIsValid(view) || pg::call(get_rel_namespace, view) != pg::extension_schema() ||
      !pg::call([] { return superuser(); }) || find_definition_of_view(view)) {
    return;
  }
  const std::optional<LoadDefinition> load = read_definition_rule(view);
  if (load && !find_definition(load->target)) return store_definition(*load);
  pg::warning("no load is restored from " + pg::quoted(pg::display_name(view)),
              "Make the load again with create_load.",
              "Its target has another owner, or another load.");
}

bool is_of_temporary_table(Node* statement) {
  const RangeVar* table = nullptr;
  if (const auto* create = INCREMENTAL_LOAD_AS(CreateStmt, statement)) table = create->relation;
  if (const auto* create = INCREMENTAL_LOAD_AS(CreateTableAsStmt, statement))
    table = create->into->rel;
  return table != nullptr && table->relpersistence == RELPERSISTENCE_TEMP;
}

// A column that the same command adds again is no loss.
void require_column_is_spare(const LoadDefinition& load, const std::string& name) {
  std::vector<pg::TableColumn> stored = pg::columns_of(load.target);
  if (pg::find_column(stored, name) != nullptr) return;
  std::vector<pg::TableColumn> needed = pg::columns_of(load.view);
  std::ranges::move(merge::managed_columns(load.options), std::back_inserter(needed));
  if (pg::find_column(needed, name) == nullptr) return;
  throw pg::Error(
      ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
      "cannot drop column " + pg::quoted(name) + " because " + describe(load.target) + " fills it",
      "First take it out of the load with alter_load, or end the load with drop_load.");
}

void forget_relation(Oid relation, const std::string& name) {
  if (const auto load = find_definition(relation)) {
    drop_load(*load);
    remove_jobs(name);
  }
  if (const auto load = find_definition_of_view(relation);
      load && pg::relation_exists(load->target)) {
    pg::notice(describe(load->target) + " has ended, and its table stays as it is");
    drop_load(*load);
  }
  drop_shard_loads_if_anchor(relation, name);
  citus::drop_anchors_except(relation);
  merge::forget_runs(relation);
  named_bookmark::forget_dropped(relation);
  extract::forget_config(relation);
}

}  // namespace

void prepare_for_command(Node* statement) {
  // Also where the versions differ: the worker may be of the old one.
  if (const auto* update = INCREMENTAL_LOAD_AS(AlterExtensionStmt, statement);
      update != nullptr && is_ours_to_change(update->extname)) {
    close_gate();
  }
  if (!should_act()) return;
  if (IsA(statement, RenameStmt)) {
    before_rename(*castNode(RenameStmt, statement));
  } else if (IsA(statement, AlterObjectSchemaStmt)) {
    before_move(*castNode(AlterObjectSchemaStmt, statement));
  } else if (IsA(statement, AlterTableStmt)) {
    before_alter(*castNode(AlterTableStmt, statement));
  } else if (IsA(statement, DropStmt)) {
    before_drop(*castNode(DropStmt, statement));
  }
}

void finish_command(Node* statement) {
  if (is_of_temporary_table(statement) || !should_act()) return;
  capture::note_unlogged_change();
  if (IsA(statement, CreateStmt) && castNode(CreateStmt, statement)->partbound == nullptr) return;
  // A concurrent detach has ended the transaction that had one.
  const pg::SnapshotScope snapshot;
  if (IsA(statement, CreateStmt)) {
    if (const Oid table = own_relation(castNode(CreateStmt, statement)->relation))
      capture::note_arrival(table);
  } else if (IsA(statement, AlterTableStmt)) {
    after_alter(*castNode(AlterTableStmt, statement));
  } else if (IsA(statement, RenameStmt)) {
    after_rename(*castNode(RenameStmt, statement));
  } else if (IsA(statement, RuleStmt)) {
    after_creation_of_rule(*castNode(RuleStmt, statement));
  }
}

void clean_up_after_drop() {
  if (!should_act()) return;
  std::vector<std::pair<Oid, std::string>> relations;
  std::vector<std::pair<Oid, std::string>> columns;
  const pg::SnapshotScope snapshot;
  pg::execute({"SELECT objid, objsubid, coalesce(address_names[3], object_identity) "
               "FROM pg_event_trigger_dropped_objects() WHERE object_type IN "
               "('table', 'view', 'foreign table', 'materialized view', 'table column')"},
              [&](TupleTableSlot* row) {
                (DatumGetInt32(row->tts_values[1]) == 0 ? relations : columns)
                    .emplace_back(DatumGetObjectId(row->tts_values[0]),
                                  pg::text_of(row->tts_values[2]));
              });
  // A partition may have gone with its schema or its owner.
  if (std::ranges::any_of(relations,
                          [](const auto& each) { return !each.second.starts_with("pg_temp"); }))
    capture::note_unlogged_change();
  for (const auto& [relation, name] : relations) forget_relation(relation, name);
  for (const auto& [table, name] : columns) {
    if (const auto load = locked_load(table)) require_column_is_spare(*load, name);
  }
}

}  // namespace incremental_load::load
