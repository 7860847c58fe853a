// SQL that a user gives as text. Its names are resolved for the caller.
#pragma once

#include "merge/merge.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace incremental_load::load {

// An error, which blames `argument`, for anything but one plain SELECT.
Query* analyse_select(const std::string& text, const std::string& argument);

// The same for a query that is to be kept. Warns of a literal such as 'today', which stays as it
// is.
Query* analyse_load_query(const std::string& text);

// For text that is read again later, in which such a literal would move by fits and starts.
void refuse_clock_literals(Query* query, const std::string& text, const std::string& subject);

// The query's columns. Refuses a list that no table could have.
std::vector<pg::TableColumn> storable_columns(const Query& query);

bool have_same_columns(Oid view, const Query& query);

// Its rows, as the caller sees them when they are produced.
merge::Input read_select(const std::string& text, const std::string& argument);

// Keeps the query as a view in the extension's schema, named after the target and owned by `owner`.
Oid create_query_view(Query* query, const std::string& target_name, Oid owner);

// In place of its query, which has the same columns.
void store_in_view(Oid view, Query* query);
// It depends on nothing but the columns' types, and fails if it is run.
Query* query_without_rows(const std::vector<pg::TableColumn>& columns);
inline void keep_only_columns(Oid view) {
  store_in_view(view, query_without_rows(pg::columns_of(view)));
}
// For a target that gets this name.
void rename_query_view(Oid view, const std::string& target_name);

// Drops the old view, and gives the new one its name.
void replace_query_view(Oid old_view, Oid new_view);

// For a view or a stage of ours.
void give_to(Oid relation, Oid owner);

}  // namespace incremental_load::load
