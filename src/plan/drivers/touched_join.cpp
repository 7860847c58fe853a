// The driver rules for joins and subqueries.
#include "plan/drivers/follower.hpp"
#include "plan/drivers/touched.hpp"

namespace incremental_load::plan {

Drivers Touched::of_join(const Op& op, const Join& node, const ColumnSet& wanted) {
  if (node.kind == Join::Kind::kInner) return of_inner_join(op, node, wanted);
  if (node.kind != Join::Kind::kFull) return of_left_join(op, node, wanted);
  Drivers both = of(preserving_side(op, 0), wanted);
  append(both, of(preserving_side(op, 1), wanted));
  // Stored, or a chain of full joins would double the query at each step.
  Drivers drivers;
  for (Driver& driver : unite(std::move(both), wanted)) {
    if (driver.store(wanted, evaluator_)) drivers.push_back(std::move(driver));
  }
  return drivers;
}

// The touched rows of each side, joined to the old and new rows of the other.
Drivers Touched::of_inner_join(const Op& op, const Join& node, const ColumnSet& wanted) {
  Follower follower(evaluator_, op.free);
  const ColumnSet needed = follower.with_correlation(wanted, node.conditions);
  Drivers drivers;
  for (size_t side = 0; side < 2; ++side) {
    const OpPtr& other = op.inputs[1 - side];
    const bool goes_on = follower.has_something_for(everything(), *other, needed);
    for (Driver& driver : of(op.inputs[side], goes_on ? needed | linking_columns(op) : needed)) {
      driver.require(node.conditions, true);
      append(drivers, follower.follow(std::move(driver), other, needed));
    }
  }
  return drivers;
}

// As an inner join, plus the padded row of each left row that is reached. A semi-join and an
// anti-join are left joins of which no right column is wanted.
Drivers Touched::of_left_join(const Op& op, const Join& node, const ColumnSet& wanted) {
  Drivers drivers;
  if (!overlap(wanted, op.right()->columns)) {
    drivers = of(op.input(), wanted);
    append(drivers, reached_from_right(op, node.conditions, wanted));
    return drivers;
  }
  Follower follower(evaluator_, op.free);
  const ColumnSet needed = wanted | linking_columns(op);
  for (Driver& left : of(op.input(), needed)) {
    append(drivers, follower.follow_optional(std::move(left), op, wanted));
  }
  for (Driver& pair : reached_from_right(op, node.conditions, needed)) {
    if (!pair.store(needed, evaluator_)) continue;
    drivers.push_back(pair);
    pair.detach(op.right()->columns);
    append(drivers, follower.unmatched(std::move(pair), op, wanted));
  }
  return drivers;
}

// The left rows that a touched right row is, or was, a partner of.
Drivers Touched::reached_from_right(const Op& op, const Exprs& conditions,
                                    const ColumnSet& wanted) {
  Follower follower(evaluator_, op.free);
  const ColumnSet needed = follower.with_correlation(wanted, conditions);
  Drivers drivers;
  for (Driver& right : of(op.right(), wanted | columns_of(conditions))) {
    right.require(conditions, true);
    for (Driver& pair : follower.follow(std::move(right), op.input(), needed)) {
      if (!overlap(wanted, op.right()->columns)) pair.detach(op.right()->columns);
      drivers.push_back(std::move(pair));
    }
  }
  return drivers;
}

}  // namespace incremental_load::plan
