#include "load/catalog/stored_rows.hpp"

#include "load/range/refresh_range.hpp"
#include "pg/statement/statement.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

bool has_rows_where(Oid target, const std::string& condition) {
  return pg::execute({"SELECT FROM " + pg::sql_name(target) + " WHERE " + condition + " LIMIT 1"}) >
         0;
}

std::string advice_to_rename(Oid target, const std::string& column) {
  return "If a column is only renamed, first run: ALTER TABLE " + pg::sql_name(target) +
         " RENAME COLUMN ... TO " + pg::sql_identifier(column) + ";";
}

// A stored row is NULL in such a column, so the query's row is taken for another.
std::optional<std::string> new_column_that_finds_rows(const PlannedLoad& load,
                                                      const std::vector<std::string>& added) {
  const auto found = std::ranges::find_first_of(added, load.mechanics.key.value_or(added));
  return found != added.end() ? std::optional(*found) : std::nullopt;
}

[[noreturn]] void refuse_unfilled_column(Oid target, const std::string& column,
                                         const std::string& consequence) {
  throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "cannot alter " + describe(target) + " while column " + pg::quoted(column) +
                      " is NULL in its stored rows",
                  advice_to_rename(target, column) +
                      " Otherwise first add the column to the table, and fill it.",
                  consequence);
}

// The stored rows would not count as frozen and be deleted, while the query's would, and stay out.
void require_frozen_rows_stay(const PlannedLoad& load, const FrozenRows& frozen,
                              const std::vector<std::string>& added,
                              const std::string& was_frozen) {
  const bool are_replaced = new_column_that_finds_rows(load, added).has_value();
  if (was_frozen == frozen.sql) return;
  for (const size_t position : frozen.positions) {
    const std::string& name = load.target_names[position];
    const bool is_added = std::ranges::count(added, name) > 0;
    const std::string at_stake = is_added && are_replaced ? "true" : was_frozen;
    if (has_rows_where(load.target(), "(" + at_stake + ") AND " + pg::sql_identifier(name) +
                                          " IS NULL AND (" + frozen.sql + ") IS NOT TRUE")) {
      refuse_unfilled_column(load.target(), name,
                             "frozen_where reads it, so the next run would lose frozen rows.");
    }
  }
}

// A window load leaves its older rows alone, and must still be able to tell them.
void require_rows_before_window_stay(const LoadDefinition& old, const PlannedLoad& load,
                                     const std::vector<std::string>& added) {
  const auto* by_range = load.as<ByRange>();
  if (by_range == nullptr || !by_range->range.is_window()) return;
  const std::string& column = by_range->range.column;
  if (std::ranges::count(added, column) > 0 && old.options.contains("window_column") &&
      has_rows_where(load.target(), "true")) {
    refuse_unfilled_column(load.target(), column,
                           "They would count as inside the window, so the next run would lose "
                           "those whose source rows have expired.");
  }
  const std::optional<std::string> finder = new_column_that_finds_rows(load, added);
  if (finder &&
      has_rows_where(load.target(), "NOT " + reach_of_reload(load).removable.value_or("true"))) {
    refuse_unfilled_column(load.target(), *finder,
                           "Rows are found by it, so those before the window would be inserted "
                           "a second time.");
  }
}

void warn_of_thawed_rows(Oid target, const std::string& was_frozen, const std::string& is_frozen) {
  if (was_frozen == is_frozen ||
      !has_rows_where(target, "(" + was_frozen + ") AND (" + is_frozen + ") IS NOT TRUE"))
    return;
  pg::warning("some rows of " + describe(target) + " are no longer frozen",
              "To keep them, give frozen_where as it was, before a run commits.",
              "A run makes them equal to the query, and deletes those that it no longer gives.");
}

void mention_unfilled_columns(const PlannedLoad& load, const std::vector<std::string>& added,
                              bool has_frozen_rows) {
  const merge::Mechanics& mechanics = load.mechanics;
  const bool updates =
      mechanics.version_column.empty() && mechanics.on_change == merge::OnChange::kUpdate;
  for (const std::string& name : added) {
    const std::string stays = "new column " + pg::quoted(name) + " stays NULL in the ";
    if (!updates) {
      pg::notice(stays + "stored rows of " + describe(load.target()),
                 "To fill it, reset that option for one run.",
                 mechanics.version_column.empty()
                     ? "Under on_change => 'keep' no row is updated."
                     : "Under version_column only a higher version updates a row.");
    } else if (has_frozen_rows) {
      pg::notice(stays + "frozen rows of " + describe(load.target()),
                 "Fill it with UPDATE, or thaw the rows whose source rows are still there.");
    }
  }
}

void mention_new_key(const LoadDefinition& old, const PlannedLoad& load,
                     const std::vector<std::string>& added, bool has_frozen_rows) {
  const Oid target = load.target();
  if (const auto column = new_column_that_finds_rows(load, added);
      column && load.mechanics.key && has_rows_where(target, "true")) {
    pg::notice(describe(target) + " will write all rows anew, because its key has the new column " +
                   pg::quoted(*column),
               advice_to_rename(target, *column),
               "The new rows lack the values of columns that the query does not fill.");
  }
  const auto key_of = [](const LoadDefinition& definition) {
    const auto* key = pg::find_option<pg::OptionList>(definition.options, "key");
    return key != nullptr ? std::set(key->begin(), key->end()) : std::set<std::string>{};
  };
  if (!has_frozen_rows || !load.mechanics.key || key_of(old) == key_of(load.definition)) return;
  pg::notice("the frozen rows of " + describe(target) + " may not be unique by its new key",
             "They stay as the former query gave them.");
}

}  // namespace

void require_no_stranded_versions(const LoadDefinition& old, const LoadDefinition& next) {
  const std::vector<pg::TableColumn> columns = merge::version_columns(old.options);
  if (columns.empty() || std::ranges::equal(columns, merge::version_columns(next.options), {},
                                            &pg::TableColumn::name, &pg::TableColumn::name)) {
    return;
  }
  const std::string earlier =
      " FROM " + pg::sql_name(old.target) + " WHERE NOT (" +
      merge::resolve_mechanics(old.options, old.target, pg::columns_of(old.view), {})
          .current_rows_predicate() +
      ")";
  const pg::SnapshotScope snapshot;
  if (pg::execute({"SELECT" + earlier + " LIMIT 1"}) == 0) return;
  throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "cannot change how " + describe(old.target) +
                      " keeps history, because it holds earlier versions",
                  "Copy those that you want to keep, and then run: DELETE" + earlier + ";");
}

void review_stored_rows(const LoadDefinition& old,
                        const std::vector<pg::TableColumn>& stored_before,
                        const PlannedLoad& load) {
  std::vector<std::string> added = load.target_names;
  std::erase_if(added, [&](const std::string& name) {
    return std::ranges::count(stored_before, name, &pg::TableColumn::name) > 0;
  });
  const pg::SnapshotScope snapshot;
  const std::string is_frozen = load.frozen ? load.frozen->sql : "false";
  // A condition that no longer resolves is being mended, or else may have frozen any row.
  const std::string was_frozen = sql_is_frozen(old).value_or(load.frozen ? is_frozen : "true");
  if (load.frozen) require_frozen_rows_stay(load, *load.frozen, added, was_frozen);
  require_rows_before_window_stay(old, load, added);
  warn_of_thawed_rows(old.target, was_frozen, is_frozen);
  const bool has_frozen_rows = load.frozen && has_rows_where(old.target, is_frozen);
  mention_unfilled_columns(load, added, has_frozen_rows);
  mention_new_key(old, load, added, has_frozen_rows);
}

void move_open_end(const LoadDefinition& old, const PlannedLoad& load) {
  const merge::Mechanics& mechanics = load.mechanics;
  const auto open_end = [](const LoadDefinition& definition) {
    const auto* given = pg::find_option<std::string>(definition.options, "open_end");
    return given != nullptr ? std::optional(*given) : std::nullopt;
  };
  const std::string& name = mechanics.managed.valid_to;
  if (name.empty() || open_end(old) == open_end(load.definition)) return;
  mechanics.periods.require_before_open_end(GetCurrentTimestamp());
  const std::string column = pg::sql_identifier(name);
  const merge::Periods before = mechanics.periods.with_open_end(open_end(old));
  const std::string after = mechanics.periods.sql_open_end();
  const pg::SnapshotScope snapshot;
  const uint64 rows = pg::execute({"UPDATE " + pg::sql_name(old.target) + " SET " + column + " = " +
                                   after + " WHERE " + before.sql_is_current(column) + " AND " +
                                   column + " IS DISTINCT FROM " + after});
  if (rows == 0) return;
  pg::notice("set " + pg::quoted(name) + " to " + open_end(load.definition).value_or("NULL") +
             " in the current rows of " + describe(old.target));
}

}  // namespace incremental_load::load
