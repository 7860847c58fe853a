// Rights on relations.
#pragma once

#include "pg/error.hpp"

extern "C" {
#include <nodes/parsenodes.h>
}

namespace incremental_load::pg {

bool has_right(Oid relation, Oid role, AclMode right);
// Through a grant on the table or on its columns. Column 0 is the whole row; no column means any.
bool may_select(Oid relation, Oid role, const std::set<AttrNumber>& columns = {0});
// The current role owns the relation, or is a member of pg_monitor.
bool may_monitor(Oid relation);
bool is_monitor();

// The hint for a missing right, such as "SELECT".
std::string grant_hint(const std::string& right, Oid relation, Oid role);

// Leaves a new relation to its owner alone, whatever the default privileges have granted.
void revoke_all(Oid relation);

}  // namespace incremental_load::pg
