// Keeps the workers out of the way of commands that need their database, or the extension.
//
// DROP DATABASE and its like lock the database, and then wait five seconds for its sessions to end.
// A worker that sleeps looks for that lock itself. While any works, one process, the guard, looks
// for all of them.
#pragma once

#include "load/fresh/mailbox.hpp"

namespace incremental_load::load {

inline constexpr int64 kGuardIntervalMs = 1000;

// Takes no transaction.
bool is_database_wanted(Oid database);

// For a worker: starts the guard if there is none.
void ask_for_guard();
void serve_as_guard();

// A worker passes the gate in each transaction. False if the extension is being changed.
bool pass_gate();
// Until the transaction ends. It cancels the worker's run.
void close_gate();

}  // namespace incremental_load::load
