#include "load/fresh/worker.hpp"

#include "load/fresh/agenda.hpp"
#include "load/fresh/guard.hpp"
#include "load/fresh/on_commit.hpp"
#include "load/fresh/options.hpp"
#include "load/schedule/step.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/statement/statement.hpp"

extern "C" {
#include <access/genam.h>
#include <access/table.h>
#include <access/xact.h>
#include <access/xlog.h>
#include <catalog/pg_database.h>
#include <pgstat.h>
#include <storage/ipc.h>
#include <storage/proc.h>
#include <storage/sinval.h>
#include <utils/guc.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

constexpr pg::WorkerKind kLauncher = {"incremental_load_launcher_main",
                                      "incremental_load launcher"};
constexpr int64 kLongestPauseAfterError = 30 * USECS_PER_SEC;
constexpr int64 kLongestPauseAfterLock = 2 * USECS_PER_SEC;
constexpr int kFirstLockTimeoutMs = 20;
// A load that waits for a lock shows as failed only from this try on.
constexpr int kQuietLockFailures = 6;

class Worker {
 public:
  explicit Worker(Mailbox& mailbox) : mailbox_(mailbox) {}

  // False if the worker is no longer needed.
  bool take_turn() {
    const TimestampTz now = GetCurrentTimestamp();
    listen(now);
    const Agenda::Item* next = agenda_.next(now);
    const TimestampTz due =
        std::min({next != nullptr ? Agenda::due_at(*next) : DT_NOEND, rebuild_at_, poll_at_});
    if (due == DT_NOEND) return !mailbox_.try_to_release();
    if (due > now) {
      rest((due - now + 999) / 1000);
      return true;
    }
    mailbox_.busy_until = DT_NOEND;
    pg::with_own_transactions([&] {
      if (rebuild_at_ <= now) return rebuild(now);
      if (poll_at_ <= now) return poll_prepared(now);
      ask_for_guard();
      run(*agenda_.next(now));
    });
    pg::call(pgstat_report_activity, STATE_IDLE, nullptr);
    mailbox_.busy_until = GetCurrentTimestamp();
    return true;
  }

 private:
  void listen(TimestampTz now) {
    const News news = mailbox_.take();
    agenda_.hear(news, std::exchange(last_heard_, now));
    if ((news.requests & News::kReconsider) != 0) {
      rebuild_at_ = now;
      rebuilds_twice_ = true;
    }
    if ((news.requests & News::kPrepared) != 0) poll_at_ = std::min(poll_at_, now);
  }

  void rest(int64 milliseconds) {
    if (!mailbox_.watch(agenda_.watched())) return;
    pg::sleep_for(std::min(milliseconds, kGuardIntervalMs));
    last_heard_ = GetCurrentTimestamp();
    // There is nothing to cancel.
    QueryCancelPending = 0;
    pg::check_for_interrupts();
    pg::call([] {
      if (catchupInterruptPending != 0) ProcessCatchupInterrupt();
      pgstat_report_stat(false);
    });
    // The server starts it again, if the database is still there then.
    if (is_database_wanted(MyDatabaseId))
      throw pg::Error(ERRCODE_ADMIN_SHUTDOWN,
                      "the worker ends, since a command needs its database");
  }

  void rebuild(TimestampTz now) {
    // A writer that was committing meanwhile did not know yet that it had to tell us.
    rebuild_at_ = std::exchange(rebuilds_twice_, false) ? now + USECS_PER_SEC : DT_NOEND;
    const std::optional<pg::Error> error = pg::try_and_commit([&] {
      if (!pass_gate()) throw pg::Error(ERRCODE_LOCK_NOT_AVAILABLE, "the extension is changing");
      std::vector<LoadDefinition> lagged;
      for (const Oid target : pg::version_matches() ? fresh_loads().lagged : std::set<Oid>{}) {
        const std::optional<LoadDefinition> load = find_definition(target);
        if (load && load->options.contains(kTargetLag)) lagged.push_back(*load);
      }
      agenda_.rebuild(lagged);
    });
    if (error) {
      if (!error->is_operational()) pg::warning("could not list the loads: " + error->message());
      rebuild_at_ = now + USECS_PER_SEC;
    }
    if (agenda_.is_empty() && !error) rebuild_at_ = DT_NOEND;
    poll_at_ = now;
  }

  // Once more after the last of them has ended.
  void poll_prepared(TimestampTz now) {
    poll_at_ = DT_NOEND;
    if (agenda_.is_empty()) return;
    const pg::SnapshotScope snapshot;
    if (pg::execute({"SELECT FROM pg_prepared_xacts WHERE database = current_database()"}) > 0)
      poll_at_ = now + agenda_.shortest_lag() / 2;
    agenda_.doubt_all(now);
  }

  Step step_for(Agenda::Item& item) {
    const auto admits = [this](const LoadDefinition& load) {
      if (!pass_gate() || !pg::version_matches()) {
        rebuild_at_ = std::min(rebuild_at_, GetCurrentTimestamp() + USECS_PER_SEC);
        return false;
      }
      name_ = describe(load.target);
      pg::call(pgstat_report_activity, STATE_RUNNING, name_.c_str());
      // They would be checked with our rights at the commit.
      check_constraints_at_once();
      return !load.paused && !awaits_first_load(load.target);
    };
    const auto observe = [&item](Run& run) {
      item.is_polled = run.load().changes_by_itself();
      item.sources.add(item.target);
      for (const auto& [channel, columns] : run.load().sources.interests)
        item.sources.add(channel.table);
    };
    return {
        item.target, {.notes_idle_time = item.is_awaited || item.failures > 0}, admits, observe};
  }

  void run(Agenda::Item& item) {
    // Shorter than the time after which another session would look for a deadlock with us.
    const int patience = std::min(kFirstLockTimeoutMs << std::min(item.failures, 10),
                                  std::max(DeadlockTimeout / 2, 1));
    pg::call(SetConfigOption, "lock_timeout", std::to_string(patience).c_str(), PGC_SUSET,
             PGC_S_OVERRIDE);
    const Step step = step_for(item);
    const TimestampTz behind_since = item.behind_since;
    Agenda::note_start(item, GetCurrentTimestamp());
    const std::optional<pg::Error> error = try_step(step);
    item.last_duration = GetCurrentTimestamp() - item.last_start;
    if (error) return back_off(item, *error);
    item.failures = 0;
    listen(GetCurrentTimestamp());
    agenda_.pass_on(item, behind_since);
  }

  void back_off(Agenda::Item& item, const pg::Error& error) const {
    const bool met_lock = error.sqlstate() == ERRCODE_LOCK_NOT_AVAILABLE;
    Agenda::note_failure(item, met_lock ? kLongestPauseAfterLock : kLongestPauseAfterError);
    if (met_lock && item.failures != kQuietLockFailures) return;
    pg::warning(name_ + " failed: " + error.message(), "See last_error in incremental_load.loads.");
    record_failure(item.target, error, item.last_start);
  }

  Mailbox& mailbox_;
  Agenda agenda_;
  // Of the load at hand.
  std::string name_;
  TimestampTz last_heard_ = GetCurrentTimestamp();
  TimestampTz rebuild_at_ = DT_NOBEGIN;
  bool rebuilds_twice_ = true;
  TimestampTz poll_at_ = DT_NOEND;
};

// Server code.
void release_mailbox(int /*code*/, Datum mailbox) {
  reinterpret_cast<Mailbox*>(DatumGetPointer(mailbox))->release();
}

void connect_to(Oid database) {
  pg::call([database] {
    BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
    SetConfigOption("search_path", "pg_catalog, pg_temp", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("default_transaction_read_only", "off", PGC_SUSET, PGC_S_OVERRIDE);
    StartTransactionCommand();
    // The database's owner may then end it, as DROP DATABASE ... WITH (FORCE) must.
    HeapTuple row = SearchSysCacheCopy1(DATABASEOID, ObjectIdGetDatum(database));
    MyProc->roleId = reinterpret_cast<Form_pg_database>(GETSTRUCT(row))->datdba;
    CommitTransactionCommand();
  });
}

}  // namespace

void serve_database(Oid database) {
  pg::accept_signals();
  Mailbox* mailbox = mailbox_of(database);
  if (mailbox == nullptr) return;
  pg::call(on_shmem_exit, release_mailbox, PointerGetDatum(mailbox));
  if (!mailbox->claim()) return;
  connect_to(database);
  mailbox->note_connected();
  for (Worker worker(*mailbox); worker.take_turn();) pg::check_for_interrupts();
}

void register_launcher() {
  BackgroundWorker launcher = pg::describe_worker(kLauncher, 0);
  RegisterBackgroundWorker(&launcher);
}

// One at a time, since most of them will find nothing to do and give their slot back.
void launch_workers() {
  pg::accept_signals();
  pg::call(BackgroundWorkerInitializeConnectionByOid, InvalidOid, InvalidOid, uint32{0});
  std::vector<Oid> databases;
  pg::with_own_transactions([&] {
    // Without a database, no other way of opening a relation works.
    Relation catalog = pg::call(table_open, DatabaseRelationId, AccessShareLock);
    SysScanDesc scan =
        pg::call(systable_beginscan, catalog, InvalidOid, false, nullptr, 0, nullptr);
    while (HeapTuple tuple = pg::call(systable_getnext, scan)) {
      const auto* row = reinterpret_cast<Form_pg_database>(GETSTRUCT(tuple));
      if (row->datallowconn && !row->datistemplate) databases.push_back(row->oid);
    }
    pg::call(systable_endscan, scan);
    pg::call(table_close, catalog, AccessShareLock);
  });
  for (const Oid database : databases) {
    BackgroundWorkerHandle* handle = nullptr;
    if (!pg::start_worker(kWorker, ObjectIdGetDatum(database), &handle)) {
      return pg::warning("no background worker is free for the loads with a target_lag",
                         "Raise max_worker_processes.");
    }
    const TimestampTz limit = GetCurrentTimestamp() + USECS_PER_SEC;
    for (pid_t pid = 0; GetCurrentTimestamp() < limit &&
                        pg::call(GetBackgroundWorkerPid, handle, &pid) != BGWH_STOPPED;) {
      pg::sleep_for(kGuardIntervalMs);
      pg::check_for_interrupts();
    }
  }
}

void revive_worker() {
  static TimestampTz warned_in = 0;
  if (worker_pid() != 0) return;
  const TimestampTz statement = GetCurrentStatementStartTimestamp();
  if (std::exchange(warned_in, statement) == statement) return;
  pg::warning("no background worker is free for the loads with a target_lag",
              "Raise max_worker_processes. Until then, call run_all.");
}

std::optional<int> worker_pid() {
  if (RecoveryInProgress() || IsBinaryUpgrade || IsInParallelMode() || fresh_loads().lagged.empty())
    return std::nullopt;
  Mailbox* mailbox = mailbox_of(MyDatabaseId);
  if (mailbox == nullptr || !mailbox->ensure_worker()) return 0;
  const int pid = mailbox->worker_pid();
  return pid != 0 ? std::optional(pid) : std::nullopt;
}

}  // namespace incremental_load::load
