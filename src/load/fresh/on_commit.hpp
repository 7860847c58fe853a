// What a transaction that wrote sources does as it commits: it runs the loads with on_commit, and
// then tells the worker.
//
// Writers take turns by the lock of each load, which they hold until their commit shows. So each
// run sees all earlier writers. They take those locks upstream first, and after all other locks.
#pragma once

#include "load/prepare/planned_load.hpp"

namespace incremental_load::load {

void install_commit_handler() noexcept;

// For its owner, before a load is locked to be changed or dropped. A writer that holds a source and
// then waits for the load would otherwise end in a deadlock.
void lock_out_committing_writers(Oid target);
// Likewise before an on_commit load is locked for its first run after a restore, in which its
// tracking begins. Does nothing for any other load.
void lock_out_writers_to_track(Oid target);
// For a definition that a user has given. From this commit on, no writer passes an on_commit load
// by.
void begin_freshness(const LoadDefinition& definition);

// For each run. A load that has come to miss writes must fail, or it would fall behind in silence.
void require_writers_can_run(const PlannedLoad& load);

// Until the transaction ends.
void check_constraints_at_once();

}  // namespace incremental_load::load
