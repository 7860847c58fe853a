#include "pg/process/background.hpp"

#include "pg/scopes.hpp"

extern "C" {
#include <access/xact.h>
#include <executor/spi.h>
#include <pgstat.h>
#include <postmaster/interrupt.h>
#include <storage/latch.h>
#include <tcop/tcopprot.h>
#include <utils/guc.h>
}

namespace incremental_load::pg {

BackgroundWorker describe_worker(const WorkerKind& kind, Datum argument) noexcept {
  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS;
  if (kind.connects) worker.bgw_flags |= BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = kind.restarts ? 1 : BGW_NEVER_RESTART;
  strlcpy(worker.bgw_library_name, kExtensionName, sizeof(worker.bgw_library_name));
  strlcpy(worker.bgw_function_name, kind.entry, sizeof(worker.bgw_function_name));
  strlcpy(worker.bgw_name, kind.name, sizeof(worker.bgw_name));
  strlcpy(worker.bgw_type, kind.name, sizeof(worker.bgw_type));
  worker.bgw_main_arg = argument;
  return worker;
}

bool start_worker(const WorkerKind& kind, Datum argument,
                  BackgroundWorkerHandle** handle) noexcept {
  BackgroundWorker worker = describe_worker(kind, argument);
  if (handle != nullptr) worker.bgw_notify_pid = MyProcPid;
  return RegisterDynamicBackgroundWorker(&worker, handle);
}

void accept_signals() {
  call([] {
    pqsignal(SIGTERM, die);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    BackgroundWorkerUnblockSignals();
  });
}

void sleep_for(int64 milliseconds) {
  call([milliseconds] {
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
              std::clamp<int64>(milliseconds, 0, INT_MAX), PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
  });
}

void with_own_transactions(const std::function<void()>& body) {
  call([] {
    if (ConfigReloadPending != 0) {
      ConfigReloadPending = 0;
      ProcessConfigFile(PGC_SIGHUP);
    }
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    XactIsoLevel = XACT_READ_COMMITTED;
    SPI_connect_ext(SPI_OPT_NONATOMIC);
  });
  body();
  call([] {
    SPI_finish();
    CommitTransactionCommand();
    pgstat_report_stat(false);
  });
}

void start_next_transaction() {
  call([] {
    SPI_commit();
    XactIsoLevel = XACT_READ_COMMITTED;
  });
}

std::optional<Error> try_and_commit(const std::function<void()>& body) {
  try {
    std::optional<Error> error = try_subtransaction([&] {
      const SnapshotScope snapshot;
      body();
    });
    if (!error) start_next_transaction();
    return error;
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace incremental_load::pg
