#include "merge/options/layout.hpp"

#include "pg/catalog/similar_names.hpp"
#include "pg/statement/row_store.hpp"

namespace incremental_load::merge {
namespace {

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

Use use_of(const std::string& name, const Mechanics& mechanics) {
  if (!mechanics.key || contains(*mechanics.key, name)) return Use::kKey;
  if (contains(mechanics.ignore_columns, name)) return Use::kIgnored;
  if (contains(mechanics.keep_columns, name)) return Use::kKept;
  return Use::kCompared;
}

LoadedColumn describe(const ColumnMatch& match, Use use) {
  LoadedColumn column{match, use, 0, false};
  pg::call(get_typlenbyval, match.target.type, &column.length, &column.by_value);
  return column;
}

// At least one staging column fits.
const pg::TableColumn& best_source(const std::vector<pg::TableColumn>& staging,
                                   const pg::TableColumn& target) {
  const std::vector<const pg::TableColumn*> fitting = pg::fitting_columns(staging, target.name);
  if (fitting.size() == 1) return *fitting.front();
  throw pg::Error(ERRCODE_AMBIGUOUS_COLUMN,
                  "several columns of the input fit column " + pg::quoted(target.name),
                  "Rename the right one to " + pg::quoted(target.name) + ".",
                  pg::describe_fits(fitting, target.name));
}

}  // namespace

bool fits_without_cast(const pg::TableColumn& given, const pg::TableColumn& target) {
  return target.type == given.type && (target.typmod < 0 || target.typmod == given.typmod);
}

std::vector<ColumnMatch> match_columns(Oid target, const std::vector<pg::TableColumn>& staging,
                                       const ManagedColumns& managed) {
  const pg::OpenRelation table(target, AccessShareLock);
  const std::vector<pg::TableColumn> columns = pg::columns_of(table.descriptor());
  std::vector<ColumnMatch> matches;
  for (const pg::TableColumn& given : staging) {
    const pg::TableColumn* column = pg::find_column(columns, given.name);
    if (column == nullptr || managed.contains(column->name)) continue;
    const FormData_pg_attribute* attribute = TupleDescAttr(table.descriptor(), column->number - 1);
    if (attribute->attgenerated != '\0') continue;
    if (column->name != given.name && &best_source(staging, *column) != &given) continue;
    matches.push_back({static_cast<int>(&given - staging.data()), *column,
                       !fits_without_cast(given, *column),
                       attribute->attidentity == ATTRIBUTE_IDENTITY_ALWAYS});
  }
  return matches;
}

Layout::Layout(const std::vector<ColumnMatch>& matches, const Mechanics& mechanics,
               size_t staging_width)
    : is_bag(!mechanics.key) {
  for (const ColumnMatch& match : matches) {
    if (match.target.name == mechanics.version_column) version = static_cast<int>(columns.size());
    from_staging.push_back(static_cast<int>(columns.size()));
    columns.push_back(describe(match, use_of(match.target.name, mechanics)));
    needs_casts |= match.needs_cast;
  }
  if (is_bag) key = from_staging;
  for (const std::string& name : mechanics.key.value_or(std::vector<std::string>{})) {
    const auto found = std::ranges::find(
        columns, name, [](const LoadedColumn& column) { return column.target.name; });
    if (found == columns.end()) {
      throw pg::Error(ERRCODE_UNDEFINED_COLUMN,
                      "key column " + pg::quoted(name) + " is not among the loaded columns");
    }
    key.push_back(static_cast<int>(found - columns.begin()));
  }
  if (!mechanics.managed.hash.empty()) {
    hash = static_cast<int>(columns.size());
    const std::vector<pg::TableColumn> all = pg::columns_of(mechanics.target);
    const pg::TableColumn& column = pg::require_column(all, mechanics.managed.hash, "the target");
    columns.push_back(describe({kNoColumn, column, false}, Use::kHash));
  }
  for (const LoadedColumn& column : columns) row_columns.push_back(column.target);
  if (mechanics.on_bad_row == OnBadRow::kReject &&
      (needs_casts || from_staging.size() < staging_width)) {
    original = static_cast<int>(columns.size());
    row_columns.push_back({"original", BYTEAOID});
  }
  descriptor = pg::make_descriptor(row_columns);
}

std::vector<pg::TableColumn> Layout::target_columns(const std::vector<int>& positions) const {
  std::vector<pg::TableColumn> result;
  for (const int position : positions) result.push_back(columns[position].target);
  return result;
}

bool Layout::is_whole_row_of(TupleDesc table) const {
  const auto number_of = [](const LoadedColumn& column) { return column.target.number; };
  return original == kNoColumn && width() == table->natts &&
         std::ranges::is_sorted(columns, {}, number_of);
}

bool Layout::same_value(int column, const RowValues& left, const RowValues& right) const {
  if (left.is_null(column) || right.is_null(column)) {
    return left.is_null(column) == right.is_null(column);
  }
  return identical(left[column], right[column], columns[column].length, columns[column].by_value);
}

}  // namespace incremental_load::merge
