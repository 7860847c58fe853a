#include "load/fresh/guard.hpp"

#include <csignal>

#include "pg/locks.hpp"

extern "C" {
#include <catalog/pg_database.h>
#include <catalog/pg_extension.h>
#include <commands/extension.h>
#include <storage/ipc.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

constexpr pg::WorkerKind kGuard = {"incremental_load_guard_main", "incremental_load guard", false};
// It stays for a while, or it would have to be started for each run.
constexpr int64 kGuardLinger = 10 * USECS_PER_SEC;
constexpr int kGatePatienceMs = 20;

// Server code.
void resign_as_guard(int /*code*/, Datum office) {
  int own = MyProcPid;
  reinterpret_cast<PostOffice*>(DatumGetPointer(office))->guard_pid.compare_exchange_strong(own, 0);
}

// Returns whether any worker has been busy of late.
bool look_after_workers() {
  bool is_needed = false;
  for (Mailbox& mailbox : post_office().mailboxes) {
    const int pid = mailbox.worker_pid();
    if (pid == 0 || mailbox.busy_until < GetCurrentTimestamp() - kGuardLinger) continue;
    is_needed = true;
    if (is_database_wanted(mailbox.database())) kill(pid, SIGTERM);
  }
  return is_needed;
}

pg::Lock gate(LOCKMODE mode) {
  pg::Lock lock{{}, mode};
  // Not the extension's own lock, which the server takes for itself.
  SET_LOCKTAG_OBJECT(lock.tag, MyDatabaseId, ExtensionRelationId,
                     pg::call(get_extension_oid, pg::kExtensionName, true), 1);
  return lock;
}

}  // namespace

bool is_database_wanted(Oid database) {
  return pg::call([database] {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
    if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL) return true;
    LockRelease(&tag, RowExclusiveLock, true);
    return false;
  });
}

void ask_for_guard() {
  static TimestampTz next_try = 0;
  const TimestampTz now = GetCurrentTimestamp();
  if (post_office().guard_pid != 0 || now < next_try) return;
  next_try = now + USECS_PER_SEC;
  pg::start_worker(kGuard, 0);
}

void serve_as_guard() {
  pg::accept_signals();
  PostOffice& office = post_office();
  pg::call(on_shmem_exit, resign_as_guard, PointerGetDatum(&office));
  // A worker that became busy just as we resigned has not asked for another.
  for (int nobody = 0;
       look_after_workers() && office.guard_pid.compare_exchange_strong(nobody, MyProcPid);) {
    while (look_after_workers()) {
      pg::sleep_for(kGuardIntervalMs);
      pg::check_for_interrupts();
    }
    office.guard_pid = 0;
  }
}

bool pass_gate() { return gate(AccessShareLock).take_if_free(); }

void close_gate() {
  while (!gate(AccessExclusiveLock).take_within(kGatePatienceMs)) {
    const Mailbox* mailbox = mailbox_with_worker(MyDatabaseId);
    const int pid = mailbox != nullptr ? mailbox->worker_pid() : 0;
    if (pid == 0) return gate(AccessExclusiveLock).take();
    kill(pid, SIGINT);
  }
}

}  // namespace incremental_load::load
