#include "merge/compare/reconciliation.hpp"

#include "merge/compare/duplicate_filter.hpp"
#include "merge/compare/frozen_test.hpp"
#include "merge/compare/target_scan.hpp"
#include "merge/input/read_input.hpp"

namespace incremental_load::merge {

Reconciliation::Reconciliation(const Request& request)
    : request_(request),
      target_(request.target),
      layout_(match_columns(request.target, request.staging.columns, request.mechanics.managed),
              request.mechanics, request.staging.columns.size()),
      rejects_(request, layout_) {
  target_.require_own_rows();
}

// A bag has no duplicates. A cast can make distinct keys equal.
bool Reconciliation::has_distinct_keys() const {
  const auto is_cast = [&](int position) { return layout_.columns[position].needs_cast; };
  return layout_.is_bag ||
         (request_.staging.keys_are_unique && std::ranges::none_of(layout_.key, is_cast));
}

// A second row with the key can then only be an error, and the key is enough to raise it.
bool Reconciliation::settles_rows_alone() const {
  return has_distinct_keys() ||
         (request_.mechanics.on_bad_row == OnBadRow::kError && layout_.version == kNoColumn);
}

double Reconciliation::expected_rows() const {
  const double staged = request_.staging.estimated_rows;
  const double stored = target_.estimated_rows();
  const bool reads_all =
      request_.scope.everything && request_.mechanics.on_missing != OnMissing::kKeep;
  return staged + (reads_all ? stored : std::min(staged, stored));
}

void Reconciliation::observe(const Datum* values, const bool* nulls, bool added) const {
  if (!request_.observer) return;
  const pg::InContext scope(callers_memory_);
  request_.observer(values, nulls, added);
}

ChangeHandler Reconciliation::observed(const ChangeHandler& handle, RowValues& values) const {
  if (!request_.observer) return handle;
  return [&](Change change, const Row* stored, const Row* staged) {
    handle(change, stored, staged);
    for (const Row* row : {change == Change::kReturn ? nullptr : stored, staged}) {
      if (row == nullptr) continue;
      values.extract(*row);
      observe(values.datums(), values.nulls(), row == staged);
    }
  };
}

void Reconciliation::group_rows_that_went(const Key& key, Grouping& grouping) {
  const pg::RowStore* went = request_.scope.went.value_or(nullptr);
  if (went == nullptr) return;
  if (layout_.needs_casts || layout_.width() != went->descriptor()->natts) {
    counts_.not_found = went->size();
    return;
  }
  RowBuffer buffer;
  const Scratch scratch;
  went->for_each([&](TupleTableSlot* each) {
    scratch.run([&] {
      Row& row = buffer.form(layout_.descriptor, each->tts_values, each->tts_isnull);
      row.hash = key.hash(each->tts_values, each->tts_isnull);
      row.went = true;
      grouping.add(row);
    });
  });
}

bool Reconciliation::run(const ChangeHandler& handle, const InsertHandler& insert) {
  const pg::MemoryScope memory;
  Key key(layout_);
  TargetScan scan(request_, target_, key);
  const bool matches_unchanged = settles_rows_alone() && scan.begin_matching_unchanged();
  const std::unique_ptr<Grouping> grouping = make_grouping(key, expected_rows());
  std::optional<DuplicateFilter> settled;
  if ((insert || matches_unchanged) && !has_distinct_keys()) {
    settled.emplace(layout_, std::max(request_.staging.estimated_rows, target_.estimated_rows()));
  }
  FrozenTest frozen(request_.frozen, target_, layout_);
  RowBuffer buffer;
  RowValues row_values(layout_.descriptor);
  int64 ordinal = 0;
  const auto stage = [&](const Datum* values, const bool* nulls, bool is_rejected,
                         const TupleTableSlot* whole) {
    if (rejects_.take_if_key_is_null(values, nulls, is_rejected)) return;
    if (insert) {
      if (is_rejected) return;
      if (frozen.holds_for(values, nulls)) {
        ++counts_.unchanged;
      } else {
        ++counts_.inserted;
        observe(values, nulls, true);
        insert(values, nulls);
      }
      if (settled) settled->add(values, nulls, key.hash(values, nulls));
      return;
    }
    Row& row = buffer.form(layout_.descriptor, values, nulls, whole);
    row.hash = key.hash(values, nulls);
    row.ordinal = ordinal++;
    row.is_rejected = is_rejected;
    if (!is_rejected && scan.cancel(row)) {
      ++counts_.unchanged;
      if (settled) settled->add(values, nulls, row.hash);
      return;
    }
    grouping->add(row);
    if (settled) settled->note(row.hash);
    scan.note_key(values, nulls);
  };
  counts_.staged = read_input(request_, layout_, callers_memory_, rejects_, stage);
  group_rows_that_went(key, *grouping);
  if (settled) settled->group_suspects(*grouping);
  settled.reset();
  scan.read([&](const Row& row) { grouping->add(row); });
  const bool keeps_order = insert || grouping->keeps_order();
  grouping->finish(
      *make_comparer(request_, layout_, counts_, rejects_, frozen, observed(handle, row_values)));
  counts_.rejected = rejects_.count();
  if (counts_.spared > 0) warn_of_spared_rows();
  return keeps_order;
}

void Reconciliation::warn_of_spared_rows() const {
  const auto rows = [](int64 count, const std::string& kind) {
    return std::to_string(count) + " " + kind + (count == 1 ? " row" : " rows");
  };
  pg::warning("keeping " + rows(counts_.spared, "missing") + " of " +
                  pg::quoted(pg::display_name(request_.target)) + ", because " +
                  (layout_.is_bag ? "a value" : "the key") + " of " +
                  rows(rejects_.unreadable_keys(), "rejected") + " cannot be read",
              "Correct the input. To remove missing rows all the same, merge or run with force => "
              "true.",
              "Such a row may be any row of the table.");
}

}  // namespace incremental_load::merge
