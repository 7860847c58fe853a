// Keeps a target's columns fit for a query that has changed.
#pragma once

#include "load/catalog/definition.hpp"
#include "pg/catalog/relation.hpp"

namespace incremental_load::load {

// For a new load: whether the columns that it fills are its own.
void note_made_columns(LoadDefinition& definition, bool are_made);

// Adds the columns that the view of `next` has gained, and widens those that the load made. For any
// other that could now be too narrow, the error gives the command. As the target's owner.
void fit_target_to_query(const LoadDefinition& old, LoadDefinition& next);

// Whether no value of `given` is refused or rounded.
bool has_room_for(const pg::TableColumn& stored, const pg::TableColumn& given);

}  // namespace incremental_load::load
