// The objects that a query names, and whether their owners can be trusted.
//
// Whoever can create a table, a function or a type of the right name could otherwise have a load
// that is bound by name read his rows, or run his code with its owner's rights.
#pragma once

#include "load/catalog/definition.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace incremental_load::load {

// Not those under a view.
std::set<Oid> named_relations(Query* query);

// The kind, the unqualified name and the owner of each, as the keys of a map.
pg::OptionMap named_owners(Query* query);

// Each object must have the owner that its name had, or one who can act as the current role anyway.
void require_known_owners(Query* query, const pg::OptionMap& known);
void require_known_owner(Oid catalog, Oid id, const pg::OptionMap& known);

}  // namespace incremental_load::load
