// Windows over one table, for a part that does not show their partition. Drivers would trade the
// partitions for the keys of their rows, and restriction would trade those back.
#include "plan/analysis/keys.hpp"
#include "plan/refresh/by_upkeep.hpp"
#include "plan/restrict/lookup.hpp"

namespace incremental_load::plan {
namespace {

struct WindowedTable {
  OpPtr rows;
  Columns partition;
};

// None unless the query gives one row for each of the table's, from windows with one partition.
std::optional<WindowedTable> windowed_table(const OpPtr& query) {
  std::optional<WindowedTable> found;
  for (OpPtr op = query;; op = op->input()) {
    count_visit(*op);
    if (const auto* window = op->as<Window>()) {
      if (found && as_set(found->partition) != as_set(window->partition)) return std::nullopt;
      found = {op->input(), window->partition};
    } else if (op->as<Filter>() != nullptr || !is_row_by_row(*op)) {
      break;
    }
  }
  if (!found || !TableView::of(found->rows)) return std::nullopt;
  bool has_parameters = false;
  for_each_op(query, [&](const OpPtr& op) { has_parameters |= !op->parameters.empty(); });
  return has_parameters ? std::nullopt : found;
}

}  // namespace

std::optional<Refresh> refresh_by_partitions(const Part& part, Evaluator& evaluator) {
  if (!part.key || !part.drivers_are_a_key) return std::nullopt;
  const std::optional<WindowedTable> table = windowed_table(part.query.op);
  if (!table) return std::nullopt;
  const auto& [rows, partition] = *table;
  const Columns keys = at_positions(part.query.columns, part.driver_columns);
  const ColumnSet both = as_set(keys) | as_set(partition);
  // A staged row replaces the one with its key, which must therefore not be a window's result.
  const ColumnSet replaced_by = as_set(at_positions(part.query.columns, *part.key));
  if (keys.empty() || partition.empty() || overlap(as_set(keys), as_set(partition)) ||
      !is_subset(both | replaced_by, rows->columns) || !can_be_grouped(as_set(partition))) {
    return std::nullopt;
  }
  const OpPtr changes = evaluator.changes_of(*base_of(rows)->as<Scan>(), Column(integer_type()));
  const OpPtr changed =
      changes ? evaluator.materialize(replace_base(rows, changes), as_list(both)) : nullptr;
  if (!changed) return Refresh{};
  Refresh refresh{false, {{evaluator.store({distinct(changed, keys), keys}), part.driver_columns}}};
  refresh.staging_kind = Refresh::Staging::kSlicesAndMore;
  const SourcePtr partitions = evaluator.store({distinct(changed, partition), partition});
  const std::vector<Slice> slices =
      slices_of(partitions, {partition.begin(), partition.end()}, evaluator);
  if (const OpPtr now = new_rows(part.query, slices, evaluator))
    refresh.staging = {{now, part.query.columns}};
  return refresh;
}

}  // namespace incremental_load::plan
