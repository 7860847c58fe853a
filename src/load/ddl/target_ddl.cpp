#include "load/ddl/target_ddl.hpp"

#include "capture/bookmark.hpp"
#include "citus/anchor.hpp"
#include "load/catalog/stage_tables.hpp"
#include "load/catalog/target_columns.hpp"
#include "load/catalog/user_query.hpp"
#include "load/prepare/frozen_rows.hpp"
#include "load/schedule/cron.hpp"
#include "merge/options/target_setup.hpp"
#include "pg/catalog/own_ddl.hpp"
#include "pg/statement/statement.hpp"

namespace incremental_load::load {
namespace {

// InvalidOid if the load has none. A table that merely has the name is left alone.
Oid history_table(const LoadDefinition& load) {
  if (!load.has_history_table()) return InvalidOid;
  const std::string name = pg::call(get_rel_name, load.target) + std::string(merge::kHistorySuffix);
  const Oid history =
      pg::call(get_relname_relid, name.c_str(), pg::call(get_rel_namespace, load.target));
  return OidIsValid(history) && pg::owns(GetUserId(), history) ? history : InvalidOid;
}

void alter_history(const LoadDefinition& load, const std::string& change) {
  if (const Oid history = history_table(load)) {
    pg::execute_utility("ALTER TABLE " + pg::sql_name(history) + " " + change);
  }
}

// Marks and versions have columns with names of their own, unless column_names gives others.
void rename_managed_column(pg::Options& options,
                           const std::function<bool(const std::string&)>& is_meant,
                           const std::string& to) {
  pg::Options without_names = options;
  without_names.erase("column_names");
  const std::vector<pg::TableColumn> standard = merge::managed_columns(without_names);
  const std::vector<pg::TableColumn> actual = merge::managed_columns(options);
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!is_meant(actual[i].name)) continue;
    auto& names =
        std::get<pg::OptionMap>(options.try_emplace("column_names", pg::OptionMap{}).first->second);
    std::erase_if(names,
                  [&](const auto& pair) { return pg::lower_case(pair.first) == standard[i].name; });
    names[standard[i].name] = to;
  }
}

}  // namespace

void follow_column_rename(LoadDefinition load, const std::string& from, const std::string& to) {
  const std::vector<pg::TableColumn> stored = pg::columns_of(load.target);
  if (std::ranges::count(stored, to, &pg::TableColumn::name) > 0) return;
  const auto is_meant = [&](const std::string& name) {
    const pg::TableColumn* column = pg::find_column(stored, name);
    return column != nullptr && column->name == from;
  };
  const auto renaming = [&](const std::string& name) {
    return "RENAME COLUMN " + pg::sql_identifier(name) + " TO " + pg::sql_identifier(to);
  };
  for (const pg::TableColumn& column : pg::columns_of(load.view)) {
    if (!is_meant(column.name) || column.name == to) continue;
    if (load.query_text() != nullptr) {
      throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                      "cannot rename column " + pg::quoted(from) + " because the query of " +
                          describe(load.target) + " is kept as text",
                      "Set bind => 'table' with alter_load for the time of the rename.");
    }
    pg::execute_own_ddl("ALTER VIEW " + pg::sql_name(load.view) + " " + renaming(column.name));
  }
  if (const Oid history = history_table(load);
      history && pg::call(get_attnum, history, from.c_str()) != InvalidAttrNumber) {
    alter_history(load, renaming(from));
  }
  // Other options, such as on_missing, have values that only look like names.
  for (auto& [option, value] : load.options) {
    if (auto* list = std::get_if<pg::OptionList>(&value)) {
      std::ranges::replace_if(*list, is_meant, to);
    } else if (option.ends_with("_column") && is_meant(std::get<std::string>(value))) {
      value = to;
    }
  }
  rename_managed_column(load.options, is_meant, to);
  store_definition(load);
}

void finish_column_rename(LoadDefinition load, const std::string& from, const std::string& to) {
  if (!load.options.contains(kFrozenWhere)) return;
  const OwnerScope as_owner(load);
  load.options[kFrozenWhere] = frozen_where_renamed(load, from, to);
  store_definition(load);
}

void follow_type_change(const LoadDefinition& load, const std::string& column) {
  const Oid history = history_table(load);
  if (!OidIsValid(history)) return;
  const std::vector<pg::TableColumn> in_target = pg::columns_of(load.target);
  const std::vector<pg::TableColumn> in_history = pg::columns_of(history);
  const auto now = std::ranges::find(in_target, column, &pg::TableColumn::name);
  const auto kept = std::ranges::find(in_history, column, &pg::TableColumn::name);
  if (now == in_target.end() || kept == in_history.end() || has_room_for(*kept, *now)) return;
  pg::TableColumn base = *now;
  base.type = pg::call(getBaseTypeAndTypmod, now->type, &base.typmod);
  const std::string change = "ALTER COLUMN " + pg::sql_identifier(column) + " TYPE " +
                             pg::sql_type(base.type, base.typmod);
  if (has_room_for(base, *kept)) return alter_history(load, change);
  pg::warning("column " + pg::quoted(column) + " of the history table of " + describe(load.target) +
                  " keeps its old type",
              "If its values fit, run: ALTER TABLE " + pg::sql_name(history) + " " + change +
                  " USING " + pg::sql_identifier(column) +
                  "::" + pg::sql_type(base.type, base.typmod) + ";");
}

void follow_rename(const LoadDefinition& load, const std::string& name) {
  const std::string history = name + std::string(merge::kHistorySuffix);
  if (load.has_history_table() && history.size() >= NAMEDATALEN) {
    throw pg::Error(ERRCODE_NAME_TOO_LONG,
                    "the name " + pg::quoted(history) + " is too long for the history table of " +
                        describe(load.target),
                    "Give the target a shorter name.");
  }
  if (load.options.contains(kFrozenWhere)) {
    const OwnerScope as_owner(load);
    LoadDefinition next = load;
    next.options[kFrozenWhere] = frozen_where_for_any_name(load);
    store_definition(next);
  }
  alter_history(load, "RENAME TO " + pg::sql_identifier(history));
  rename_query_view(load.view, name);
  rename_jobs(pg::sql_name(load.target),
              pg::sql_name_in(pg::call(get_rel_namespace, load.target), name));
}

void follow_move(const LoadDefinition& load, const std::string& schema) {
  alter_history(load, "SET SCHEMA " + pg::sql_identifier(schema));
  for (const Oid anchor : citus::anchors_of(load.target)) {
    if (!pg::relation_exists(anchor)) continue;
    pg::execute_utility("ALTER TABLE " + pg::sql_name(anchor) + " SET SCHEMA " +
                        pg::sql_identifier(schema));
  }
  rename_jobs(
      pg::sql_name(load.target),
      pg::sql_identifier(schema) + "." + pg::sql_identifier(pg::call(get_rel_name, load.target)));
}

void follow_owner(const LoadDefinition& load, Oid owner) {
  if (owner == pg::relation_owner(load.target)) return;
  alter_history(load, "OWNER TO " + pg::sql_role(owner));
  give_to(load.view, owner);
  hand_over_jobs(load.target, owner);
  // They hold rows of the sources, which the new owner may have no right to read.
  drop_stages_except(load.target, {});
  citus::drop_anchors_except(load.target);
  capture::spoil_bookmark(load.target, "the load has a new owner");
}

}  // namespace incremental_load::load
