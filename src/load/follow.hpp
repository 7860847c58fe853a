// Keeps a load in step when its target is altered. Each is called just before the change, by a role
// that owns the target, and is undone with it if it fails.
#pragma once

#include "load/definition.hpp"

namespace incremental_load::load {

void follow_column_rename(Definition load, const std::string& from, const std::string& to);
void follow_rename(const Definition& load, const std::string& name);
void follow_move(const Definition& load, const std::string& schema);
void follow_owner(const Definition& load, Oid owner);

}  // namespace incremental_load::load
