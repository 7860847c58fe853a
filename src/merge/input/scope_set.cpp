#include "merge/input/scope_set.hpp"

#include "merge/input/read_input.hpp"

#include "pg/scopes.hpp"

namespace incremental_load::merge {

std::unique_ptr<pg::RowStore> make_scope_set(Oid target, const Input& rows, std::string name,
                                             const std::string& argument) {
  const std::vector<pg::TableColumn> all = pg::columns_of(target);
  const std::string table = "table " + pg::quoted(pg::display_name(target));
  std::vector<ColumnMatch> matches;
  std::vector<pg::TableColumn> columns;
  for (const pg::TableColumn& given : rows.columns) {
    const pg::TableColumn& column =
        pg::require_column(all, given.name, table + ", but " + argument + " has it");
    const std::string subject = "column " + pg::quoted(column.name) + " of " + argument;
    if (std::ranges::count(columns, column.number, &pg::TableColumn::number) > 0) {
      throw pg::Error(ERRCODE_DUPLICATE_COLUMN, subject + " is given twice", "Give it only once.");
    }
    if (pg::equality_operator(column.type) == InvalidOid) {
      throw pg::Error(
          ERRCODE_UNDEFINED_FUNCTION,
          subject + " has the type " + pg::sql_type(column.type) + ", which has no equality",
          "Leave it out.");
    }
    matches.push_back(
        {static_cast<int>(columns.size()), column, !fits_without_cast(given, column)});
    columns.push_back(column);
  }
  if (columns.empty()) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, argument + " has no columns",
                    "Give it some of the columns of " + table + ".");
  }
  auto set = std::make_unique<pg::RowStore>(std::move(name), columns);
  MemoryContext callers_memory = CurrentMemoryContext;
  const pg::MemoryScope memory;
  const Request request = {.target = target,
                           .mechanics = {},
                           .staging = rows,
                           .bad_row_hint = "Correct the value in " + argument + "."};
  const Layout layout(matches, request.mechanics, rows.columns.size());
  Rejects rejects(request, layout);
  pg::RowStore cast("given", columns);
  read_input(request, layout, callers_memory, rejects,
             [&](const Datum* values, const bool* nulls, bool, const TupleTableSlot*) {
               cast.add(values, nulls);
             });
  pg::execute({"SELECT DISTINCT * FROM given", {&cast}},
              [&](TupleTableSlot* row) { set->add(row); });
  return set;
}

Input read_relation(Oid relation) {
  std::vector<pg::TableColumn> columns = pg::columns_of(relation);
  // From its first page, like the target, so that unchanged rows meet their twins.
  const std::shared_ptr<pg::Statement> statement = std::make_shared<pg::Statement>(
      pg::Sql{.text = "SELECT * FROM " + pg::sql_name(relation), .scans_from_first_page = true});
  return {.columns = std::move(columns),
          .produce = [statement](const pg::RowConsumer& consume) { statement->run(consume); },
          .estimated_rows = statement->estimated_rows()};
}

}  // namespace incremental_load::merge
