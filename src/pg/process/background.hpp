// Background workers that are started on demand, and the transactions that they run.
#pragma once

#include "pg/error.hpp"

extern "C" {
#include <postmaster/bgworker.h>
}

namespace incremental_load::pg {

struct WorkerKind {
  // The C symbol at which it starts.
  const char* entry;
  // Its backend_type in pg_stat_activity.
  const char* name;
  bool connects = true;
  // A second after it has ended with anything but success, and after a crash of the server.
  bool restarts = false;
};

BackgroundWorker describe_worker(const WorkerKind& kind, Datum argument) noexcept;
// False if no slot is free. With a handle, the caller's latch is set when it starts and ends.
bool start_worker(const WorkerKind& kind, Datum argument,
                  BackgroundWorkerHandle** handle = nullptr) noexcept;

// For the worker itself. Afterwards it is cancelled and terminated as a backend is.
void accept_signals();
// Until the latch is set, at most. Whoever sets it later ends the next sleep.
void sleep_for(int64 milliseconds);

// Opens a transaction for the body, which may commit as a procedure does.
void with_own_transactions(const std::function<void()>& body);

// These two are for a procedure that may commit.

// At a stricter level than READ COMMITTED a run's snapshot would be older than its locks, and
// overlapping calls would fail each other.
void start_next_transaction();
// Either way a new transaction is open afterwards, or the old one has nothing of the body's.
std::optional<Error> try_and_commit(const std::function<void()>& body);

}  // namespace incremental_load::pg
