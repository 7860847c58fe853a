// Reads the rows of a table that match a set, by index where there is one.
#pragma once

#include "merge/target.hpp"
#include "pg/statement/statement.hpp"

namespace incremental_load::merge {

struct RowSelection {
  // Both are SQL over the table, which is called t. The filter may be empty.
  std::string select_list;
  std::string filter = {};
  std::vector<pg::BoundValue> parameters = {};
};

std::unique_ptr<pg::Statement> select_all(const Target& table, const RowSelection& lookup);

// The set has some of the table's columns, by name, and NULL matches NULL. A row comes once for
// each row of the set that it matches.
void read_matching(const Target& table, const pg::RowStore& set, const RowSelection& lookup,
                   const pg::RowConsumer& consume);

// For a statement that only moves rows.
std::unique_ptr<pg::Statement> plan(pg::Sql sql, pg::Access access);

// `left = right` by the equality of the type, under any search_path.
std::string sql_equals(const std::string& left, const std::string& right, Oid type);
// True for NULL itself, and not for a row value whose fields are all NULL.
std::string sql_is_null(const std::string& value, Oid type);

// How many of the index's first keys are among the columns, in their usual equality. 0 unless it is
// a valid B-tree of all rows.
size_t leading_columns(Relation index, const std::vector<pg::TableColumn>& columns);
// Whether an index finds the rows that have given values in these columns, and few others.
bool has_index_on(const Target& table, const std::vector<pg::TableColumn>& columns);
// Whether no two rows can have the same values there, NULLs included.
bool has_unique_index_on(const Target& table, const std::vector<pg::TableColumn>& columns);

}  // namespace incremental_load::merge
