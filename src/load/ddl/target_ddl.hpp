// Keeps a load in step when its target is altered. Each is called just before the change, by a role
// that owns the target, and is undone with it if it fails.
#pragma once

#include "load/catalog/definition.hpp"

namespace incremental_load::load {

void follow_column_rename(LoadDefinition load, const std::string& from, const std::string& to);
void follow_rename(const LoadDefinition& load, const std::string& name);
void follow_move(const LoadDefinition& load, const std::string& schema);
void follow_owner(const LoadDefinition& load, Oid owner);

// These two are called just after it.
void finish_column_rename(LoadDefinition load, const std::string& from, const std::string& to);
void follow_type_change(const LoadDefinition& load, const std::string& column);

}  // namespace incremental_load::load
