// What the extension does around ALTER TABLE, other than for renames.
#pragma once

#include "load/ddl/relations.hpp"

namespace incremental_load::load {

void before_alter(const AlterTableStmt& statement);
void after_alter(const AlterTableStmt& statement);

// The server would refuse as well, but speak of a view that the user has never heard of.
void refuse_to_drop_if_read(const std::string& subject, Oid relation, AttrNumber column = 0);

}  // namespace incremental_load::load
