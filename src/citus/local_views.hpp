// Citus copies the views on a table to all nodes when it distributes that table, with the caller's
// rights, which do not reach into our schema. It spares those that also depend on a local table.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::citus {

// Has the view depend on an empty table in the extension's schema. Does nothing without Citus.
void keep_local(Oid view);
// For when the last such view has gone.
void drop_table_of_local_views();

}  // namespace incremental_load::citus
