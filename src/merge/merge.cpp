#include "merge/merge.hpp"

#include "merge/bulk_insert.hpp"
#include "merge/guards.hpp"
#include "merge/intake.hpp"
#include "merge/sifting.hpp"
#include "merge/target_scan.hpp"
#include "merge/target_setup.hpp"
#include "pg/scopes.hpp"

namespace incremental_load::merge {
namespace {

// What apply() and diff() share.
class Comparison {
 public:
  explicit Comparison(const Request& request)
      : request_(request),
        target(request.target),
        layout(match_columns(request.target, request.staging.columns, request.mechanics.managed),
               request.mechanics, request.staging.columns.size()),
        rejects(request, layout) {}

  // Returns whether the changes came in the order in which their rows were read.
  bool run(const ChangeHandler& handle) {
    const pg::MemoryScope memory;
    Key key(layout);
    TargetScan scan(request_, target, key);
    const bool reads_all =
        request_.scope.everything && request_.mechanics.on_missing != OnMissing::kKeep;
    const double staged = request_.staging.estimated_rows;
    const auto grouping =
        make_grouping(key, staged + (reads_all ? target.estimated_rows() : staged));
    RowBuffer buffer;
    int64 ordinal = 0;
    read([&](const Datum* values, const bool* nulls, bool is_rejected) {
      Row& row = buffer.form(layout.descriptor, values, nulls);
      row.hash = key.hash(values, nulls);
      row.ordinal = ordinal++;
      row.is_rejected = is_rejected;
      grouping->add(row);
      scan.note_key(values, nulls);
    });
    scan.read(*grouping);
    const bool keeps_order = grouping->keeps_order();
    grouping->finish(*make_comparer(request_, layout, counts, rejects, handle));
    counts.rejected = rejects.count();
    return keeps_order;
  }

  void read(const StagedRowConsumer& consume) {
    counts.staged = read_staging(request_, layout, callers_memory_, rejects, consume);
    counts.rejected = rejects.count();
  }

  void observe(const Datum* values, const bool* nulls, bool added) const {
    if (!request_.observer) return;
    const InContext scope(callers_memory_);
    request_.observer(values, nulls, added);
  }

 private:
  const Request& request_;
  MemoryContext callers_memory_ = CurrentMemoryContext;
  pg::MemoryScope memory_;

 public:
  const Target target;
  const Layout layout;
  Rejects rejects;
  Counts counts;
};

// Into an empty target, rows with distinct keys are all inserts, and need no comparison.
void insert_all(Comparison& comparison,
                const std::function<void(const Datum*, const bool*)>& insert) {
  comparison.read([&](const Datum* values, const bool* nulls, bool is_rejected) {
    if (is_rejected) return;
    ++comparison.counts.inserted;
    comparison.observe(values, nulls, true);
    insert(values, nulls);
  });
}

void collect_changes(const Request& request, Comparison& comparison, ChangeSet& changes) {
  Values values(comparison.layout.descriptor);
  const auto observe = [&](const Row& row, bool added) {
    values.extract(row);
    comparison.observe(values.datums(), values.nulls(), added);
  };
  changes.is_in_order = comparison.run([&](Change change, const Row* stored, const Row* staged) {
    changes.add(change, stored, staged);
    if (!request.observer) return;
    if (stored != nullptr && change != Change::kReturn) observe(*stored, false);
    if (staged != nullptr) observe(*staged, true);
  });
}

void write_changes(const Request& request, Comparison& comparison, ChangeSet& changes) {
  const Oid history = prepare_history(request.target, request.mechanics);
  const TimestampTz time = choose_time(request, comparison.layout, changes, history);
  const Writer writer(request, comparison.target, comparison.layout, changes, history, time);
  const Counts unwritten =
      request.mechanics.on_bad_row == OnBadRow::kReject
          ? write_or_reject(writer, changes.stores(), comparison.layout, comparison.rejects)
          : writer.write(changes.stores());
  Counts& counts = comparison.counts;
  counts.inserted -= unwritten.inserted;
  counts.updated -= unwritten.updated;
  counts.deleted -= unwritten.deleted;
  if (std::exchange(counts.rejected, comparison.rejects.count()) < counts.rejected) {
    check_rejects_after_writing(request, comparison.target, counts);
  }
}

}  // namespace

Counts apply(const Request& request) {
  Comparison comparison(request);
  const Layout& layout = comparison.layout;
  const bool only_inserts = comparison.target.pages() == 0 &&
                            (layout.is_bag || request.staging.keys_are_unique) &&
                            // A cast can make distinct keys equal.
                            (layout.is_bag || std::ranges::none_of(layout.key, [&](int position) {
                               return layout.columns[position].needs_cast;
                             }));
  if (only_inserts && BulkInsert::suits(comparison.target, layout, request.mechanics)) {
    BulkInsert bulk(comparison.target, layout);
    insert_all(comparison,
               [&](const Datum* values, const bool* nulls) { bulk.add(values, nulls); });
    bulk.finish();
    return comparison.counts;
  }
  ChangeSet changes(layout);
  if (only_inserts) {
    insert_all(comparison,
               [&](const Datum* values, const bool* nulls) { changes.add_insert(values, nulls); });
  } else {
    collect_changes(request, comparison, changes);
  }
  check_counts(request, comparison.target, comparison.counts);
  if (changes.stores().size() > 0) write_changes(request, comparison, changes);
  comparison.rejects.save();
  return comparison.counts;
}

void diff(const Request& request, const DifferenceConsumer& consume) {
  Comparison comparison(request);
  const Layout& layout = comparison.layout;
  RowFormat key_format(layout, layout.key);
  RowFormat row_format(layout, layout.from_staging);
  Values before(layout.descriptor);
  Values after(layout.descriptor);
  const auto jsonb = [](RowFormat& format, const Values& row) {
    return format.jsonb(row.datums(), row.nulls());
  };
  comparison.run([&](Change change, const Row* stored, const Row* staged) {
    if (stored != nullptr) before.extract(*stored);
    if (staged != nullptr) after.extract(*staged);
    std::vector<std::string> changed;
    for (const int i : stored != nullptr && staged != nullptr ? std::span(layout.from_staging)
                                                              : std::span<const int>()) {
      if (layout.columns[i].use == Use::kKept) after.set(i, before[i], before.is_null(i));
      if (!layout.same_value(i, before, after)) changed.push_back(layout.columns[i].target.name);
    }
    const bool deletes = change == Change::kDelete;
    const bool updates = change == Change::kUpdate;
    consume({pg::text_datum(deletes   ? "delete"
                            : updates ? "update"
                                      : "insert"),
             jsonb(key_format, deletes ? before : after),
             deletes || updates ? pg::Value(jsonb(row_format, before)) : std::nullopt,
             deletes ? std::nullopt : pg::Value(jsonb(row_format, after)),
             updates ? pg::Value(pg::text_array_datum(changed)) : std::nullopt});
  });
}

}  // namespace incremental_load::merge
