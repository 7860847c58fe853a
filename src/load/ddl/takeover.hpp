// Refuses commands of Citus that put a new table in the place of one that is in use.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::load {

// Citus would go on to drop every view above the table, which would end loads and bookmarks, and
// the table's own load would follow the rename into the shard.
void refuse_to_become_shard(Oid table, std::string_view new_name);

// For a DROP with CASCADE. Citus would make our views and anchors again, as mere copies.
void refuse_to_be_remade(Oid table);

}  // namespace incremental_load::load
