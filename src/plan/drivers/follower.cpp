#include "plan/drivers/follower.hpp"

#include <stdexcept>

#include "plan/algebra/prune.hpp"
#include "plan/analysis/estimates.hpp"
#include "plan/restrict/lookup.hpp"

namespace incremental_load::plan {
namespace {

// The pending conditions that a join of the driver to `columns` can test.
struct Way {
  enum Strength { kNone, kWeak, kEquality };

  Exprs conditions;
  std::vector<Pending> remaining;
  Strength strength = kNone;
};

Way find_way(const Driver& driver, const ColumnSet& columns) {
  Substitution derived = driver.derivable();
  std::erase_if(derived, [&](const auto& entry) { return columns.contains(entry.first); });
  Way way;
  for (const Pending& each : driver.pending) {
    const Expr test = each.condition.inlined(derived);
    const bool is_testable = overlap(test.columns(), columns) &&
                             is_subset(test.columns() - columns, driver.known) &&
                             tolerates(test, driver.inexact);
    if (!is_testable || test != each.condition) way.remaining.push_back(each);
    if (!is_testable) continue;
    way.conditions.push_back(test);
    if (!links({test}, driver.known, columns).empty()) {
      way.strength = Way::kEquality;
    } else if (each.leads || overlap(test.columns(), driver.known)) {
      way.strength = std::max(way.strength, Way::kWeak);
    }
  }
  return way;
}

Way::Strength reach(const Driver& driver, const Op& op) {
  const Way::Strength strength = find_way(driver, op.columns).strength;
  return overlap(op.free, driver.known) ? std::max(strength, Way::kWeak) : strength;
}

double rows_found(const Driver& driver, const OpPtr& op) {
  const ColumnSet looked_up =
      linked_columns(find_way(driver, op->columns).conditions, driver.known, op->columns);
  return looked_up.empty() ? kUnknownRows : rows_per_value(op, looked_up);
}

// Whether one row of a filtered table can rule out many rows of the other side.
bool narrows(const Driver& driver, const OpPtr& table, const OpPtr& other) {
  constexpr double kManyPartners = 8;
  return table->as<Filter>() != nullptr && table->input()->as<Scan>() != nullptr &&
         table->free.empty() && other->free.empty() && table->parameters.empty() &&
         rows_found(driver, table) <= 1 && rows_found(driver, other) >= kManyPartners;
}

bool rules_out_padding(const Driver& driver, const Op& side) {
  return std::ranges::any_of(driver.pending, [&](const Pending& each) {
    return rejects_nulls(each.condition, side.columns);
  });
}

}  // namespace

ColumnSet linking_columns(const Op& join) {
  return join.reads | (join.right()->free & join.input()->columns);
}

ColumnSet Follower::with_correlation(ColumnSet needed, const Exprs& conditions) const {
  for (const Expr& each : conditions) {
    if (overlap(each.columns(), outer_)) needed |= each.columns();
  }
  return needed;
}

bool Follower::has_something_for(const Driver& driver, const Op& op,
                                 const ColumnSet& needed) const {
  if (overlap(op.free, outer_)) return true;
  const Substitution derived = driver.derivable();
  return std::ranges::any_of(needed & op.columns,
                             [&](const Column& column) { return !derived.contains(column); });
}

Drivers Follower::follow(Driver driver, const OpPtr& op, const ColumnSet& needed) {
  count_visit(*op);
  if (evaluator_.is_abandoned()) return {};
  Drivers drivers = has_something_for(driver, *op, needed) ? into(std::move(driver), op, needed)
                                                           : Drivers{std::move(driver)};
  if (evaluator_.is_abandoned()) return {};
  for (Driver& each : drivers) {
    each.derive(needed & op->columns);
    each.give_up_on(op->columns);
  }
  return unite(std::move(drivers), needed);
}

Drivers Follower::into(Driver driver, const OpPtr& op, const ColumnSet& needed) {
  return match<Drivers>(
      op->node,
      [&](const OneOf<Scan, Values, Function> auto&) {
        return into_leaf(std::move(driver), op, needed);
      },
      [&](const Filter& node) {
        driver.require(node.conditions, false);
        return follow(std::move(driver), op->input(), with_correlation(needed, node.conditions));
      },
      [&](const Project& node) { return into_project(std::move(driver), *op, node, needed); },
      [&](const Join& node) { return into_join(std::move(driver), *op, node, needed); },
      [&](const Aggregate&) { return into_aggregate(std::move(driver), *op, needed); },
      [&](const Union&) { return into_union(driver, *op, needed); },
      [&](const Recursion&) { return Drivers{std::move(driver)}; },
      [&](const Fence&) { return into_fence(std::move(driver), *op, needed); },
      // These give some of their input's rows, perhaps with more columns.
      [&](const OneOf<Apply, Window, DistinctOn, Order> auto&) {
        return follow(std::move(driver), op->input(), needed);
      });
}

Drivers Follower::into_union(const Driver& driver, const Op& op, const ColumnSet& needed) {
  Drivers drivers;
  for (size_t branch = 0; branch < op.inputs.size(); ++branch) {
    append(drivers, leaving_branch(follow(driver, branch_of(op, branch), needed), op, branch));
  }
  return drivers;
}

// A condition on the fenced rows alone may fail on those that the fence keeps out, so it waits.
Drivers Follower::into_fence(Driver driver, const Op& op, const ColumnSet& needed) {
  Exprs waiting;
  std::erase_if(driver.pending, [&](const Pending& each) {
    if (each.leads || !each.condition.reads_only(op.columns)) return false;
    waiting.push_back(each.condition);
    return true;
  });
  Drivers drivers = follow(std::move(driver), op.input(), needed | columns_of(waiting));
  for (Driver& each : drivers) {
    each.rows = fence(each.rows);
    each.require(waiting, false);
  }
  return drivers;
}

// Joining to today's rows alone would lose those that went in the same window.
Drivers Follower::into_leaf(Driver driver, const OpPtr& op, const ColumnSet& needed) {
  if (overlap(driver.known, op->columns)) throw std::logic_error("a driver met a table twice");
  if (!op->parameters.empty() || !driver.knows_exactly(op->free)) return {std::move(driver)};
  Way way = find_way(driver, op->columns);
  const bool is_small = op->as<Values>() != nullptr || !op->free.empty();
  if (way.strength == Way::kNone && !is_small) return {std::move(driver)};

  driver.pending = std::move(way.remaining);
  if (!driver.store(needed | columns_of(way.conditions) | op->free, evaluator_)) return {};
  Ops joined = {look_up(Join::Kind::kInner, driver.rows, op, way.conditions, evaluator_)};
  const Column sign(integer_type());
  const auto* table = op->as<Scan>();
  if (const OpPtr changes = table != nullptr ? evaluator_.changes_of(*table, sign) : nullptr) {
    joined.push_back(join(Join::Kind::kInner, driver.rows,
                          filter(changes, {condition(sign, " < 0")}), way.conditions));
  }
  driver.known = (driver.known | op->columns) & (needed | driver.pending_columns());
  driver.inexact = driver.inexact & driver.known;
  driver.rows = union_all(std::move(joined), as_list(driver.known));
  return {std::move(driver)};
}

Drivers Follower::into_project(Driver driver, const Op& op, const Project& node,
                               const ColumnSet& needed) {
  if (node.returns_set) return follow(std::move(driver), op.input(), needed);
  ComputedColumns stable;
  ColumnSet needed_below = needed;
  for (const ComputedColumn& each : node.definitions) {
    if (!each.value.parameters().empty()) continue;
    stable.push_back(each);
    if (needed.contains(each.column)) needed_below |= each.value.columns();
  }
  const Substitution definitions = substitution_of(stable);
  for (Pending& each : driver.pending) each.condition = each.condition.inlined(definitions);
  driver.settle();
  Drivers drivers = follow(std::move(driver), op.input(), needed_below);
  for (Driver& each : drivers) each.define(stable);
  return drivers;
}

// A group has the keys of its rows, and nothing else in common with them.
Drivers Follower::into_aggregate(Driver driver, const Op& op, const ColumnSet& needed) {
  const ColumnSet keys = *partition_of(op);
  if (keys.empty()) return {std::move(driver)};
  const ColumnSet inexact = inexact_among(keys);
  driver.give_up_on(op.columns - keys);
  std::erase_if(driver.pending,
                [&](const Pending& each) { return !tolerates(each.condition, inexact); });
  Drivers drivers = follow(std::move(driver), op.input(), needed - (op.columns - keys));
  for (Driver& each : drivers) {
    each.detach(op.input()->columns - keys);
    each.inexact |= inexact & each.known;
  }
  return drivers;
}

Drivers Follower::into_join(Driver driver, const Op& op, const Join& node,
                            const ColumnSet& needed) {
  if (node.kind == Join::Kind::kSemi || node.kind == Join::Kind::kAnti) {
    return follow(std::move(driver), op.input(), needed);
  }
  if (node.kind == Join::Kind::kFull) {
    // One way is enough then. Both would double the work at each join of a chain.
    for (size_t side = 0; side < 2; ++side) {
      if (rules_out_padding(driver, *op.inputs[side])) {
        return follow(std::move(driver), preserving_side(op, side), needed);
      }
    }
    Drivers drivers = follow(driver, preserving_side(op, 0), needed);
    append(drivers, follow(std::move(driver), preserving_side(op, 1), needed));
    return drivers;
  }
  if (node.kind == Join::Kind::kInner || rules_out_padding(driver, *op.right())) {
    return into_inner_join(std::move(driver), op, node, needed);
  }
  if (!overlap(needed, op.right()->columns)) return follow(std::move(driver), op.input(), needed);
  Drivers drivers;
  for (Driver& left : follow(std::move(driver), op.input(), needed | linking_columns(op))) {
    append(drivers, follow_optional(std::move(left), op, needed));
  }
  return drivers;
}

Drivers Follower::into_inner_join(Driver driver, const Op& op, const Join& node,
                                  const ColumnSet& needed_here) {
  const ColumnSet needed = with_correlation(needed_here, node.conditions);
  driver.require(node.conditions, false);
  const auto rank = [&](const OpPtr& side) {
    return std::pair(reach(driver, *side), has_something_for(driver, *side, needed));
  };
  for (size_t side = 0; side < 2; ++side) {
    const OpPtr& other = op.inputs[1 - side];
    if (!has_something_for(driver, *other, needed) || !narrows(driver, op.inputs[side], other))
      continue;
    Drivers drivers;
    const OpPtr& sieve = op.inputs[side];
    for (Driver& each :
         follow(std::move(driver), sieve, needed | linking_columns(op) | sieve->reads)) {
      append(drivers, follow(std::move(each), other, needed));
    }
    return drivers;
  }
  const bool starts_right = rank(op.right()) > rank(op.input());
  const OpPtr& first = op.inputs[starts_right ? 1 : 0];
  const OpPtr& second = op.inputs[starts_right ? 0 : 1];
  const bool goes_on = has_something_for(driver, *second, needed);
  Drivers drivers;
  // From a lateral subquery, its own conditions are the way to the rows that it is run for.
  Follower into_first(evaluator_, starts_right && goes_on ? outer_ | first->free : outer_);
  for (Driver& each : into_first.follow(std::move(driver), first,
                                        goes_on ? needed | linking_columns(op) : needed)) {
    append(drivers, follow(std::move(each), second, needed));
  }
  return drivers;
}

Drivers Follower::follow_optional(Driver driver, const Op& left_join, const ColumnSet& needed) {
  if (!driver.store(needed | linking_columns(left_join), evaluator_)) return {};
  Driver with_partner = driver;
  with_partner.require(left_join.as<Join>()->conditions, false);
  Drivers drivers = follow(std::move(with_partner), left_join.right(), needed);
  append(drivers, unmatched(std::move(driver), left_join, needed));
  return drivers;
}

// Padding every row would be right too, but would touch the NULL group on each change.
Drivers Follower::unmatched(Driver driver, const Op& left_join, const ColumnSet& needed) {
  const Exprs& conditions = left_join.as<Join>()->conditions;
  const OpPtr right = prune(left_join.right(), left_join.reads);
  const ColumnSet compared = (left_join.reads - right->columns) | right->free;
  bool has_parameters = !left_join.parameters.empty();
  for_each_op(right, [&](const OpPtr& op) { has_parameters |= !op->parameters.empty(); });
  const auto* table = base_of(right)->as<Scan>();
  if (table != nullptr && !has_parameters && !is_fenced(right) && driver.knows_exactly(compared)) {
    if (!driver.store(needed | compared, evaluator_)) return {};
    Ops rows = {look_up(Join::Kind::kAnti, driver.rows, right, conditions, evaluator_)};
    if (const OpPtr changes = evaluator_.changes_of(*table, Column(integer_type()))) {
      rows.push_back(
          join(Join::Kind::kSemi, driver.rows, replace_base(right, changes), conditions));
    }
    driver.rows = union_all(std::move(rows), as_list(driver.known));
  }
  driver.pad(left_join.right()->columns & (needed | driver.pending_columns()));
  return {std::move(driver)};
}

}  // namespace incremental_load::plan
