// How a load holds on to what its query names.
//
// Bound by table, the query is a view, which follows renames and stands in the way of DDL. Bound by
// name, it is text that is resolved anew, and the view has only its columns.
#pragma once

#include "load/catalog/definition.hpp"
#include "load/catalog/user_query.hpp"

namespace incremental_load::load {

enum class Binding { kTable, kName };

// An error for any other value of the option.
Binding binding_of(const pg::Options& options);

// Gives the definition a new view for the query, and notes what that names. The caller is trusted
// to have meant what the text resolves to.
void bind_query(LoadDefinition& definition, Query* query, const std::string& text,
                const std::string& target_name, Oid owner);
// The same for a query that is to be kept as it is, with its view.
void note_names(LoadDefinition& definition, Query* query, const std::string& text);

// These are for the load's owner, under its settings.

// Analysed, and locked. An error if the load is broken.
Query* query_of(const LoadDefinition& definition);
// With the views under it written out.
Query* expanded_query_of(const LoadDefinition& definition);
// As it was written, or else as the server prints it.
std::string text_of_query(const LoadDefinition& definition);
bool has_same_query(const LoadDefinition& definition, Query* query);
// Whether a run would fail because the names do not resolve, or no longer give every column.
bool is_broken(const LoadDefinition& definition);

// For a query that is text: adds the columns that it has gained to the target, and widens others.
// Returns the definition as it is then stored.
LoadDefinition follow_names(const LoadDefinition& definition);

// Lets SQL read the query through the view, for the time of the body.
void with_query_in_view(const LoadDefinition& definition, const std::function<void()>& body);

// Turns a view's query into text and back, so that a column that it reads can change its type.
void release_sources(LoadDefinition definition);
void bind_again(const LoadDefinition& definition);

// What has the names of the relations that the query named, or else that its functions read. Takes
// no lock.
std::set<Oid> relations_by_name(const LoadDefinition& definition, bool in_functions);
// Of a load that is bound by table. `read` are all the relations that it reads.
void warn_of_swapped_sources(const LoadDefinition& definition, const std::set<Oid>& read);

}  // namespace incremental_load::load
