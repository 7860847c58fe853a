// Hands the signed change of a part straight to its table. Drivers would look the changed
// rows up to learn their keys, and then look them up again by those keys.
#include <ranges>

#include "plan/additive/delta.hpp"
#include "plan/refresh/by_upkeep.hpp"

namespace incremental_load::plan {
namespace {

// Counting the partners of a changed right side costs more than drivers do.
bool has_cheap_delta(const OpPtr& op, Evaluator& evaluator) {
  count_visit(*op);
  if (!evaluator.is_changed(op)) return true;
  if (op->as<Scan>() != nullptr) return true;
  if (!has_delta_rule(*op)) return false;
  const auto* joined = op->as<Join>();
  if (joined != nullptr && joined->kind != Join::Kind::kInner && evaluator.is_changed(op->right()))
    return false;
  return std::ranges::all_of(op->inputs,
                             [&](const OpPtr& input) { return has_cheap_delta(input, evaluator); });
}

// Columns, as stored ones and what is computed from those.
struct Lifted {
  ColumnSet stored;
  // From the top down.
  std::vector<ComputedColumns> definitions = {};

  OpPtr over(OpPtr rows) const {
    for (const ComputedColumns& each : std::views::reverse(definitions))
      rows = project(std::move(rows), each);
    return rows;
  }
};

// Pairs of old and new rows that never stood together must cancel. That is sure for stored values,
// so expressions wait until they have. False if one of the columns cannot wait.
bool lift(const OpPtr& op, bool is_padded, Lifted& lifted) {
  count_visit(*op);
  if (op->as<Scan>() != nullptr || !overlap(lifted.stored, op->columns)) return true;
  if (const auto* joined = op->as<Join>()) {
    return joined->kind != Join::Kind::kFull &&
           lift(op->right(), is_padded || joined->kind != Join::Kind::kInner, lifted) &&
           lift(op->input(), is_padded, lifted);
  }
  if (!is_row_by_row(*op)) return false;
  if (const auto* node = op->as<Project>()) {
    ComputedColumns needed;
    for (const ComputedColumn& each : node->definitions) {
      if (lifted.stored.erase(each.column) == 0) continue;
      if (is_padded && each.value.column() == nullptr) return false;
      needed.push_back(each);
    }
    for (const ComputedColumn& each : needed) lifted.stored |= each.value.columns();
    lifted.definitions.push_back(std::move(needed));
  }
  return lift(op->input(), is_padded, lifted);
}

// Written out one after the other, the definitions of such a query could grow beyond measure.
bool has_fence(const OpPtr& query) {
  bool found = false;
  for_each_op(query, [&](const OpPtr& op) { found |= op->as<Fence>() != nullptr; });
  return found;
}

// What is left of a signed change when its pairs have cancelled.
struct NetChange {
  OpPtr all;
  OpPtr came;
  OpPtr went;
};

std::optional<NetChange> net_change(const OpPtr& query, Columns columns, Evaluator& evaluator) {
  const Column sign(integer_type());
  const OpPtr changes = delta(query, as_set(columns), sign, evaluator);
  if (!changes || is_nothing(changes)) return std::nullopt;
  const SourcePtr net = evaluator.store_net({changes, columns}, sign);
  if (!net) return std::nullopt;
  const Column came = columns.emplace_back(boolean_type());
  const OpPtr all = scan(net, columns);
  return NetChange{all, filter(all, {came}), filter(all, {condition("NOT ", came)})};
}

std::optional<Refresh> refresh_keyed(const Part& part, Evaluator& evaluator) {
  const auto& [query, columns] = part.query;
  Lifted lifted{as_set(columns)};
  if (has_fence(query) || !lift(query, false, lifted)) return std::nullopt;
  const std::optional<NetChange> net = net_change(query, as_list(lifted.stored), evaluator);
  if (!net) return Refresh{};
  const Columns keys = at_positions(columns, part.driver_columns);
  return Refresh{
      false,
      {{evaluator.store({distinct(lifted.over(net->all), keys), keys}), part.driver_columns}},
      {{lifted.over(net->came), columns}}};
}

// A pair that fails to cancel leaves a row that went and is not in the table, so the merge sees it.
Refresh refresh_bag(const Part& part, Evaluator& evaluator) {
  const auto& [query, columns] = part.query;
  const std::optional<NetChange> net = net_change(query, as_list(as_set(columns)), evaluator);
  if (!net) return {};
  Refresh refresh{.staging = {{net->came, columns}},
                  .staging_kind = Refresh::Staging::kSigned,
                  .went = evaluator.store({net->went, columns})};
  if (!refresh.went) return refresh;
  const Relation went = scan(refresh.went);
  const Columns found_by = at_positions(went.columns, part.driver_columns);
  refresh.sets = {{evaluator.store({distinct(went.op, found_by), found_by}), part.driver_columns}};
  return refresh;
}

}  // namespace

std::optional<Refresh> refresh_by_signs(const Part& part, Evaluator& evaluator) {
  const bool is_bag = !part.key && part.holds_rows_as_given;
  if (part.driver_columns.empty() || (!part.drivers_are_a_key && !is_bag) ||
      !has_cheap_delta(part.query.op, evaluator)) {
    return std::nullopt;
  }
  if (part.drivers_are_a_key) return refresh_keyed(part, evaluator);
  return refresh_bag(part, evaluator);
}

}  // namespace incremental_load::plan
