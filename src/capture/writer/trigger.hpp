// What happens when a tracked table is written.
#pragma once

#include "capture/log/channel.hpp"
#include "pg/error.hpp"

extern "C" {
#include <commands/trigger.h>
}

namespace incremental_load::capture {

void on_row_written(const TriggerData& trigger, ChannelKind kind);

// The triggers that notice writes to a target or a stage, which its load's own statements skip.
std::set<Oid> watching_triggers(Oid target);
// For the end of a run's writes: a foreign key or a trigger may have changed the target in turn.
void warn_of_outside_writes(Oid target);

// Logs all rows of a table that nobody else can write, and returns how many there are.
int64 log_rows_as_removed(Oid table, Channel channel, Oid stay);
// For the BEFORE trigger that has done so: a later one could still write rows that TRUNCATE takes.
void distrust_writes_until_truncated(Relation table);

}  // namespace incremental_load::capture
