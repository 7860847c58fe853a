#include "merge/options/target_setup.hpp"

#include "merge/compare/target_lookup.hpp"
#include "pg/catalog/privileges.hpp"

extern "C" {
#include <utils/typcache.h>
}

namespace incremental_load::merge {
namespace {

std::vector<pg::TableColumn> key_columns(Oid table, const Mechanics& mechanics) {
  const std::vector<pg::TableColumn> all = pg::columns_of(table);
  std::vector<pg::TableColumn> columns;
  for (const std::string& name : mechanics.key.value_or(std::vector<std::string>{})) {
    columns.push_back(
        pg::require_column(all, name, "table " + pg::quoted(pg::display_name(table))));
  }
  return columns;
}

bool can_index(const std::vector<pg::TableColumn>& columns) {
  return !columns.empty() && columns.size() < INDEX_MAX_KEYS &&
         std::ranges::all_of(columns, [](const pg::TableColumn& column) {
           return pg::call(lookup_type_cache, column.type, TYPECACHE_LT_OPR)->lt_opr != InvalidOid;
         });
}

std::string column_list(const std::vector<pg::TableColumn>& columns, const std::string& last) {
  std::vector<std::string> names;
  for (const pg::TableColumn& column : columns) names.push_back(pg::sql_identifier(column.name));
  if (!last.empty()) names.push_back(pg::sql_identifier(last));
  return " (" + pg::join(names, ", ") + ")";
}

// Older entries get NULL in a new column, which a domain may forbid.
std::string history_column(pg::TableColumn column) {
  column.type = pg::call(getBaseTypeAndTypmod, column.type, &column.typmod);
  column.not_null = false;
  return pg::sql_column_definition(column);
}

Oid create_history(Oid target, const Mechanics& mechanics, const std::string& name) {
  pg::require_ownership(target);
  const Oid schema = pg::call(get_rel_namespace, target);
  const std::string table = pg::sql_name_in(schema, name);
  std::vector<std::string> columns;
  for (const pg::TableColumn& column : pg::columns_of(target))
    columns.push_back(history_column(column));
  pg::execute_utility("CREATE TABLE " + table + " (" + pg::join(columns, ", ") + ", " +
                      pg::sql_identifier(mechanics.history_valid_to) + " timestamptz NOT NULL, " +
                      pg::sql_identifier(mechanics.history_action) + " text NOT NULL)");
  const Oid history = pg::call(get_relname_relid, name.c_str(), schema);
  pg::revoke_all(history);
  if (const std::vector<pg::TableColumn> key = key_columns(target, mechanics); can_index(key)) {
    pg::execute_utility("CREATE INDEX ON " + table + column_list(key, mechanics.history_valid_to));
  }
  if (const Oid owner = pg::relation_owner(target); owner != GetUserId()) {
    pg::execute_utility("ALTER TABLE " + table + " OWNER TO " + pg::sql_role(owner));
  }
  return history;
}

// A table that merely has the name must not be altered, nor be given the target's rows.
void require_history_table(Oid history, Oid target, const Mechanics& mechanics,
                           const std::vector<pg::TableColumn>& columns) {
  const std::string message = pg::quoted(pg::display_name(history)) +
                              " cannot be the history table of " +
                              pg::quoted(pg::display_name(target));
  if (!pg::owns(pg::relation_owner(history), target) &&
      !pg::owns(pg::relation_owner(target), history)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, message,
                    "Give both the same owner, or rename it.", "It belongs to another role.");
  }
  const auto valid_to =
      std::ranges::find(columns, mechanics.history_valid_to, &pg::TableColumn::name);
  if (valid_to == columns.end() || valid_to->type != TIMESTAMPTZOID ||
      std::ranges::count(columns, mechanics.history_action, &pg::TableColumn::name) == 0) {
    throw pg::Error(ERRCODE_UNDEFINED_COLUMN, message,
                    "Rename it, or add what it lacks: ALTER TABLE " + pg::sql_name(history) +
                        " ADD COLUMN IF NOT EXISTS " +
                        pg::sql_identifier(mechanics.history_valid_to) +
                        " timestamptz, ADD COLUMN IF NOT EXISTS " +
                        pg::sql_identifier(mechanics.history_action) + " text;",
                    "It needs the timestamptz column " + pg::quoted(mechanics.history_valid_to) +
                        " and the text column " + pg::quoted(mechanics.history_action) + ".");
  }
}

}  // namespace

void require_no_managed_column(const pg::Options& options,
                               const std::vector<pg::TableColumn>& query_columns) {
  for (const pg::TableColumn& column : managed_columns(options)) {
    if (pg::find_column(query_columns, column.name) == nullptr) continue;
    throw pg::Error(ERRCODE_DUPLICATE_COLUMN,
                    "the query has a column " + pg::quoted(column.name) +
                        ", which an option of the load fills itself",
                    "Rename it in the query, or give the option's column another name.");
  }
}

void create_key_index(Oid target, const Mechanics& mechanics, bool key_is_not_null,
                      TargetOrigin origin) {
  const std::vector<pg::TableColumn> key = key_columns(target, mechanics);
  if (!can_index(key) || has_index_on(Target(target), key)) return;
  const std::string table = pg::sql_name(target);
  const std::string columns =
      column_list(key, mechanics.managed.valid_from + mechanics.managed.loaded_at);
  if (origin == TargetOrigin::kAdopted) {
    pg::execute_utility("CREATE INDEX ON " + table + columns);
  } else if (key_is_not_null) {
    pg::execute_utility("ALTER TABLE " + table + " ADD PRIMARY KEY" + columns);
  } else {
    pg::execute_utility("CREATE UNIQUE INDEX ON " + table + columns + " NULLS NOT DISTINCT");
  }
}

Oid prepare_history(Oid target, const Mechanics& mechanics) {
  if (mechanics.history != History::kTable) return InvalidOid;
  if (OidIsValid(mechanics.history_shard)) return mechanics.history_shard;
  const std::string name = pg::call(get_rel_name, target) + std::string(kHistorySuffix);
  if (name.size() >= NAMEDATALEN) {
    throw pg::Error(ERRCODE_NAME_TOO_LONG,
                    "the name of the history table " + pg::quoted(name) + " is too long",
                    "Give the target a shorter name.");
  }
  const Oid history =
      pg::call(get_relname_relid, name.c_str(), pg::call(get_rel_namespace, target));
  if (history == InvalidOid) return create_history(target, mechanics, name);
  const std::vector<pg::TableColumn> present = pg::columns_of(history);
  require_history_table(history, target, mechanics, present);
  std::vector<std::string> changes;
  for (const pg::TableColumn& column : pg::columns_of(target)) {
    if (std::ranges::count(present, column.name, &pg::TableColumn::name) == 0) {
      changes.push_back("ADD COLUMN " + history_column(column));
    }
  }
  if (!changes.empty()) {
    pg::execute_utility("ALTER TABLE " + pg::sql_name(history) + " " + pg::join(changes, ", "));
  }
  return history;
}

}  // namespace incremental_load::merge
