#include "plan/windows/first_rows.hpp"

#include "plan/analysis/keys.hpp"
#include "plan/analysis/sizes.hpp"
#include "plan/restrict/lookup.hpp"

namespace incremental_load::plan {
namespace {

SortKeys within_partitions(SortKeys order, const Columns& partition) {
  std::erase_if(order,
                [&](const SortKey& key) { return std::ranges::count(partition, key.column) > 0; });
  return order;
}

bool is_worth_seeking(const Op& op, const Columns& partition, const SortKeys& order) {
  const SortKeys own = within_partitions(order, partition);
  return op.free.empty() && op.parameters.empty() && !own.empty() && own.front().is_usual() &&
         has_long_groups(op.input(), as_set(partition));
}

// The highest value of the column that the condition lets pass.
std::optional<int64_t> ceiling_on(const Column& column, const Expr& condition) {
  if (condition.comparison() == nullptr) return std::nullopt;
  for (const Comparison& test : {*condition.comparison(), condition.comparison()->mirrored()}) {
    const std::optional<int64_t> bound = test.right.whole_number();
    if (test.left != column || !bound || *bound <= 1 - (test.kind != Comparison::Kind::kLess))
      continue;
    if (test.kind == Comparison::Kind::kLess) return *bound - 1;
    if (test.kind == Comparison::Kind::kAtMost || test.kind == Comparison::Kind::kEqual)
      return bound;
  }
  return std::nullopt;
}

// The first rows of a join are made of first rows of the side that gives the order. Rows of that
// side that agree on the partition, and on all that the join reads, have the same partners and fall
// into the same partitions. A row that comes late among them therefore comes late there too.
OpPtr with_side_cut_short(const OpPtr& op, ColumnSet together, const SortKeys& order,
                          FirstRows first) {
  count_visit(*op);
  ColumnSet ordered;
  for (const SortKey& key : order) ordered.insert(key.column);
  if (is_row_by_row(*op)) {
    if (op->as<Filter>() != nullptr) together |= op->reads;
    if (!is_subset(together | ordered, op->input()->columns)) return op;
    return with_inputs(op, {with_side_cut_short(op->input(), together, order, first)});
  }
  const auto* node = op->as<Join>();
  if (node == nullptr || node->kind == Join::Kind::kFull) return op;
  Ops inputs = op->inputs;
  const bool is_right = node->kind == Join::Kind::kInner && overlap(ordered, op->right()->columns);
  OpPtr& side = inputs[is_right ? 1 : 0];
  const ColumnSet partition = (together | op->reads | op->right()->free) & side->columns;
  if (!is_subset(ordered, side->columns) || !inexact_among(partition).empty() ||
      !std::ranges::all_of(partition,
                           [](const Column& each) { return each.type()->is_sortable; }) ||
      base_of(side)->as<Window>() != nullptr) {
    return op;
  }
  const Column place(bigint_type());
  const WindowCall rank{place, sql(bigint_type(), "rank()"), WindowCall::Kind::kRank};
  const OpPtr placed =
      make(Window{as_list(partition), order, {}, {first.with_ties ? rank : row_number_as(place)}},
           {side});
  if (!is_worth_seeking(*placed, as_list(partition), order)) return op;
  side = mark_first_rows(filter(placed, {at_most(place, number(first.count, bigint_type()))}));
  return with_inputs(op, std::move(inputs));
}

OpPtr with_input_cut_short(const OpPtr& op, const Columns& partition, const SortKeys& order,
                           FirstRows first) {
  return with_inputs(op, {with_side_cut_short(op->input(), as_set(partition),
                                              within_partitions(order, partition), first)});
}

// `conditions` hold for every row that is kept above.
OpPtr mark_window(const OpPtr& op, Exprs conditions) {
  if (const auto* node = op->as<Project>(); node != nullptr && !node->returns_set) {
    for (Expr& each : conditions) each = each.inlined(substitution_of(node->definitions));
    return with_inputs(op, {mark_window(op->input(), std::move(conditions))});
  }
  const auto* node = op->as<Window>();
  // Windows in one order must agree on the order of peers.
  if (node == nullptr || node->first_rows || base_of(op->input())->as<Window>() != nullptr)
    return op;
  for (const WindowCall& call : node->calls) {
    const bool is_rank = call.kind == WindowCall::Kind::kRank;
    if (!is_rank && call.kind != WindowCall::Kind::kRowNumber) continue;
    for (const Expr& each : conditions) {
      const std::optional<int64_t> count = ceiling_on(call.column, each);
      if (!count || !node->needs_no_later_row(is_rank) ||
          !is_worth_seeking(*op, node->partition, node->order))
        continue;
      const FirstRows first{*count, is_rank};
      OpPtr shorter = with_input_cut_short(op, node->partition, node->order, first);
      if (!is_worth_seeking(*shorter, node->partition, node->order)) return shorter;
      if (node->partition.empty())
        return make(*node, {first_rows_of(shorter->input(), node->order, first)});
      Window marked = *node;
      marked.first_rows = first;
      // A filter of its own, from which no stage parts it.
      return filter(make(std::move(marked), shorter->inputs), {each});
    }
  }
  return op;
}

}  // namespace

OpPtr mark_first_rows(const OpPtr& op) {
  if (const auto* node = op->as<Filter>())
    return with_inputs(op, {mark_window(op->input(), node->conditions)});
  const auto* node = op->as<DistinctOn>();
  if (node == nullptr || !is_worth_seeking(*op, node->keys, node->order)) return op;
  OpPtr shorter = with_input_cut_short(op, node->keys, node->order, {});
  if (!is_worth_seeking(*shorter, node->keys, node->order)) return shorter;
  return make(DistinctOn{node->keys, node->order, true}, shorter->inputs);
}

std::optional<FirstOfEach> first_of_each(const Op& op) {
  if (const auto* node = op.as<DistinctOn>(); node != nullptr && node->seeks) {
    return FirstOfEach{node->keys, within_partitions(node->order, node->keys), {}};
  }
  const auto* node = op.as<Window>();
  if (node == nullptr || !node->first_rows) return std::nullopt;
  return FirstOfEach{node->partition, within_partitions(node->order, node->partition),
                     *node->first_rows};
}

OpPtr seek_first_rows(const Op& op, const Slice& slice, const Evaluator& evaluator) {
  std::optional<FirstOfEach> first = first_of_each(op);
  if (!first) return nullptr;
  const auto is_named = [&](const Column& column) {
    return std::ranges::count(slice.matches, Expr(column), &Slice::Match::value) > 0 ||
           std::ranges::count(slice.conditions, is_null(column)) > 0;
  };
  const std::optional<TableView> table = TableView::of(op.input());
  if (!table || !std::ranges::all_of(first->partition, is_named) ||
      !table->can_seek({first->partition.begin(), first->partition.end()},
                       first->order.front().column, evaluator)) {
    return nullptr;
  }
  for (SortKey& key : first->order) {
    if (key.is_usual() && is_never_null(op.input(), key.column)) key = key.as_indexed();
  }
  return for_each_key(slice, op.input(), [&](const OpPtr& rows) {
    return first_rows_of(rows, after_nulls(slice.conditions, first->order), first->rows);
  });
}

}  // namespace incremental_load::plan
