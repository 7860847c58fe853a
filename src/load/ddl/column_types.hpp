// Lets ALTER COLUMN TYPE through, which the server refuses under a view, and has it widen the
// targets downstream.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::load {

// The caller owns the table. The same command drops `dropped`, and the loads that read those.
void before_type_change(Oid table, const std::string& column,
                        const std::vector<std::string>& dropped);
// Once for the command, with all the columns that it has changed.
void after_type_change(Oid table, const std::vector<std::string>& columns);

}  // namespace incremental_load::load
