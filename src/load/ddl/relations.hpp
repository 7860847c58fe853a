// What the handlers of users' commands look up about the relations that those name.
#pragma once

#include "load/catalog/definition.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace incremental_load::load {

// InvalidOid if there is none.
Oid named_relation(const RangeVar* name);
// InvalidOid if the server is about to refuse the command, or to skip it.
Oid own_relation(const RangeVar* name);

// Takes the lock that the command will take, but only on a target.
std::optional<LoadDefinition> locked_load(Oid relation);

// The views whose queries name the relation, or else that column of it.
std::vector<Oid> views_on(Oid relation, AttrNumber column = 0);
// The loads among them.
std::vector<LoadDefinition> loads_on(Oid relation, AttrNumber column = 0);

}  // namespace incremental_load::load
