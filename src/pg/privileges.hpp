// Rights on the tables and views that the extension makes.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::pg {

// Leaves a new relation to its owner alone, whatever the default privileges have granted.
void revoke_all(Oid relation);

}  // namespace incremental_load::pg
