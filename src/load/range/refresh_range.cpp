#include "load/range/refresh_range.hpp"

#include "load/catalog/binding.hpp"
#include "load/range/bounds.hpp"
#include "load/range/last_read.hpp"
#include "merge/compare/target_lookup.hpp"
#include "merge/input/scope_set.hpp"
#include "merge/log/retry.hpp"
#include "plan/analysis/keys.hpp"
#include "plan/refresh/recording_evaluator.hpp"

extern "C" {
#include <access/xact.h>
}

namespace incremental_load::load {
namespace {

const Range& range_of(const PlannedLoad& load) { return std::get<ByRange>(load.mode).range; }

const plan::Relation& query_of(const PlannedLoad& load) {
  return std::get<ByRange>(load.mode).query;
}

const plan::Column& range_column(const PlannedLoad& load) {
  return query_of(load).columns[range_of(load).position];
}

// NULL is no finished day.
void leave_out_unfinished(const PlannedLoad& load, const Bounds& bounds, plan::Slice& slice) {
  if (!bounds.until) return;
  const plan::Column& column = range_column(load);
  slice.conditions.push_back(plan::below(column, plan::sql(column.type(), *bounds.until)));
}

// NULLs have a slice of their own: with an OR, neither half would pass a join or use an index.
std::vector<plan::Slice> slices_in(const PlannedLoad& load, const Bounds& bounds) {
  const plan::Column& column = range_column(load);
  std::vector<plan::Slice> slices(1);
  leave_out_unfinished(load, bounds, slices.front());
  if (!bounds.from) return slices;
  slices.front().conditions.push_back(
      plan::at_least(column, plan::sql(column.type(), *bounds.from)));
  if (!bounds.until && !plan::is_never_null(query_of(load).op, column)) {
    slices.push_back({.conditions = {plan::is_null(column)}});
  }
  return slices;
}

std::string window_from(const Range& range, const Bounds& bounds, const std::string& start) {
  const std::string column = pg::sql_identifier(range.column);
  return "(" + column + " >= " + start +
         (bounds.until ? " AND " + column + " < " + *bounds.until : " OR " + column + " IS NULL") +
         ")";
}

class RangeRefresher {
 public:
  explicit RangeRefresher(RunState& run)
      : run_(run),
        load_(run.load),
        range_(range_of(run.load)),
        bounds_(find_bounds(run.load, run.options)) {}

  void refresh() {
    const Oid view = load_.definition.view;
    if (has_bound() && load_.sources.sources_reading(view).empty()) return read_and_apply();
    with_query_in_view(load_.definition, [this] { read_and_apply(); });
  }

 private:
  bool has_bound() const { return bounds_.from || bounds_.until; }

  void read_and_apply() {
    const plan::DriverSets driven = driver_sets();
    merge::Scope scope = scope_of(driven, load_.target_names, evaluator_);
    scope.everything = !range_.is_window() && bounds_.reconciles;
    if (scope.everything) scope.sets.clear();
    run_.result.strategy = merge::Strategy::kIncremental;
    if (!bounds_.from) run_.note_full(bounds_.reason);

    merge::Input staging = has_bound() ? evaluator_.staging(queries(driven), load_.columns)
                                       : merge::read_relation(load_.definition.view);
    if (range_.is_window()) {
      const bool catches_up = bounds_.from && bounds_.from != bounds_.window;
      scope.predicate =
          window_from(range_, bounds_, catches_up ? start_of_remains(staging) : *bounds_.window);
      // A bag's rows before the window must be found, or they would be inserted again.
      scope.staging_may_exceed = !bounds_.from;
    }
    run_.apply(std::move(staging), std::move(scope));
  }

  std::vector<plan::Relation> queries(plan::DriverSets sets) {
    std::vector<plan::Slice> slices = slices_in(load_, bounds_);
    if (!bounds_.from) return plan::restrict_to(query_of(load_), slices, evaluator_);
    add_rejected_keys(sets);
    for (plan::Slice& slice : plan::slices_of(sets, query_of(load_).columns, evaluator_)) {
      leave_out_unfinished(load_, bounds_, slice);
      slices.push_back(std::move(slice));
    }
    return plan::restrict_to(query_of(load_), slices, evaluator_);
  }

  void add_set(const pg::RowStore& rows, plan::DriverSets& sets) {
    if (rows.size() == 0) return;
    const plan::Positions positions = load_.positions_of(rows);
    sets.push_back({evaluator_.adopt(rows, plan::at_positions(query_of(load_).columns, positions)),
                    positions});
  }

  // Adds the distinct keys, converted from the target's types to the query's.
  void add_keys(const pg::RowStore& keys, plan::DriverSets& sets) {
    std::vector<std::string> list;
    for (const size_t position : load_.positions_of(keys)) {
      const std::string name = pg::sql_identifier(load_.target_names[position]);
      const std::string type = pg::sql_type(load_.columns[position].type);
      list.push_back(load_.is_stored_as_is[position] ? name : name + "::" + type);
    }
    const pg::Statement distinct(
        {"SELECT DISTINCT " + pg::join(list, ", ") + " FROM " + keys.name(), {&keys}});
    add_set(*pg::store_rows(distinct, "keys"), sets);
  }

  // They stay out of the scope: a key whose source rows have expired since is not to be deleted.
  void add_rejected_keys(plan::DriverSets& sets) {
    if (load_.mechanics.on_bad_row != merge::OnBadRow::kReject) return;
    if (const auto keys = merge::keys_to_retry(load_.target(), load_.mechanics)) {
      add_keys(*keys, sets);
    }
  }

  void require_as_is(const pg::RowStore& rows) const {
    const std::vector<pg::TableColumn> columns = pg::columns_of(rows.descriptor());
    const plan::Positions positions = load_.positions_of(rows);
    for (size_t i = 0; i < positions.size(); ++i) {
      if (positions[i] < load_.columns.size() && load_.is_stored_as_is[positions[i]]) continue;
      throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                      "driver cannot find rows of " + describe(load_.target()) + " by column " +
                          pg::quoted(columns[i].name),
                      "Use since or reload instead.",
                      "The query does not give that column in the target's type.");
    }
  }

  plan::DriverSets driver_sets() {
    const pg::RowStore* driver = run_.options.driver;
    plan::DriverSets sets;
    if (driver == nullptr) return sets;
    require_as_is(*driver);
    add_set(*driver, sets);
    if (!load_.mechanics.key) return sets;
    const std::vector<std::string>& key = *load_.mechanics.key;
    const auto is_in_key = [&](const pg::TableColumn& column) {
      return std::ranges::count(key, column.name) > 0;
    };
    if (key.empty() || std::ranges::all_of(pg::columns_of(driver->descriptor()), is_in_key)) {
      return sets;
    }
    // A stored row that matches may have another value in the source by now. It has not gone.
    const std::vector<pg::TableColumn> stored = pg::columns_of(load_.target());
    std::vector<pg::TableColumn> columns;
    std::vector<std::string> list;
    for (const std::string& name : key) {
      columns.push_back(pg::require_column(stored, name, "the target"));
      list.push_back("t." + pg::sql_identifier(name));
    }
    pg::RowStore keys("driven", columns);
    require_as_is(keys);
    merge::read_matching(merge::Target(load_.target()), *driver, {pg::join(list, ", ")},
                         [&](TupleTableSlot* row) { keys.add(row); });
    add_keys(keys, sets);
    return sets;
  }

  // After missed runs the window may reach back to rows that have expired. So before its usual
  // start, it deletes only from the oldest row that the query still gives. Stores the staging.
  std::string start_of_remains(merge::Input& staging) {
    const pg::RowStore& rows = staged_.emplace("staged", load_.columns);
    staging.produce([&](TupleTableSlot* row) { staged_->add(row); });
    staging.produce = [&rows](const pg::RowConsumer& consume) { rows.for_each(consume); };
    const std::string column = pg::sql_identifier(load_.columns[range_.position].name);
    return select_bound(range_, {"SELECT LEAST(min(" + column + "), " + *bounds_.window +
                                     ") FROM staged WHERE " + column + " >= " + *bounds_.from,
                                 {&rows}})
        .value();
  }

  RunState& run_;
  const PlannedLoad& load_;
  const Range& range_;
  Bounds bounds_;
  ExecutingEvaluator evaluator_;
  std::optional<pg::RowStore> staged_;
};

void warn_of_future(const PlannedLoad& load) {
  const Range& range = range_of(load);
  const std::string column = "t." + pg::sql_identifier(range.column);
  const std::vector<pg::TextRow> highest = pg::select_texts(
      {"SELECT " + column + " FROM " + pg::sql_name(load.target()) + " t WHERE " + column +
       " > (SELECT clock_timestamp()::" + pg::sql_type(range.type) + ") ORDER BY 1 DESC LIMIT 1"});
  if (highest.empty()) return;
  pg::warning(range.describe() + " of " + describe(load.target()) + " has a time in the future",
              "Check the clock and the time zone of the source.",
              "Rows up to " + highest.front().front().value_or("") +
                  " were loaded, but do not move the mark.");
}

// No later than the snapshot, and for a window on the day that current_date gave.
TimestampTz time_of_read(const RunState& run) {
  return range_of(run.load).is_window() || IsolationUsesXactSnapshot()
             ? GetCurrentTransactionStartTimestamp()
             : run.result.started_at;
}

std::string explain_bounds(const PlannedLoad& load, const Bounds& bounds) {
  const Range& range = range_of(load);
  const std::string column = pg::quoted(range.column);
  std::string text;
  if (!range.is_window()) {
    text = "upserts the rows where " + column + " is NULL or at least the highest value loaded" +
           (range.margin ? " less " + *range.margin : "") + "; deletes and lower rows are not seen";
  } else if (bounds.until) {
    text = "appends the rows where " + column + " is before today, back to current_date less " +
           range.margin.value_or("0");
  } else {
    text = "recomputes the rows where " + column + " is NULL or at least current_date less " +
           range.margin.value_or("0") + "; older rows stay as they are";
  }
  return bounds.from ? text : text + "; the next run reads everything, because " + bounds.reason;
}

}  // namespace

void check_since(const PlannedLoad& load, const RunOptions& options) {
  if (!options.since) return;
  if (load.as<ByRange>() == nullptr) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                    "since does not apply to " + describe(load.target()) +
                        ", which has no watermark_column or window_column",
                    "Use driver to recompute some rows, or reload for all.");
  }
  if (options.reload) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "since and reload exclude each other",
                    "Use since to read from a bound, or reload to read everything.");
  }
}

void refresh_range(RunState& run) {
  RangeRefresher(run).refresh();
  store_range_read(run.load.target(), time_of_read(run));
  const Range& range = range_of(run.load);
  const merge::Counts& counts = run.result.counts;
  if (!range.is_window() && range.is_time() && counts.inserted + counts.updated > 0) {
    warn_of_future(run.load);
  }
}

ReloadReach reach_of_reload(const PlannedLoad& load) {
  if (load.as<ByRange>() == nullptr || !range_of(load).is_window()) return {};
  const Range& range = range_of(load);
  const Bounds bounds = find_bounds(load, {.reload = true});
  ReloadReach reach{.removable = window_from(range, bounds, bounds.window.value_or(""))};
  if (bounds.until) {
    reach.staged = pg::sql_identifier(load.columns[range.position].name) + " < " + *bounds.until;
  }
  return reach;
}

RangeDescription describe_range(const PlannedLoad& load) {
  const Bounds bounds = find_bounds(load, {});
  const plan::RecordingEvaluator recording(query_of(load), slices_in(load, bounds));
  return {range_of(load).kind, explain_bounds(load, bounds), recording.sql(), recording.lookups()};
}

}  // namespace incremental_load::load
