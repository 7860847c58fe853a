// The background worker that keeps a database's loads within their target_lag.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::load {

// It ends when no load needs it.
void serve_database(Oid database);

// With shared_preload_libraries, a launcher starts the workers as soon as the server takes writes.
// Server code, for the postmaster.
void register_launcher();
void launch_workers();

// For each call of a routine: starts the worker if one is needed and missing, or else warns.
void revive_worker();
// None if no load needs one, or while it starts; 0 if no slot is free.
std::optional<int> worker_pid();

}  // namespace incremental_load::load
