#include "merge/merge.hpp"

#include "merge/bulk_insert.hpp"
#include "merge/comparison.hpp"
#include "merge/guards.hpp"
#include "merge/sifting.hpp"
#include "merge/target_setup.hpp"

namespace incremental_load::merge {
namespace {

void write_changes(const Request& request, Comparison& comparison, ChangeSet& changes) {
  const Oid history = prepare_history(request.target, request.mechanics);
  const TimestampTz time = choose_time(request, comparison.layout(), changes, history);
  const Writer writer(request, comparison.target(), comparison.layout(), changes, history, time);
  const Counts unwritten =
      request.mechanics.on_bad_row == OnBadRow::kReject
          ? write_or_reject(writer, changes.stores(), comparison.layout(), comparison.rejects())
          : writer.write(changes.stores());
  Counts& counts = comparison.counts();
  counts.inserted -= unwritten.inserted;
  counts.updated -= unwritten.updated;
  counts.deleted -= unwritten.deleted;
  if (std::exchange(counts.rejected, comparison.rejects().count()) < counts.rejected) {
    check_rejects_after_writing(request, comparison.target(), counts);
  }
}

}  // namespace

Counts apply(const Request& request) {
  Comparison comparison(request);
  const Layout& layout = comparison.layout();
  if (comparison.only_inserts() &&
      BulkInsert::suits(comparison.target(), layout, request.mechanics)) {
    BulkInsert bulk(comparison.target(), layout);
    comparison.run({}, std::bind_front(&BulkInsert::add, &bulk));
    bulk.finish();
    return comparison.counts();
  }
  ChangeSet changes(layout);
  InsertHandler insert;
  if (comparison.only_inserts()) insert = std::bind_front(&ChangeSet::add_insert, &changes);
  changes.is_in_order = comparison.run(std::bind_front(&ChangeSet::add, &changes), insert);
  check_counts(request, comparison.target(), comparison.counts());
  if (changes.stores().size() > 0) write_changes(request, comparison, changes);
  comparison.rejects().save();
  return comparison.counts();
}

Counts diff(const Request& request, const DifferenceConsumer& consume) {
  Comparison comparison(request);
  const Layout& layout = comparison.layout();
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
  return comparison.counts();
}

}  // namespace incremental_load::merge
