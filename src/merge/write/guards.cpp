#include "merge/write/guards.hpp"

#include <cmath>

#include "merge/compare/target_lookup.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::merge {
namespace {

// How far a clock may have been set back before that is an error.
constexpr int64 kClockSlack = 60 * USECS_PER_SEC;

std::string rows_text(int64 rows) { return std::to_string(rows) + (rows == 1 ? " row" : " rows"); }

struct Check {
  const std::optional<Threshold>& threshold;
  const char* option;
  const char* verb;
  int64 rows;
  bool spares_empty_target = true;
  // By how many rows the writes have already made the target grow.
  int64 growth = 0;
};

void enforce(const Check& check, const Request& request, const RowCounter& count_rows) {
  if (!check.threshold || check.rows == 0 || request.force) return;
  const Threshold& threshold = *check.threshold;
  const auto rows = static_cast<double>(check.rows);
  const auto rows_before = [&](double at_most) {
    const int64 limit = static_cast<int64>(std::min(at_most, 1e18));
    return count_rows(limit + std::max<int64>(check.growth, 0)) - check.growth;
  };
  std::string share;
  if (threshold.is_share) {
    const double needed = threshold.amount > 0 ? std::ceil(rows * 100 / threshold.amount) : 1e18;
    const int64 current = rows_before(needed);
    if (static_cast<double>(current) >= needed) return;
    if (current == 0 && check.spares_empty_target) return;
    share = " of " + std::to_string(current);
  } else if (rows <= threshold.amount || (check.spares_empty_target && rows_before(1) == 0)) {
    return;
  }
  throw pg::Error(ERRCODE_CHECK_VIOLATION,
                  "loading " + pg::quoted(pg::display_name(request.target)) + " would " +
                      check.verb + " " + rows_text(check.rows) + share + ", but " + check.option +
                      " is " + threshold.as_given,
                  "Check the input. If it is right, pass force => true.");
}

void check_all(const Request& request, const Counts& counts, int64 growth,
               const RowCounter& count_rows) {
  if (request.distrusts_empty_staging && !request.force && counts.staged == 0 &&
      counts.deleted > 0) {
    throw pg::Error(ERRCODE_CHECK_VIOLATION,
                    "staging is empty, and merging it would remove " + rows_text(counts.deleted) +
                        " from " + pg::quoted(pg::display_name(request.target)),
                    "Check the extract. If it is right, pass force => true.");
  }
  const Mechanics& mechanics = request.mechanics;
  for (const Check& check :
       {Check{mechanics.max_inserts, "max_inserts", "insert", counts.inserted, true, growth},
        {mechanics.max_updates, "max_updates", "update", counts.updated, true, growth},
        {mechanics.max_deletes, "max_deletes", "delete", counts.deleted, true, growth},
        {mechanics.max_rejects, "max_rejects", "reject", counts.rejected, false, growth}}) {
    enforce(check, request, count_rows);
  }
}

struct Version {
  TimestampTz time = DT_NOBEGIN;
  std::string key = {};
  bool is_closed = false;
};

// The newest entry of the history table, for a key that is changed, that is not before `time`.
Version newest_entry(const Mechanics& mechanics, const Layout& layout, const ChangeStores& stores,
                     Oid history, TimestampTz time) {
  const std::vector<pg::TableColumn> columns = layout.target_columns(layout.key);
  pg::RowStore keys("changed_keys", columns, store_memory_kb());
  RowValues key(keys.descriptor());
  for (const Change change : kChanges) {
    if (stores.find(change) == nullptr) continue;
    stores.find(change)->for_each([&](TupleTableSlot* row) {
      for (int i = 0; i < std::ssize(layout.key); ++i) {
        key.set(i, row->tts_values[layout.key[i]], row->tts_isnull[layout.key[i]]);
      }
      keys.add(key.datums(), key.nulls());
    });
  }
  const std::string valid_to = "t." + pg::sql_identifier(mechanics.history_valid_to);
  RowSelection lookup = {
      valid_to, valid_to + " >= $1", {{TIMESTAMPTZOID, TimestampTzGetDatum(time)}}};
  for (const pg::TableColumn& column : columns) {
    lookup.select_list +=
        ", t." + pg::sql_identifier(column.name) + "::" + pg::sql_type(column.type);
  }
  Version newest;
  const RowFormat format(columns);
  read_matching(Target(history), keys, lookup, [&](TupleTableSlot* row) {
    const TimestampTz entry = DatumGetTimestampTz(row->tts_values[0]);
    if (entry > newest.time)
      newest = {entry, format.describe(row->tts_values + 1, row->tts_isnull + 1)};
  });
  return newest;
}

std::string time_text(TimestampTz time) {
  return pg::print_value(TimestampTzGetDatum(time), TIMESTAMPTZOID);
}

}  // namespace

int64 count_current_rows(const Mechanics& mechanics, int64 at_most) {
  const std::string predicate = mechanics.current_rows_predicate();
  return static_cast<int64>(
      plan({"SELECT FROM " + pg::sql_name(mechanics.target) +
                (predicate.empty() ? "" : " WHERE " + predicate) + " LIMIT $1",
            {},
            {{INT8OID, Int64GetDatum(at_most)}}},
           pg::Access::kByCost)
          ->run());
}

void check_counts(const Request& request, const Counts& counts) {
  check_all(request, counts, 0, std::bind_front(count_current_rows, std::cref(request.mechanics)));
}

void check_counts_after_writing(const Request& request, const Counts& counts,
                                const RowCounter& count_rows) {
  check_all(request, counts, counts.inserted - counts.deleted, count_rows);
}

void check_rejects_after_writing(const Request& request, const Counts& counts) {
  enforce({request.mechanics.max_rejects, "max_rejects", "reject", counts.rejected, false,
           counts.inserted - counts.deleted},
          request, std::bind_front(count_current_rows, std::cref(request.mechanics)));
}

TimestampTz choose_time(const Request& request, const Layout& layout, ChangeSet& changes,
                        Oid history) {
  const TimestampTz time = request.as_of.value_or(GetCurrentTimestamp());
  if (TIMESTAMP_NOT_FINITE(time)) {
    throw pg::Error(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, "as_of must be a finite time",
                    "Leave it out to use the current time.");
  }
  const Periods& periods = request.mechanics.periods;
  periods.require_before_open_end(time);
  const TimestampTz start = periods.start_at(time);
  Version newest;
  if (history != InvalidOid) {
    newest = newest_entry(request.mechanics, layout, changes.stores(), history, time);
  } else if (const Row* row = changes.newest_version(); row != nullptr && row->since >= start) {
    RowValues values(layout.descriptor);
    values.extract(*row);
    newest = {row->since, RowFormat(layout, layout.key).describe(values.datums(), values.nulls()),
              !row->is_live};
  }
  if (start > newest.time) return time;
  if (!request.as_of && !periods.counts_days() && newest.time < start + kClockSlack) {
    return newest.time + 1;
  }
  std::string hint = periods.counts_days() && start == newest.time
                         ? "Periods that are dates allow a key one version a day. Merge tomorrow, "
                           "or make valid_from and valid_to timestamptz."
                         : "Load extracts in the order of their times, or pass a later as_of.";
  if (request.mechanics.history == History::kScd2 && newest.is_closed &&
      newest.time > GetCurrentTimestamp()) {
    hint = periods.open_end_hint(newest.time) + " " + hint;
  }
  throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                  std::string(request.as_of ? "as_of" : "the current time") +
                      " is not after the latest version of a changed key",
                  hint,
                  "Key " + newest.key + " last changed at " + time_text(newest.time) +
                      (request.as_of ? ", and as_of is " + time_text(time) : "") + ".");
}

}  // namespace incremental_load::merge
