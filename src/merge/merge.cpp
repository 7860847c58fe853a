#include "merge/merge.hpp"

#include "merge/compare/reconciliation.hpp"
#include "merge/options/target_setup.hpp"
#include "merge/write/bisect_rejects.hpp"
#include "merge/write/bulk_insert.hpp"
#include "merge/write/guards.hpp"

namespace incremental_load::merge {
namespace {

void write_changes(const Request& request, Reconciliation& reconciliation, ChangeSet& changes) {
  const Oid history = prepare_history(request.target, request.mechanics);
  const TimestampTz time = choose_time(request, reconciliation.layout(), changes, history);
  const Writer writer(request, reconciliation.target(), reconciliation.layout(), changes, history,
                      time);
  const Counts unwritten = request.mechanics.on_bad_row == OnBadRow::kReject
                               ? write_or_reject(writer, changes.stores(), reconciliation.layout(),
                                                 reconciliation.rejects())
                               : writer.write(changes.stores());
  Counts& counts = reconciliation.counts();
  counts.inserted -= unwritten.inserted;
  counts.updated -= unwritten.updated;
  counts.deleted -= unwritten.deleted;
  if (std::exchange(counts.rejected, reconciliation.rejects().count()) < counts.rejected) {
    check_rejects_after_writing(request, counts);
  }
}

}  // namespace

Counts& Counts::operator+=(const Counts& other) {
  for (int64 Counts::*count :
       {&Counts::staged, &Counts::inserted, &Counts::updated, &Counts::deleted, &Counts::unchanged,
        &Counts::stale, &Counts::rejected, &Counts::spared}) {
    this->*count += other.*count;
  }
  return *this;
}

Counts apply(const Request& request) {
  Reconciliation reconciliation(request);
  const Layout& layout = reconciliation.layout();
  if (reconciliation.only_inserts() &&
      BulkInsert::suits(reconciliation.target(), layout, request)) {
    BulkInsert bulk(reconciliation.target(), layout);
    reconciliation.run({}, std::bind_front(&BulkInsert::add, &bulk));
    bulk.finish();
    return reconciliation.counts();
  }
  ChangeSet changes(layout);
  InsertHandler insert;
  if (reconciliation.only_inserts()) insert = std::bind_front(&ChangeSet::add_insert, &changes);
  changes.is_in_order = reconciliation.run(std::bind_front(&ChangeSet::add, &changes), insert);
  if (reconciliation.counts().not_found > 0) return reconciliation.counts();
  check_counts(request, reconciliation.counts());
  if (changes.stores().size() > 0) write_changes(request, reconciliation, changes);
  reconciliation.rejects().save();
  return reconciliation.counts();
}

const std::vector<pg::TableColumn>& difference_columns() {
  static const std::vector<pg::TableColumn> kColumns = {{"action", TEXTOID},
                                                        {"key", JSONBOID},
                                                        {"old_row", JSONBOID},
                                                        {"new_row", JSONBOID},
                                                        {"changed_columns", TEXTARRAYOID}};
  return kColumns;
}

Counts diff(const Request& request, const DifferenceConsumer& consume) {
  Request unforced = request;
  unforced.force = false;
  Reconciliation reconciliation(unforced);
  const Layout& layout = reconciliation.layout();
  RowFormat key_format(layout, layout.key);
  RowFormat row_format(layout, layout.from_staging);
  RowValues before(layout.descriptor);
  RowValues after(layout.descriptor);
  const auto jsonb = [](RowFormat& format, const RowValues& row) {
    return format.jsonb(row.datums(), row.nulls());
  };
  reconciliation.run([&](Change change, const Row* stored, const Row* staged) {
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
  return reconciliation.counts();
}

}  // namespace incremental_load::merge
