#include "plan/analysis/fan_out.hpp"

#include <cmath>

#include "plan/analysis/estimates.hpp"
#include "plan/analysis/sizes.hpp"

namespace incremental_load::plan {
namespace {

// One figure is too high for a stage, and the other for a column that is mostly NULL.
double rows_that_share(const OpPtr& op, const ColumnSet& columns) {
  return std::min(rows_per_value(op, columns), group_size(op, columns));
}

// The rows of `far` for one of `near`.
double partners_in(const OpPtr& far, const Op& near, const Exprs& conditions) {
  const ColumnSet looked_up = linked_columns(conditions, near.columns, far->columns);
  return looked_up.empty() ? 0 : rows_that_share(far, looked_up);
}

// Returns the operator's changed rows, and adds to `found` those that its joins find.
double changed_rows(const OpPtr& op, const ChangeCounter& changes_of, double& found) {
  count_visit(*op);
  if (const auto* scan = op->as<Scan>()) return changes_of(*scan->source);
  std::vector<double> inputs;
  for (const OpPtr& input : op->inputs) inputs.push_back(changed_rows(input, changes_of, found));
  const auto* joined = op->as<Join>();
  double rows = 0;
  for (size_t side = 0; side < inputs.size(); ++side) {
    const bool keeps_its_rows = joined == nullptr || (side == 0 && tests_existence(*op));
    if (inputs[side] == 0) continue;
    rows += inputs[side] * (keeps_its_rows ? 1
                                           : partners_in(op->inputs[1 - side], *op->inputs[side],
                                                         joined->conditions));
  }
  if (joined != nullptr) found += rows;
  return rows;
}

}  // namespace

double rows_joined_to_changes(const OpPtr& query, const ChangeCounter& changes_of) {
  double found = 0;
  changed_rows(query, changes_of, found);
  return found;
}

double rows_in_changed_partitions(const Op& window, double changes) {
  const double rows = std::max(sizes_of(window.input()).rows, 1.0);
  const double each = rows_that_share(window.input(), partition_of(window).value());
  return rows * -std::expm1(-changes * each / rows);
}

}  // namespace incremental_load::plan
