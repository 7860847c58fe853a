#include "plan/analysis/estimates.hpp"

namespace incremental_load::plan {
namespace {

constexpr double kRowsOfLateral = 4;
// The pages of a smaller table stay in the processor's cache.
constexpr double kLargeTable = 50000;
// The descent of an index, in visits of a page.
constexpr double kVisitsOfDescent = 2;

LookupSize in_scan(const Scan& node, const ColumnSet& columns) {
  const auto is_given = [&](size_t position) {
    return node.columns.contains(position) && columns.contains(node.columns.at(position));
  };
  const auto size_of = [&](double rows, bool is_scattered) {
    const double visits = kVisitsOfDescent + (is_scattered ? rows : 1);
    return LookupSize{rows, node.source->rows < kLargeTable ? 0 : visits};
  };
  for (const std::vector<size_t>& key : node.source->keys) {
    if (std::ranges::all_of(key, is_given)) return size_of(1, false);
  }
  LookupSize least;
  for (const auto& [position, column] : node.columns) {
    const Attribute& attribute = node.source->attributes[position];
    if (is_given(position) && attribute.rows_per_value < least.rows)
      least = size_of(attribute.rows_per_value, attribute.is_scattered);
  }
  return least;
}

class Estimator {
 public:
  LookupSize estimate(const OpPtr& op, const ColumnSet& columns);

 private:
  LookupSize in_join(const Op& op, const Join& node, const ColumnSet& columns);

  // Each inner join is tried from both sides, which can double the work.
  Allowance allowance_{Allowance::kUsual / 50};
};

LookupSize Estimator::in_join(const Op& op, const Join& node, const ColumnSet& columns) {
  if (node.kind == Join::Kind::kSemi || node.kind == Join::Kind::kAnti) {
    return estimate(op.input(), columns);
  }
  if (is_lateral(op)) {
    const LookupSize left = estimate(op.input(), columns);
    return {left.rows * kRowsOfLateral, left.page_visits};
  }
  LookupSize least;
  for (size_t side = 0; side < (node.kind == Join::Kind::kInner ? 2 : 1); ++side) {
    const OpPtr& near = op.inputs[side];
    const OpPtr& far = op.inputs[1 - side];
    const LookupSize first = estimate(near, columns);
    if (first.rows >= least.rows) continue;
    const ColumnSet linked = columns | linked_columns(node.conditions, near->columns, far->columns);
    const LookupSize each = estimate(far, linked);
    if (first.rows * each.rows < least.rows)
      least = {first.rows * each.rows, first.page_visits + first.rows * each.page_visits};
  }
  return least;
}

LookupSize Estimator::estimate(const OpPtr& op, const ColumnSet& columns) {
  count_visit(*op);
  ColumnSet own = columns & op->columns;
  if (allowance_.is_spent() || (own.empty() && !op->inputs.empty())) return {};
  return match<LookupSize>(
      op->node, [&](const Scan& node) { return in_scan(node, own); },
      [](const Values& node) { return LookupSize{static_cast<double>(node.rows.size())}; },
      [](const OneOf<Function, Recursion> auto&) { return LookupSize{}; },
      [&](const Join& node) {
        return node.kind == Join::Kind::kFull ? estimate(preserving_side(*op, 0), own)
                                              : in_join(*op, node, own);
      },
      [&](const Union&) {
        LookupSize all{0};
        for (size_t i = 0; i < op->inputs.size(); ++i) {
          const LookupSize branch = estimate(branch_of(*op, i), own);
          all = {all.rows + branch.rows, all.page_visits + branch.page_visits};
        }
        return all;
      },
      [&](const Aggregate& node) {
        return is_subset(as_set(node.keys), own) ? LookupSize{1} : estimate(op->input(), own);
      },
      [&](const Project& node) {
        for (const auto& [column, value] : node.definitions) {
          if (own.contains(column) && value.column() != nullptr) own |= value.columns();
        }
        return estimate(op->input(), own);
      },
      [&](const OneOf<Filter, Apply, Window, DistinctOn, Order, Fence> auto&) {
        return estimate(op->input(), own);
      });
}

}  // namespace

ColumnSet linked_columns(const Exprs& conditions, const ColumnSet& near, const ColumnSet& far) {
  ColumnSet columns;
  for (const Link& link : links(conditions, near, far)) {
    if (link.far.column() != nullptr) columns |= link.far.columns();
  }
  return columns;
}

LookupSize size_of_lookup(const OpPtr& op, const ColumnSet& columns) {
  return Estimator().estimate(op, columns);
}

}  // namespace incremental_load::plan
