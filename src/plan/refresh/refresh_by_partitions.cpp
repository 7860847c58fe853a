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
  std::vector<const Window*> windows = {};
};

// None unless the query gives one row for each of the table's, from windows with one partition.
std::optional<WindowedTable> windowed_table(const OpPtr& query) {
  std::optional<WindowedTable> found;
  for (OpPtr op = query;; op = op->input()) {
    count_visit(*op);
    if (const auto* window = op->as<Window>()) {
      if (found && as_set(found->partition) != as_set(window->partition)) return std::nullopt;
      if (!found) found = {nullptr, window->partition};
      found->rows = op->input();
      found->windows.push_back(window);
    } else if (op->as<Filter>() != nullptr || !is_row_by_row(*op)) {
      break;
    }
  }
  if (!found || !TableView::of(found->rows)) return std::nullopt;
  bool has_parameters = false;
  for_each_op(query, [&](const OpPtr& op) { has_parameters |= !op->parameters.empty(); });
  return has_parameters ? std::nullopt : found;
}

bool tells_peers_apart(const Window& window) {
  using Kind = WindowCall::Kind;
  return std::ranges::any_of(window.calls, [&](const WindowCall& call) {
    if (call.kind == Kind::kOfFrame) return window.frame.counts_rows || !call.ignores_order;
    return call.kind != Kind::kRank && call.kind != Kind::kDenseRank;
  });
}

// A sort key such that a row keeps its results while all changes come after it.
std::optional<SortKey> forward_key(const WindowedTable& table) {
  const SortKeys& order = table.windows.front()->order;
  if (order.empty() || !order.front().is_usual()) return std::nullopt;
  const Column& column = order.front().column;
  if (!table.rows->columns.contains(column) || as_set(table.partition).contains(column) ||
      !std::ranges::all_of(table.partition,
                           [](const Column& each) { return each.type()->is_sortable; })) {
    return std::nullopt;
  }
  const Dependencies dependencies(table.rows, Dependencies::Of::kRows);
  const auto looks_back = [&](const Window* window) {
    ColumnSet sorted = as_set(table.partition);
    for (const SortKey& key : window->order) {
      if (key.is_usual()) sorted.insert(key.column);
    }
    // Rows that are kept and rows that are computed again must agree on the order of peers.
    return !window->order.empty() && window->order.front() == order.front() &&
           window->needs_no_later_row(true) &&
           (!tells_peers_apart(*window) || dependencies.is_key(sorted));
  };
  if (!std::ranges::all_of(table.windows, looks_back)) return std::nullopt;
  return order.front();
}

// Each changed partition, and after that the least value that a change of it has for `key`.
Relation first_changes(const OpPtr& changed, const Columns& partition, const SortKey& key) {
  SortKeys order;
  for (const Column& column : partition) order.push_back({column});
  order.push_back(key);
  Columns columns = partition;
  columns.push_back(key.column);
  return {make(DistinctOn{partition, order}, {changed}), columns};
}

// A NULL on either side keeps the row, which is then merely compared.
OpPtr from_first_changes(const OpPtr& rows, const Columns& partition, const SortKey& key,
                         const SourcePtr& firsts) {
  const Relation first = scan(firsts);
  Exprs is_earlier = {key.reversed().comes_after(first.columns.back())};
  for (size_t i = 0; i < partition.size(); ++i)
    is_earlier.push_back(equals(partition[i], first.columns[i]));
  return join(Join::Kind::kAnti, rows, first.op, std::move(is_earlier));
}

// The part's new rows that these changes may have altered. Null for none.
OpPtr rows_reached(const Part& part, const Columns& partition, const std::optional<SortKey>& key,
                   const OpPtr& changed, Evaluator& evaluator) {
  const SourcePtr partitions =
      evaluator.store(key ? first_changes(changed, partition, *key)
                          : Relation{distinct(changed, partition), partition});
  const std::vector<Slice> slices =
      slices_of(partitions, {partition.begin(), partition.end()}, evaluator);
  if (!key) return new_rows(part.query, slices, evaluator);
  const Columns needed =
      as_list(as_set(part.query.columns) | as_set(partition) | ColumnSet{key->column});
  Ops parts;
  for (const Relation& rows : restrict_to({part.query.op, needed}, slices, evaluator))
    parts.push_back(from_first_changes(rows.op, partition, *key, partitions));
  if (parts.empty()) return nullptr;
  return evaluator.materialize(union_all(std::move(parts), part.query.columns), part.query.columns);
}

}  // namespace

std::optional<Refresh> refresh_by_partitions(const Part& part, Evaluator& evaluator) {
  if (!part.key || !part.drivers_are_a_key) return std::nullopt;
  const std::optional<WindowedTable> table = windowed_table(part.query.op);
  if (!table) return std::nullopt;
  const OpPtr& rows = table->rows;
  const Columns& partition = table->partition;
  const Columns keys = at_positions(part.query.columns, part.driver_columns);
  ColumnSet read = as_set(keys) | as_set(partition);
  // A staged row replaces the one with its key, which must therefore not be a window's result.
  const ColumnSet replaced_by = as_set(at_positions(part.query.columns, *part.key));
  if (keys.empty() || partition.empty() || overlap(as_set(keys), as_set(partition)) ||
      !is_subset(read | replaced_by, rows->columns) || !can_be_grouped(as_set(partition))) {
    return std::nullopt;
  }
  const std::optional<SortKey> forward = forward_key(*table);
  if (forward) read.insert(forward->column);
  const OpPtr changes = evaluator.changes_of(*base_of(rows)->as<Scan>(), Column(integer_type()));
  const OpPtr changed =
      changes ? evaluator.materialize(replace_base(rows, changes), as_list(read)) : nullptr;
  if (!changed) return Refresh{};
  Refresh refresh{false, {{evaluator.store({distinct(changed, keys), keys}), part.driver_columns}}};
  refresh.staging_kind = Refresh::Staging::kSlicesAndMore;
  if (const OpPtr now = rows_reached(part, partition, forward, changed, evaluator))
    refresh.staging = {{now, part.query.columns}};
  return refresh;
}

}  // namespace incremental_load::plan
