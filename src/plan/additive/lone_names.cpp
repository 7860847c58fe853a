#include "plan/additive/lone_names.hpp"

#include "plan/additive/calls.hpp"
#include "plan/analysis/sizes.hpp"

namespace incremental_load::plan {
namespace {

// With more rows for each name, most names are shared.
constexpr double kMostRowsPerLoneName = 1.25;

// The inputs whose rows each keep or lose their results, whatever becomes of the input's others.
size_t filterable_sides(const Op& op) {
  if (const auto* node = op.as<Join>(); node != nullptr && node->kind != Join::Kind::kFull) {
    return node->kind == Join::Kind::kInner && !is_lateral(op) ? 2 : 1;
  }
  return op.as<Filter>() != nullptr || op.as<Project>() != nullptr ? 1 : 0;
}

void collect_filterable_tables(const OpPtr& op, Ops& tables) {
  count_visit(*op);
  if (source_of(*op) && source_of(*op)->kind == Source::Kind::kTable) tables.push_back(op);
  for (size_t side = 0; side < filterable_sides(*op); ++side)
    collect_filterable_tables(op->inputs[side], tables);
}

OpPtr with_table_replaced(const OpPtr& op, const OpPtr& table, const OpPtr& rows) {
  if (op == table) return rows;
  Ops inputs = op->inputs;
  for (size_t side = 0; side < filterable_sides(*op); ++side)
    inputs[side] = with_table_replaced(inputs[side], table, rows);
  return with_inputs(op, std::move(inputs));
}

OpPtr rows_that_share(const OpPtr& table, const Columns& names) {
  const Column copies(bigint_type());
  const WindowCall counting{copies, sql(bigint_type(), "count(*)")};
  return filter(make(Window{names, {}, {}, {counting}}, {table}), {condition(copies, " > 1")});
}

// The positions of a key that is never NULL, and of which the scan has every column.
std::optional<Positions> scanned_key(const Scan& table) {
  for (const Positions& key : table.source->keys) {
    const auto is_usable = [&](size_t position) {
      return table.source->attributes[position].not_null && table.columns.contains(position);
    };
    if (std::ranges::all_of(key, is_usable)) return key;
  }
  return std::nullopt;
}

OpPtr split_at(const Aggregate& node, const OpPtr& input, const OpPtr& table, Stages& stages,
               const AggregateKeeper& keep) {
  const Scan& read = *table->as<Scan>();
  const std::optional<Positions> key = scanned_key(read);
  const Columns names = as_list(as_set(node.keys) & table->columns);
  if (!key || names.empty()) return nullptr;

  const Relation again = scan(read.source);
  Columns names_again;
  Aggregate by_key = node;
  ColumnSet ids;
  Exprs same_row;
  for (const auto& [position, column] : read.columns) {
    if (std::ranges::count(names, column) > 0) names_again.push_back(again.columns[position]);
    if (std::ranges::count(*key, position) == 0) continue;
    ids.insert(by_key.keys.emplace_back(column));
    same_row.push_back(equals(column, again.columns[position]));
  }
  if (overlap(ids, as_set(node.keys) | as_set(node.dependents)) || !has_long_groups(input, ids) ||
      !can_be_grouped(as_set(by_key.keys)) || !is_subset(ids, input->columns) ||
      group_size(table, as_set(names)) > kMostRowsPerLoneName) {
    return nullptr;
  }

  const OpPtr all = keep(by_key, input);
  const OpPtr shared = keep(node, with_table_replaced(input, table, rows_that_share(table, names)));
  if (!all || !shared) return nullptr;
  const OpPtr sharers = stages.stage(rows_that_share(again.op, names_again), columns_of(same_row));
  return union_all({join(Join::Kind::kAnti, all, sharers, same_row), shared},
                   as_list(make(node, {input})->columns));
}

}  // namespace

OpPtr split_by_lone_names(const Aggregate& node, const OpPtr& input, Stages& stages,
                          const AggregateKeeper& keep) {
  Ops tables;
  collect_filterable_tables(input, tables);
  for (const OpPtr& table : tables) {
    if (OpPtr split = split_at(node, input, table, stages, keep)) return split;
  }
  return nullptr;
}

}  // namespace incremental_load::plan
