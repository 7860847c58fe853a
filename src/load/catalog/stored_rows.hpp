// What a change of a load's definition means for the rows that its target holds.
#pragma once

#include "load/prepare/planned_load.hpp"

namespace incremental_load::load {

// Told apart in any other way, earlier versions are duplicates, which the next run would delete.
void require_no_stranded_versions(const LoadDefinition& old, const LoadDefinition& next);

// Refuses a change that would lose or double the rows that runs leave alone, and tells of those
// that thaw, are replaced, or keep a NULL in a new column. `stored_before` are the columns that the
// target had.
void review_stored_rows(const LoadDefinition& old,
                        const std::vector<pg::TableColumn>& stored_before, const PlannedLoad& load);

// Under another open_end, the rows that are current would be taken for closed.
void move_open_end(const LoadDefinition& old, const PlannedLoad& load);

}  // namespace incremental_load::load
