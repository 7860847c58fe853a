#include "plan/locality/locality.hpp"

#include "plan/algebra/match.hpp"
#include "plan/analysis/keys.hpp"

namespace incremental_load::plan {
namespace {

using Where = Locality::Kind;

Locality central(std::string why) { return {.kind = Where::kCentral, .why = std::move(why)}; }

Locality of_scan(const Scan& node) {
  if (node.round) return {};
  const std::optional<Sharding>& sharding = node.source->sharding;
  if (!sharding) {
    return central(node.source->kind == Source::Kind::kTable
                       ? "it reads " + node.source->name + ", which is not distributed"
                       : "it is too large to plan as a whole");
  }
  if (!sharding->column) return {Where::kReplicated};
  Locality own{Where::kSharded, sharding->colocation};
  if (const auto column = node.columns.find(*sharding->column); column != node.columns.end())
    own.routing = own.sure = {column->second};
  return own;
}

// Across other types, such as times with and without a zone, equality need not be transitive.
bool equal_values_lie_together(const Type& one, const Type& other) {
  const auto is_integer = [](const Type& type) { return type.family == Type::Family::kInteger; };
  return (is_integer(one) && is_integer(other)) ||
         (one.family == Type::Family::kText && other.family == Type::Family::kText) ||
         one.sql == other.sql;
}

// Each equality of two columns, in both directions.
std::vector<std::pair<Column, Column>> equated_columns(const Exprs& conditions) {
  std::vector<std::pair<Column, Column>> pairs;
  for (const Expr& each : conditions) {
    const Comparison* equality = each.equality();
    if (equality == nullptr || !each.parameters().empty()) continue;
    const Column* left = equality->left.column();
    const Column* right = equality->right.column();
    if (left == nullptr || right == nullptr ||
        !equal_values_lie_together(*left->type(), *right->type())) {
      continue;
    }
    pairs.insert(pairs.end(), {{*left, *right}, {*right, *left}});
  }
  return pairs;
}

// Of the rows that meet the conditions. Any other column that those read is an outer one.
Locality where_met(Locality rows, const Exprs& conditions, const ColumnSet& columns) {
  const std::vector<std::pair<Column, Column>> pairs = equated_columns(conditions);
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    count_work(pairs.size());
    for (const auto& [near, far] : pairs) {
      if (!rows.routing.contains(near)) continue;
      rows.sure.insert(near);
      if (columns.contains(far)) {
        has_grown |= rows.routing.insert(far).second;
      } else if (rows.kind == Where::kSharded) {
        rows.ties.insert(far);
      }
    }
  }
  return rows;
}

// For what the shard groups cannot compute apart: one of them still can, if it has all the rows.
Locality tied_or_central(Locality rows, std::string why) {
  if (rows.ties.empty()) return central(std::move(why));
  rows.kind = Where::kTied;
  return rows;
}

// Clocks that are a moment apart nearly always agree on the others.
bool shows_small_steps(const Type& type) {
  using Family = Type::Family;
  return type.family != Family::kBoolean && type.family != Family::kInteger &&
         type.family != Family::kDate && type.family != Family::kText;
}

Locality of_project(const Project& node, Locality rows) {
  const auto is_clock = [](const Column& each) { return each.parameter()->is_clock; };
  for (const auto& [column, value] : node.definitions) {
    if (const Column* same = value.column()) {
      if (rows.routing.contains(*same)) rows.routing.insert(column);
      if (rows.sure.contains(*same)) rows.sure.insert(column);
    }
    if (shows_small_steps(*column.type()) && (overlap(value.columns(), rows.clocked) ||
                                              std::ranges::any_of(value.parameters(), is_clock))) {
      rows.clocked.insert(column);
    }
  }
  return rows;
}

bool leaves_a_choice(const Op& op, ColumnSet partition, const SortKeys& order) {
  for (const SortKey& key : order) partition.insert(key.column);
  return !Dependencies(op.input(), Dependencies::Of::kRows).is_key(partition);
}

// `does` says what the operator does to rows that may lie in different shards.
Locality of_partitions(const Op& op, Locality rows, const std::string& does,
                       const std::function<bool()>& chooses) {
  if (!rows.reads_shards()) {
    // A subquery that reads an outer row may choose anew for each.
    rows.is_arbitrary |= rows.kind == Where::kReplicated && op.free.empty() && chooses();
    return rows;
  }
  if (overlap(partition_of(op).value(), rows.sure)) return rows;
  return tied_or_central(std::move(rows), "it " + does + " rows of different shards");
}

constexpr const char* kNotLinked = "it joins tables on other than their distribution columns";

// The left side is the same in every shard group.
Locality join_to_shards(const Op& op, const Join& node, Locality right) {
  const ColumnSet& left = op.input()->columns;
  const ColumnSet inner_ties = right.ties & left;
  right.ties = right.ties - left;
  const bool needs_partner = node.kind == Join::Kind::kInner || node.kind == Join::Kind::kSemi;
  if (needs_partner && right.kind == Where::kSharded) {
    right.routing |= inner_ties;
    right.sure |= inner_ties;
    right = where_met(std::move(right), node.conditions, left | op.right()->columns);
    // Otherwise a row of a semi-join could find partners in several shards.
    if (node.kind == Join::Kind::kInner || overlap(right.sure, left)) return right;
  }
  if (node.kind != Join::Kind::kInner) right.sure.clear();
  return tied_or_central(std::move(right),
                         "it looks for the partners of a replicated row in all shards");
}

Locality full_join_of_shards(const Join& node, const Locality& left, const Locality& right) {
  Locality both{Where::kSharded, left.colocation, left.routing | right.routing};
  both.ties = left.ties & right.ties;
  for (const Join::Merged& each : node.merged) {
    if (left.routing.contains(each.left) && right.routing.contains(each.right))
      both.routing.insert(each.column);
    if (left.sure.contains(each.left) && right.sure.contains(each.right))
      both.sure.insert(each.column);
  }
  return both;
}

// The left side reads shards.
Locality join_from_shards(const Op& op, const Join& node, Locality left, const Locality& right) {
  const bool is_linked =
      right.kind == Where::kSharded &&
      std::ranges::any_of(equated_columns(node.conditions), [&](const auto& pair) {
        return left.routing.contains(pair.first) && right.routing.contains(pair.second);
      });
  if (node.kind == Join::Kind::kFull) {
    if (is_linked && left.kind == Where::kSharded) return full_join_of_shards(node, left, right);
    return central("it has a full join on other than two distribution columns");
  }
  if (right.reads_shards() && !is_linked && !overlap(right.ties, left.routing)) {
    left.ties = left.ties & right.ties;
    if (left.ties.empty()) return central(kNotLinked);
  }
  Locality pairs = left;
  pairs.routing |= right.routing;
  pairs.sure |= right.sure;
  if (left.kind == Where::kSharded && right.kind == Where::kSharded)
    pairs.ties |= right.ties - op.input()->columns;
  pairs = where_met(std::move(pairs), node.conditions, op.input()->columns | op.right()->columns);
  if (node.kind == Join::Kind::kInner || node.kind == Join::Kind::kSemi) return pairs;
  left.routing |= pairs.routing & op.right()->columns;
  return left;
}

Locality of_join(const Op& op, const Join& node, const Locality& left, const Locality& right) {
  Locality both;
  if (!left.reads_shards() && !right.reads_shards()) {
    both = {.kind = std::max(left.kind, right.kind),
            .is_arbitrary = left.is_arbitrary || right.is_arbitrary};
  } else if (left.is_arbitrary || right.is_arbitrary) {
    return central("it picks rows of a reference table, and shards could pick different ones");
  } else if (!left.reads_shards()) {
    both = join_to_shards(op, node, right);
  } else if (right.reads_shards() && left.colocation != right.colocation) {
    return central("it joins tables that are not co-located");
  } else {
    both = join_from_shards(op, node, left, right);
  }
  both.clocked = left.clocked | right.clocked;
  return both;
}

}  // namespace

const Locality& Localities::of(const OpPtr& op) {
  if (const auto found = known_.find(op); found != known_.end()) return found->second;
  count_visit(*op);
  Locality own = with_parameters(*op, derive(op));
  for (ColumnSet* columns : {&own.routing, &own.sure, &own.clocked})
    *columns = *columns & op->columns;
  return known_[op] = std::move(own);
}

Locality Localities::derive(const OpPtr& op) {
  for (const OpPtr& input : op->inputs) {
    if (of(input).kind == Where::kCentral) return of(input);
  }
  if (!op->hidden_sources.empty()) return central("a part of it must be read whole and compared");
  const auto input = [&] { return of(op->input()); };
  return match<Locality>(
      op->node, [](const Scan& node) { return of_scan(node); },
      [](const OneOf<Values, Function> auto&) { return Locality{}; },
      [&](const Fence&) { return input(); },
      [&](const Filter& node) { return where_met(input(), node.conditions, op->columns); },
      [&](const Project& node) { return of_project(node, input()); },
      [&](const Join& node) { return of_join(*op, node, input(), of(op->right())); },
      [&](const Apply& node) {
        Locality rows = of_join(*op, {Join::Kind::kLeft, {}}, input(), of(op->right()));
        if (node.value && rows.clocked.contains(*node.value)) rows.clocked.insert(node.result);
        return rows;
      },
      [&](const Aggregate& node) {
        return of_partitions(*op, input(), "groups", [&] {
          return std::ranges::count(node.calls, AggregateCall::Kind::kOther, &AggregateCall::kind) >
                 0;
        });
      },
      [&](const Window& node) {
        return of_partitions(*op, input(), "has a window over", [&] {
          return leaves_a_choice(*op, as_set(node.partition), node.order);
        });
      },
      [&](const DistinctOn& node) {
        return of_partitions(*op, input(), "has a DISTINCT ON over",
                             [&] { return leaves_a_choice(*op, as_set(node.keys), node.order); });
      },
      [&](const Order& node) {
        if (node.only_sorts()) return input();
        return of_partitions(*op, input(), "has a LIMIT over",
                             [&] { return leaves_a_choice(*op, {}, node.keys); });
      },
      [&](const Union& node) { return of_union(*op, node.branches, node.outputs); },
      [&](const Recursion& node) {
        if (input().reads_shards() || of(op->right()).reads_shards())
          return central("it has a recursion over a distributed table");
        return of_union(*op, node.branches, node.outputs);
      });
}

// Each shard group runs such a subquery for itself.
Locality Localities::with_parameters(const Op& op, Locality own) {
  for (const Column& column : op.parameters) {
    if (own.kind == Where::kCentral) break;
    const Locality& value = of(column.parameter()->query);
    if (value.kind > Where::kReplicated || value.is_arbitrary)
      return central("it has a subquery that needs more than one shard");
    own.kind = std::max(own.kind, value.kind);
  }
  return own;
}

Locality Localities::of_union(const Op& op, const std::vector<Columns>& branches,
                              const Columns& outputs) {
  Locality all{.routing = as_set(outputs), .sure = as_set(outputs)};
  bool are_all_sharded = true;
  for (size_t branch = 0; branch < branches.size(); ++branch) {
    const Locality& own = of(op.inputs[branch]);
    if (own.reads_shards()) {
      if (all.reads_shards() && all.colocation != own.colocation)
        return central("it combines tables that are not co-located");
      all.ties = all.reads_shards() ? all.ties & own.ties : own.ties;
      all.colocation = own.colocation;
    }
    all.kind = std::max(all.kind, own.kind);
    all.is_arbitrary |= own.is_arbitrary;
    are_all_sharded &= own.kind == Where::kSharded;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!own.routing.contains(branches[branch][i])) all.routing.erase(outputs[i]);
      if (!own.sure.contains(branches[branch][i])) all.sure.erase(outputs[i]);
      if (own.clocked.contains(branches[branch][i])) all.clocked.insert(outputs[i]);
    }
  }
  if (are_all_sharded || !all.reads_shards()) return all;
  if (all.is_arbitrary) all.ties.clear();
  return tied_or_central(std::move(all), "it combines distributed rows with others");
}

}  // namespace incremental_load::plan
