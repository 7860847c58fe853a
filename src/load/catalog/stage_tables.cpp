#include "load/catalog/stage_tables.hpp"

#include "load/catalog/user_query.hpp"
#include "pg/catalog/catalog_scan.hpp"
#include "pg/catalog/own_ddl.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/catalog/privileges.hpp"
#include "pg/locks.hpp"

namespace incremental_load::load {
namespace {

constexpr const char* kStageTable = "load_stage";

pg::OwnTable::Search stage_rows_of(Oid target) {
  return {"load_stage_pkey", {{"target", ObjectIdGetDatum(target)}}};
}

std::vector<Oid> stages_of(Oid target) {
  std::vector<Oid> stages;
  pg::OwnTable(kStageTable, AccessShareLock)
      .scan(stage_rows_of(target), [&](const pg::OwnTable::Row& row) {
        stages.push_back(DatumGetObjectId(row.get("stage")));
      });
  return stages;
}

}  // namespace

std::string stage_name(Oid target, const std::string& signature) {
  return "incremental_load.stage_" + std::to_string(target) + "_" + pg::digest(signature);
}

Oid find_stage(const plan::Source& stage) {
  const std::string& name = stage.name;
  return pg::find_own_relation(name.c_str() + name.find('.') + 1);
}

Oid create_hidden_table(const std::string& name, const std::string& definition, Oid owner) {
  pg::execute_own_ddl("CREATE TABLE " + name + " " + definition);
  // Or a publication of all tables would forbid updating it.
  pg::execute_own_ddl("ALTER TABLE " + name + " REPLICA IDENTITY FULL");
  const Oid table = pg::find_own_relation(name.c_str() + name.find('.') + 1);
  {
    const pg::OwnDdlScope as_extension;
    pg::revoke_all(table);
  }
  give_to(table, owner);
  return table;
}

Oid create_stage(const PlannedLoad& load, const plan::Part& part) {
  std::vector<std::string> columns;
  for (const plan::Attribute& attribute : part.stage->attributes) {
    const plan::Type& type = *attribute.type;
    columns.push_back(attribute.name + " " + type.sql +
                      (type.collation.empty() ? "" : " COLLATE " + type.collation));
  }
  // Totals are updated in place, which is cheaper with room on the page.
  const Oid stage = create_hidden_table(
      part.stage->name,
      "(" + pg::join(columns, ", ") + ")" +
          (part.kept_as<plan::Totals>() != nullptr ? " WITH (fillfactor = 85)" : ""),
      load.owner);
  pg::OwnTable(kStageTable, RowExclusiveLock)
      .insert({{"target", ObjectIdGetDatum(load.target())}, {"stage", ObjectIdGetDatum(stage)}});
  return stage;
}

void drop_stages_except(Oid target, const std::set<Oid>& kept) {
  for (const Oid stage : stages_of(target)) {
    if (kept.contains(stage)) continue;
    pg::OwnTable::Search search = stage_rows_of(target);
    search.conditions.push_back({"stage", ObjectIdGetDatum(stage)});
    pg::OwnTable(kStageTable, RowExclusiveLock).remove_all(search);
    if (pg::relation_exists(stage)) pg::execute_own_ddl("DROP TABLE " + pg::sql_name(stage));
  }
}

void disown_stages(Oid target) {
  pg::OwnTable(kStageTable, RowExclusiveLock).remove_all(stage_rows_of(target));
}

void drop_disowned_stages() {
  std::set<Oid> stages;
  const Oid schema = pg::extension_schema();
  pg::scan_catalog(RelationRelationId, [&](HeapTuple tuple) {
    const auto* row = reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple));
    if (row->relnamespace == schema && row->relkind == RELKIND_RELATION &&
        std::string_view(NameStr(row->relname)).starts_with("stage_")) {
      stages.insert(row->oid);
    }
  });
  // After the catalog, so that a stage which is made in between is not taken for nobody's.
  pg::OwnTable(kStageTable, AccessShareLock).scan({}, [&](const pg::OwnTable::Row& row) {
    stages.erase(DatumGetObjectId(row.get("stage")));
  });
  for (const Oid stage : stages) {
    if (pg::Lock::on_table(stage, AccessExclusiveLock).take_if_free() && pg::relation_exists(stage))
      pg::execute_own_ddl("DROP TABLE " + pg::sql_name(stage));
  }
}

}  // namespace incremental_load::load
