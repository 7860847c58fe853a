#include "merge/log/run_log.hpp"

#include "merge/log/reject_log.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/settings.hpp"

extern "C" {
#include <access/xact.h>
#include <storage/lmgr.h>
#include <utils/timestamp.h>
}

namespace incremental_load::merge {
namespace {

using pg::OwnTable;

constexpr std::array kStrategyNames = {"idle", "incremental", "full", "failed"};
constexpr std::array kResultColumns = {"target",    "strategy", "reason",   "driver_keys",
                                       "staged",    "inserted", "updated",  "deleted",
                                       "unchanged", "stale",    "rejected", "duration"};

// Newest first.
OwnTable::Search runs_of(Oid target, OwnTable::Sees sees = OwnTable::Sees::kLatest) {
  return {"run_log_by_target", {{"target", ObjectIdGetDatum(target)}}, sees};
}

struct Latest {
  int64 ordinal = 0;
  pg::Value last_success = {};
  pg::Value run_to_retry = {};
};

Latest latest_run(const OwnTable& log, const OwnTable::Search& search) {
  Latest latest;
  log.scan_while(search, [&](const OwnTable::Row& row) {
    latest = {DatumGetInt64(row.get("ordinal")), row["last_success"], row["run_to_retry"]};
    return false;
  });
  return latest;
}

// The rejects that a load has yet to try again outlast the entry of their run.
void forget_old_runs(const OwnTable& log, Oid target, int64 ordinal, pg::Value run_to_retry) {
  OwnTable::Search old = runs_of(target);
  old.conditions.push_back(
      {"ordinal", Int64GetDatum(ordinal - pg::settings().max_runs), BTLessEqualStrategyNumber});
  log.scan(old, [&](const OwnTable::Row& row) {
    if (row["run_id"] == run_to_retry) return;
    if (DatumGetInt64(row.get("rejected")) > 0)
      forget_rejects(target, DatumGetInt64(row.get("run_id")));
    log.remove(row);
  });
}

// Temporary tables go without an event trigger.
void forget_vanished_targets(const OwnTable& log) {
  for (Oid target = InvalidOid, previous = 1; target != previous;) {
    previous = target;
    log.scan_while(
        {"run_log_by_target", {{"target", ObjectIdGetDatum(previous), BTGreaterStrategyNumber}}},
        [&](const OwnTable::Row& row) {
          target = DatumGetObjectId(row.get("target"));
          return false;
        });
    // The lock keeps two transactions from removing the same rows.
    if (target != previous && !pg::relation_exists(target) &&
        pg::call(ConditionalLockRelationOid, target, AccessExclusiveLock)) {
      if (!pg::relation_exists(target)) forget_runs(target);
    }
  }
}

}  // namespace

std::vector<pg::Value> result_row(const Result& result) {
  auto* duration = static_cast<Interval*>(pg::call(palloc0, sizeof(Interval)));
  duration->time = result.duration_us;
  const Counts& counts = result.counts;
  return {ObjectIdGetDatum(result.target),
          pg::text_datum(kStrategyNames.at(static_cast<size_t>(result.strategy))),
          pg::text_or_null(result.reason),
          Int64GetDatum(result.driver_keys),
          Int64GetDatum(counts.staged),
          Int64GetDatum(counts.inserted),
          Int64GetDatum(counts.updated),
          Int64GetDatum(counts.deleted),
          Int64GetDatum(counts.unchanged),
          Int64GetDatum(counts.stale),
          Int64GetDatum(counts.rejected),
          PointerGetDatum(duration)};
}

int64 next_run_id() { return pg::next_value("run_id"); }

void record_run(int64 run_id, const Result& result, const std::optional<std::string>& error) {
  if (!pg::relation_exists(result.target)) return;
  pg::lock_for_loading(result.target);
  const OwnTable log("run_log", RowExclusiveLock);
  Latest latest = latest_run(log, runs_of(result.target));
  if (++latest.ordinal == 1) forget_vanished_targets(log);
  if (!error && !result.is_merge) {
    latest.last_success = TimestampTzGetDatum(result.started_at);
    latest.run_to_retry =
        result.counts.rejected > 0 ? pg::Value(Int64GetDatum(run_id)) : std::nullopt;
  }
  OwnTable::Assignments row = {{"run_id", Int64GetDatum(run_id)},
                               {"ordinal", Int64GetDatum(latest.ordinal)},
                               {"started_at", TimestampTzGetDatum(result.started_at)},
                               {"error", pg::text_or_null(error)},
                               {"last_success", latest.last_success},
                               {"run_to_retry", latest.run_to_retry}};
  if (result.rows_read) row.emplace_back("rows_read", Int64GetDatum(*result.rows_read));
  const std::vector<pg::Value> values = result_row(result);
  for (size_t i = 0; i < values.size(); ++i) row.emplace_back(kResultColumns[i], values[i]);
  log.insert(row);
  if (latest.ordinal > pg::settings().max_runs) {
    forget_old_runs(log, result.target, latest.ordinal, latest.run_to_retry);
  }
}

void forget_runs(Oid target) {
  OwnTable("run_log", RowExclusiveLock).remove_all(runs_of(target));
  OwnTable("reject_log", RowExclusiveLock)
      .remove_all({"reject_log_by_run", {{"target", ObjectIdGetDatum(target)}}});
}

std::optional<int64> run_with_pending_rejects(Oid target) {
  const pg::Value run =
      latest_run(OwnTable("run_log", AccessShareLock), runs_of(target)).run_to_retry;
  return run ? std::optional(DatumGetInt64(*run)) : std::nullopt;
}

void require_latest_run_visible(Oid target) {
  if (!IsolationUsesXactSnapshot()) return;
  const OwnTable log("run_log", AccessShareLock);
  const int64 visible = latest_run(log, runs_of(target, OwnTable::Sees::kActiveSnapshot)).ordinal;
  if (latest_run(log, runs_of(target)).ordinal == visible) return;
  throw pg::Error(ERRCODE_T_R_SERIALIZATION_FAILURE,
                  "could not serialize access due to a concurrent load of " +
                      pg::quoted(pg::display_name(target)),
                  "Try the transaction again.");
}

}  // namespace incremental_load::merge
