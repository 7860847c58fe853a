#include "merge/write/writer.hpp"

#include "merge/compare/target_lookup.hpp"
#include "merge/write/direct_write.hpp"
#include "pg/statement/trigger_batch.hpp"

extern "C" {
#include <utils/reltrigger.h>
#include <utils/timestamp.h>
}

namespace incremental_load::merge {

Counts Writer::write(const ChangeStores& stores, std::span<const Change> kinds) const {
  Counts skipped;
  pg::run_trigger_batch([&] {
    for (const Change change : kinds) {
      const pg::RowStore* rows = stores.find(change);
      if (rows != nullptr) count_of(change, skipped) += write_kind(change, *rows);
    }
  });
  return skipped;
}

bool Writer::target_references_itself() const {
  const List* keys = pg::call(RelationGetFKeyList, target_.relation());
  return std::ranges::count(pg::elements<ForeignKeyCacheInfo>(keys), target_.oid(),
                            &ForeignKeyCacheInfo::confrelid) > 0;
}

int64 Writer::write_kind(Change change, const pg::RowStore& rows) const {
  const auto run = [&](std::string text) {
    const pg::BoundValue time = {TIMESTAMPTZOID, TimestampTzGetDatum(time_)};
    return static_cast<int64>(
        plan({std::move(text), {&rows}, {time}}, pg::Access::kByAddress)->run_in_batch(overrides_));
  };
  if (history_ != InvalidOid && (change == Change::kDelete || change == Change::kUpdate)) {
    run(sql_.archive(change, history_));
  }
  const CmdType command = change == Change::kInsert   ? CMD_INSERT
                          : change == Change::kDelete ? CMD_DELETE
                                                      : CMD_UPDATE;
  // A statement would first put the rows back in their order.
  const bool is_direct = is_in_order_ && DirectWrite::suits(target_, layout_, request_, command);
  const int64 missed = rows.size() - (is_direct ? DirectWrite(target_, layout_, command).write(rows)
                                                : run(sql_.write(change)));
  if (missed > 0) explain_shortfall(change, rows, missed);
  return missed;
}

bool Writer::has_before_trigger(Change change) const {
  const Mechanics& mechanics = request_.mechanics;
  return std::ranges::any_of(target_.tables(), [&](Oid table) {
    const pg::OpenRelation open(table, NoLock);
    const TriggerDesc* triggers = open->trigdesc;
    if (triggers == nullptr) return false;
    if (change == Change::kInsert) return triggers->trig_insert_before_row;
    if (mechanics.keeps_versions()) {
      return triggers->trig_insert_before_row || triggers->trig_update_before_row;
    }
    return change == Change::kDelete && mechanics.on_missing != OnMissing::kMark
               ? triggers->trig_delete_before_row
               : triggers->trig_update_before_row;
  });
}

// Returns only if a trigger chose to skip the rows, and no history depends on them.
void Writer::explain_shortfall(Change change, const pg::RowStore& rows, int64 missed) const {
  const std::string table = pg::quoted(pg::display_name(target_.oid()));
  const std::string figures = std::to_string(missed) + " of " + std::to_string(rows.size());
  if (change != Change::kInsert) {
    pg::call([] { PushActiveSnapshot(GetLatestSnapshot()); });
    const pg::OnSuccess pop(PopActiveSnapshot);
    const uint64 untouched = plan({sql_.untouched(), {&rows}}, pg::Access::kByAddress)->run();
    if (static_cast<int64>(untouched) < missed) {
      throw pg::Error(ERRCODE_T_R_SERIALIZATION_FAILURE,
                      "could not serialize access due to a concurrent change of " + table,
                      "Try again.", figures + " rows were changed after they had been compared.");
    }
  }
  if (!has_before_trigger(change)) {
    throw pg::Error(
        ERRCODE_INSUFFICIENT_PRIVILEGE,
        "row security or a rule of " + table + " kept " + figures + " rows from being written",
        "Use a role that may write every row that it can see.");
  }
  const std::string message = "a trigger on " + table + " skipped " + figures + " rows";
  if (request_.mechanics.history != History::kNone) {
    throw pg::Error(ERRCODE_TRIGGERED_ACTION_EXCEPTION, message,
                    "A target that keeps history needs triggers that return the row.");
  }
  pg::warning(message, {}, "The table differs from the input in those rows.");
}

}  // namespace incremental_load::merge
