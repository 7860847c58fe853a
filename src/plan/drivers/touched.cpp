#include "plan/drivers/touched.hpp"

#include "plan/drivers/follower.hpp"

namespace incremental_load::plan {

Drivers Touched::of(const OpPtr& op, const ColumnSet& wanted) {
  count_visit(*op);
  if (evaluator_.is_abandoned() || !evaluator_.is_changed(op)) return {};
  const std::pair key(op, wanted & op->columns);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  Drivers drivers = by_operator(op, key.second);
  append(drivers, by_parameters(*op, key.second));
  if (evaluator_.is_abandoned()) return {};
  for (Driver& driver : drivers) {
    driver.derive(key.second);
    // Only a condition on an outer query can still be of use.
    std::erase_if(driver.pending, [&](const Pending& each) {
      return !overlap(each.condition.columns(), op->free);
    });
  }
  return known_[key] = unite(std::move(drivers), key.second);
}

Drivers Touched::by_operator(const OpPtr& op, const ColumnSet& wanted) {
  return match<Drivers>(
      op->node, [&](const Scan& node) { return of_scan(*op, node); },
      // Only their parameters can change them.
      [](const OneOf<Values, Function> auto&) { return Drivers{}; },
      [&](const Filter& node) { return of_filter(*op, node, wanted); },
      [&](const Project& node) { return of_project(*op, node, wanted); },
      [&](const Join& node) { return of_join(*op, node, wanted); },
      [&](const Apply&) {
        Drivers drivers = of(op->input(), wanted);
        append(drivers, reached_from_right(*op, {}, wanted));
        return drivers;
      },
      [&](const OneOf<Aggregate, Window, DistinctOn> auto&) { return of_partitioned(*op, wanted); },
      [&](const Order& node) {
        return node.only_sorts() ? of(op->input(), wanted) : of_partitioned(*op, wanted);
      },
      [&](const Union&) { return of_union(*op, wanted); },
      // One that has no stage.
      [](const Recursion&) { return Drivers{everything()}; },
      [&](const Fence&) {
        Drivers drivers = of(op->input(), wanted);
        for (Driver& driver : drivers) driver.rows = fence(driver.rows);
        return drivers;
      });
}

Drivers Touched::of_union(const Op& op, const ColumnSet& wanted) {
  Drivers drivers;
  for (size_t branch = 0; branch < op.inputs.size(); ++branch) {
    append(drivers, leaving_branch(of(branch_of(op, branch), wanted), op, branch));
  }
  return drivers;
}

Drivers Touched::of_scan(const Op& op, const Scan& node) {
  const OpPtr changes = evaluator_.changes_of(node, Column(integer_type()));
  return changes ? Drivers{{changes, op.columns}} : Drivers{};
}

Drivers Touched::of_filter(const Op& op, const Filter& node, const ColumnSet& wanted) {
  Drivers drivers =
      of(op.input(), Follower(evaluator_, op.free).with_correlation(wanted, node.conditions));
  for (Driver& driver : drivers) {
    driver.require(node.conditions, true);
    // While its parameters stand still, a condition is the same for old rows and new ones.
    const auto moves = [this](const Column& each) { return evaluator_.is_changed(each); };
    for (const Expr& each : node.conditions) {
      if (!each.parameters().empty() && std::ranges::none_of(each.parameters(), moves) &&
          driver.knows_exactly(each.columns())) {
        driver.rows = filter(driver.rows, {each});
      }
    }
  }
  return drivers;
}

Drivers Touched::of_project(const Op& op, const Project& node, const ColumnSet& wanted) {
  if (node.returns_set) return of(op.input(), wanted);
  ColumnSet wanted_below = wanted;
  for (const ComputedColumn& each : node.definitions) {
    if (wanted.contains(each.column)) wanted_below |= each.value.columns();
  }
  Drivers drivers = of(op.input(), wanted_below);
  for (Driver& driver : drivers) driver.define(node.definitions);
  return drivers;
}

// A changed row touches its whole group or partition; under LIMIT that is everything.
Drivers Touched::of_partitioned(const Op& op, const ColumnSet& wanted) {
  if (const std::optional<AsOf> found = as_of(op)) return of_as_of(op, *found);
  const ColumnSet partition = *partition_of(op);
  const bool needs_rows =
      op.as<Aggregate>() == nullptr && !is_subset(wanted & op.input()->columns, partition);
  Drivers drivers;
  for (Driver& driver : of(op.input(), needs_rows ? partition : wanted & partition)) {
    driver.detach(op.input()->columns - partition);
    driver.inexact |= inexact_among(partition & driver.known);
    if (needs_rows && (overlap(driver.known, partition) || !driver.pending.empty())) {
      append(drivers, rows_of_partitions(std::move(driver), op, wanted));
    } else {
      drivers.push_back(std::move(driver));
    }
  }
  return drivers;
}

// Trades partition columns, which are about to be lost, for other columns of the same rows.
Drivers Touched::rows_of_partitions(Driver partitions, const Op& op, const ColumnSet& wanted) {
  const Columns partition = as_list(partitions.known & op.input()->columns);
  ComputedColumns stand_ins;
  Columns stored;
  for (const Column& column : partition) {
    stand_ins.push_back({stored.emplace_back(column.type()), column});
  }
  partitions.define(stand_ins);
  partitions.detach(as_set(partition));
  for (const Column& column : partitions.known& partitions.pending_columns()) {
    stored.push_back(column);
  }
  partitions.known = as_set(stored);
  const SourcePtr rows = evaluator_.store({partitions.without_repeats(), stored});
  if (!rows) return {};

  Drivers drivers;
  for (const auto& pattern : evaluator_.split_by_nulls(rows, partition.size())) {
    Driver driver = partitions;
    driver.rows = scan(pattern.rows, stored);
    for (size_t i = 0; i < partition.size(); ++i) {
      driver.pending.push_back(
          {pattern.is_null[i] ? is_null(partition[i]) : equals(partition[i], stored[i]), true});
    }
    // Nothing leads to the rows that an outer join pads, but a filter above may reject their NULLs.
    const OpPtr& base = base_of(op.input());
    const bool may_be_padded = std::ranges::count(pattern.is_null, true) > 0 &&
                               base->as<Join>() != nullptr &&
                               base->as<Join>()->kind == Join::Kind::kLeft;
    const ColumnSet needed =
        may_be_padded ? wanted | (base->right()->columns & op.columns) : wanted;
    append(drivers, Follower(evaluator_, op.free).follow(std::move(driver), op.input(), needed));
  }
  return drivers;
}

}  // namespace incremental_load::plan
