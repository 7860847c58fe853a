// Every backend has counters in shared memory for the pg_stat_progress views. While it runs none of
// the commands that those show, the counters are free, and need no shared_preload_libraries.
#include "load/run/progress.hpp"
#include "pg/catalog/privileges.hpp"

#include <array>

extern "C" {
#include <utils/acl.h>
#include <utils/backend_progress.h>
#include <utils/backend_status.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

constexpr int64 kRowsPerReport = 256;

enum Counter { kMark, kTarget, kStartedAt, kPhase, kRows, kEstimatedRows, kCounters };

Progress current;

// Counters outlast commands and backends, so they must say whose they are.
int64 mark_of(int pid) { return (int64{0x494C4F41} << 32) | pid; }

void publish() noexcept {
  if (MyBEEntry == nullptr || MyBEEntry->st_progress_command != PROGRESS_COMMAND_INVALID) return;
  constexpr std::array<int, kCounters> kAll = {kMark,  kTarget, kStartedAt,
                                               kPhase, kRows,   kEstimatedRows};
  const std::array<int64, kCounters> values = {
      mark_of(current.pid), current.target,
      current.started_at,   static_cast<int64>(current.phase),
      current.rows,         current.estimated_rows};
  pgstat_progress_update_multi_param(kCounters, kAll.data(), values.data());
}

const PgBackendStatus& backend_status(int index) {
#if PG_VERSION_NUM >= 160000
  return pg::call(pgstat_get_local_beentry_by_index, index)->backendStatus;
#else
  return pg::call(pgstat_fetch_stat_local_beentry, index)->backendStatus;
#endif
}

}  // namespace

ProgressScope::ProgressScope(Oid target)
    : outer_(std::exchange(current, {MyProcPid, target, GetCurrentTimestamp()})) {
  if (outer_.target == target) current = outer_;
  publish();
}

ProgressScope::~ProgressScope() {
  current = outer_;
  publish();
}

void report_phase(Phase phase) {
  current.phase = phase;
  publish();
}

void report_batch(int64 rows) {
  current.rows = current.estimated_rows = current.earlier_rows += rows;
  publish();
}

merge::Input with_progress(merge::Input staging, Phase during, Phase after) {
  staging.produce = [produce = std::move(staging.produce), estimate = staging.estimated_rows,
                     during, after](const pg::RowConsumer& consume) {
    current.rows = current.earlier_rows;
    current.estimated_rows = current.rows + static_cast<int64>(std::min(estimate, 1e18));
    report_phase(during);
    produce([&](TupleTableSlot* row) {
      consume(row);
      if (++current.rows % kRowsPerReport == 0) publish();
    });
    report_phase(after);
  };
  return staging;
}

std::vector<Progress> runs_in_progress() {
  std::vector<Progress> runs;
  const int backends = pg::call(pgstat_fetch_stat_numbackends);
  for (int index = 1; index <= backends; ++index) {
    const PgBackendStatus& status = backend_status(index);
    const int64* counters = status.st_progress_param;
    const auto target = static_cast<Oid>(counters[kTarget]);
    if (status.st_databaseid != MyDatabaseId || counters[kMark] != mark_of(status.st_procpid)) {
      continue;
    }
    // A target that is still being created is not in the catalogs that others see.
    const bool may_see = pg::relation_exists(target)
                             ? pg::owns(GetUserId(), target)
                             : pg::call(has_privs_of_role, GetUserId(), status.st_userid);
    if (!may_see && !pg::is_monitor()) continue;
    runs.push_back({status.st_procpid, target, counters[kStartedAt],
                    static_cast<Phase>(counters[kPhase]), counters[kRows],
                    counters[kEstimatedRows]});
  }
  return runs;
}

const char* name_of(Phase phase) {
  constexpr std::array kNames = {"preparing", "finding changes", "updating a stage",
                                 "comparing", "writing",         "finishing"};
  return kNames.at(static_cast<size_t>(phase));
}

}  // namespace incremental_load::load
