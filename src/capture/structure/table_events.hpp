// Logs what TRUNCATE and DDL do to tracked tables. An event that is missed here shows in the facts,
// as a change that nothing explains, and costs a recomputation.
#pragma once

#include "pg/catalog/relation.hpp"

namespace incremental_load::capture {

// The tables may be untracked, and partitioned. The caller has checked its right to the command.

// Just after the table has become a partition.
void note_arrival(Oid table);
// Just before the partitions are dropped or detached. Takes the locks that the command will.
void note_departures(const std::vector<Oid>& tables);
// Before DETACH CONCURRENTLY or FINALIZE, and after. Writers go on in between.
void note_detach_begins(Oid table);
void note_detach_ends();
// Before TRUNCATE, for a table with rows of its own.
void note_truncation(Oid table);
// Before a command that may give the column other values, or any if it is null, in new storage.
void note_rewrite(Oid table, const char* column);

}  // namespace incremental_load::capture
