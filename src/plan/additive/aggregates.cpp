#include "plan/additive/aggregates.hpp"

#include "plan/additive/calls.hpp"
#include "plan/additive/decompose.hpp"
#include "plan/additive/delta.hpp"
#include "plan/additive/early_totals.hpp"
#include "plan/additive/late_columns.hpp"
#include "plan/additive/lone_names.hpp"
#include "plan/algebra/joins.hpp"
#include "plan/analysis/estimates.hpp"
#include "plan/analysis/preimage.hpp"
#include "plan/analysis/sizes.hpp"
#include "plan/analysis/traceable.hpp"
#include "plan/restrict/lookup.hpp"

namespace incremental_load::plan {
namespace {

using Kind = AggregateCall::Kind;

// Groups up to this size are read again. Totals that take several stages need long groups.
constexpr double kSmallGroup = 32;
// Unless that visits more pages than it takes to find and write a row in each stage of totals.
constexpr double kVisitsOfTotals = 10;
constexpr double kVisitsOfDistinctTotals = 40;

bool can_be_a_key(const Column& column) {
  return has_equality(column) && column.type()->is_storable;
}

ColumnSet grouped_columns(const Aggregate& node) {
  return as_set(node.keys) | as_set(node.dependents);
}

bool totals_would_fit(const Aggregate& node, const OpPtr& input) {
  Aggregate additive = node;
  std::erase_if(additive.calls,
                [](const AggregateCall& call) { return call.kind == Kind::kOther; });
  Columns columns = Totals(*make(additive, {input})).query().columns;
  // A key may be kept with its spelling.
  columns.insert(columns.end(), node.keys.size() + node.dependents.size(), Column(bytea_type()));
  return fits_in_a_row(columns);
}

// Over a linear input, and without DISTINCT. Keys such as 1.0 and 1.00 are totalled apart.
OpPtr totals_by_spelling(Aggregate node, const OpPtr& input, Stages& stages) {
  ComputedColumns spellings;
  for (const Column& key : inexact_among(grouped_columns(node))) {
    spellings.push_back({node.keys.emplace_back(bytea_type()), spelling_of(key)});
  }
  return stages.stage_totals(make(std::move(node), {project(input, std::move(spellings))}));
}

// The same, with one row for each group. It shows a value that one of the group's rows still has.
OpPtr plain_totals(const Aggregate& node, const OpPtr& input, Stages& stages) {
  if (inexact_among(grouped_columns(node)).empty()) return totals_by_spelling(node, input, stages);
  const Split steps = split(node.calls);
  return steps.combine(
      totals_by_spelling({node.keys, steps.partial, node.dependents}, input, stages), node.keys,
      node.dependents);
}

// Null if the input cannot be made so.
OpPtr linear_input(const Aggregate& node, const OpPtr& whole, Stages& stages) {
  OpPtr input = stages.make_linear(whole, make(node, {whole})->reads);
  return is_linear(input) ? input : nullptr;
}

// Of values of which at most one is not NULL. Many types have no max().
Expr the_only(const AggregateCall& call, const Column& value) {
  if (call.kind == Kind::kLeast || call.kind == Kind::kGreatest)
    return sql(value.type(), call.function + "(", value, ")");
  if (call.kind != Kind::kOther || value.type()->is_array)
    return sql(value.type(), "max(", value, ")");
  return sql(value.type(), "(array_agg(", value, ") FILTER (WHERE ", is_not_null(value), "))[1]");
}

// Puts together aggregates of the same groups, each of which has some of the calls.
OpPtr side_by_side(const Aggregate& node, const Ops& pieces) {
  Aggregate together{node.keys, {}, node.dependents};
  Union all{as_list(grouped_columns(node)),
            std::vector(pieces.size(), as_list(grouped_columns(node)))};
  Ops branches = pieces;
  for (const AggregateCall& call : node.calls) {
    const Column value = all.outputs.emplace_back(call.result.type());
    for (size_t i = 0; i < pieces.size(); ++i) {
      const bool has_it = pieces[i]->columns.contains(call.result);
      const Relation given = compute(branches[i], {has_it ? call.result : null_of(value.type())});
      branches[i] = given.op;
      all.branches[i].push_back(given.columns.front());
    }
    together.calls.push_back({call.result, the_only(call, value)});
  }
  return make(std::move(together), {make(std::move(all), std::move(branches))});
}

// Of the columns, what a call with DISTINCT tells apart beyond the keys.
ColumnSet distinct_columns(const AggregateCall& call) {
  return call.is_distinct ? call.call.columns() : ColumnSet{};
}

OpPtr early_totals(const Aggregate& node, const OpPtr& input, Stages& stages);

// count(DISTINCT x) is a count over the groups by x, and any other such call gives the same over
// those groups as over their rows.
OpPtr totals_with_distinct(const Aggregate& node, const OpPtr& input, Stages& stages) {
  Aggregate plain{node.keys, {}, node.dependents};
  std::map<std::pair<ColumnSet, bool>, Aggregate> by_arguments;
  for (const AggregateCall& call : node.calls) {
    if (!call.is_distinct) {
      plain.calls.push_back(call);
      continue;
    }
    const bool is_additive = call.kind != Kind::kOther;
    AggregateCall over_groups =
        is_additive ? additive_call(call.kind, call.function, call.argument) : call;
    over_groups.result = call.result;
    by_arguments
        .try_emplace({distinct_columns(call), is_additive},
                     Aggregate{node.keys, {}, node.dependents})
        .first->second.calls.push_back(over_groups);
  }
  Ops pieces;
  if (!plain.calls.empty()) {
    const OpPtr early = early_totals(plain, input, stages);
    pieces.push_back(early ? early : plain_totals(plain, input, stages));
  }
  const bool is_alone = pieces.size() + by_arguments.size() == 1;
  for (const auto& [group, outer] : by_arguments) {
    const ColumnSet columns = grouped_columns(node) | group.first;
    if (group.second) {
      const OpPtr values = plain_totals({as_list(columns)}, input, stages);
      pieces.push_back(plain_totals(outer, stages.make_linear(values, columns), stages));
      continue;
    }
    const OpPtr piece = make(outer, {totals_by_spelling({as_list(columns)}, input, stages)});
    // Or each change of another piece would compute it again.
    pieces.push_back(is_alone ? piece : stages.stage(piece, piece->columns));
  }
  return pieces.size() == 1 ? pieces.front() : side_by_side(node, pieces);
}

OpPtr totals(const Aggregate& node, const OpPtr& whole_input, Stages& stages) {
  const OpPtr input = linear_input(node, whole_input, stages);
  if (!input) return nullptr;
  return any_distinct(node.calls) ? totals_with_distinct(node, input, stages)
                                  : plain_totals(node, input, stages);
}

// A subquery's rows without the equalities that tie them to the outer row.
struct Uncorrelated {
  OpPtr rows;
  Exprs conditions;
};

// A bucket in the conditions becomes a column of the rows, which can then be grouped by it.
Uncorrelated with_columns_compared(OpPtr rows, Exprs conditions) {
  ComputedColumns buckets;
  for (Expr& each : conditions) {
    for (const Link& link : links({each}, each.columns() - rows->columns, rows->columns)) {
      if (monotone_root(link.far) == nullptr || !link.far.parameters().empty()) continue;
      buckets.push_back({Column(link.far.type()), link.far});
      each = equals(buckets.back().column, link.near);
    }
  }
  return {project(std::move(rows), std::move(buckets)), std::move(conditions)};
}

Uncorrelated uncorrelated(const OpPtr& subquery) {
  Exprs correlation;
  const auto is_lookup = [&](const Expr& each) {
    const std::vector<Link> found = links({each}, subquery->free, subquery->columns);
    return !found.empty() && each.parameters().empty() &&
           (found.front().far.column() != nullptr || monotone_root(found.front().far) != nullptr);
  };
  OpPtr rows = pull_up(subquery, is_lookup, correlation);
  return with_columns_compared(std::move(rows), std::move(correlation));
}

// Whether reading a group again costs little, now or once the advised index is there.
bool has_small_groups(const OpPtr& input, const ColumnSet& keys, const LookupSize& most) {
  const ColumnSet looked_up = keys & traceable(input).columns;
  if (looked_up.empty()) return false;
  const LookupSize size = size_of_lookup(input, looked_up);
  if (size.rows <= most.rows) return size.page_visits <= most.page_visits;
  // Without statistics a bucket may be of any size.
  const std::optional<TableView> table = TableView::of(input);
  const auto is_indexed_bucket = [&](const Column& key) {
    const Expr value = table->resolve(key);
    const Column* root = monotone_root(value);
    if (root == nullptr) return false;
    const Attribute& own = table->source().attributes[table->position_of(*root).value()];
    return own.is_sorted && own.span > 0 && sizes_of(input).group_size({key}) <= most.rows;
  };
  return table && std::ranges::any_of(looked_up, is_indexed_bucket);
}

// (SELECT sum(x) FROM t WHERE t.k = outer.k) becomes a lookup in the totals by k.
OpPtr correlated_totals(const Aggregate& node, const Uncorrelated& input, Stages& stages) {
  const ColumnSet keys = as_set(node.keys) | (columns_of(input.conditions) & input.rows->columns);
  if (any_distinct(node.calls) || !std::ranges::all_of(keys, can_be_a_key) ||
      !can_be_grouped(keys | as_set(node.dependents)) ||
      has_small_groups(input.rows, keys, {kLongGroup, kVisitsOfDistinctTotals})) {
    return nullptr;
  }
  const Split steps = split(node.calls);
  const OpPtr partials = totals(
      {as_list(keys), steps.partial, as_list(as_set(node.dependents) - keys)}, input.rows, stages);
  if (!partials) return nullptr;
  return steps.combine(filter(partials, input.conditions), node.keys, node.dependents);
}

OpPtr totals_if_they_pay(const Aggregate& node, const OpPtr& input, Stages& stages) {
  const LookupSize small = any_distinct(node.calls)
                               ? LookupSize{kLongGroup, kVisitsOfDistinctTotals}
                               : LookupSize{kSmallGroup, kVisitsOfTotals};
  if (!node.is_shared && has_small_groups(input, as_set(node.keys), small)) return nullptr;
  return totals(node, input, stages);
}

OpPtr early_totals(const Aggregate& node, const OpPtr& input, Stages& stages) {
  const auto stage_side = [&](const Aggregate& own, const OpPtr& side) {
    const OpPtr linear = totals_would_fit(own, side) ? linear_input(own, side, stages) : nullptr;
    return linear ? totals_by_spelling(own, linear, stages) : nullptr;
  };
  const std::optional<EarlyTotals> early = total_early(node, input, stage_side);
  if (!early) return nullptr;
  Aggregate combining = *early->aggregate->as<Aggregate>();
  combining.is_shared = node.is_shared;
  const OpPtr again = totals_if_they_pay(combining, early->aggregate->input(), stages);
  return project(again ? again : early->aggregate, early->results);
}

// Sums of floats and their like, and DISTINCT in any other call, cost more to keep than a count. So
// they wait until the statistics show that the groups are large.
bool may_pay(const Aggregate& node, const Uncorrelated& input) {
  // Each argument of DISTINCT takes two stages, and every change must pass through all of them.
  constexpr size_t kMostDistinctArguments = 6;
  std::set<ColumnSet> arguments;
  for (const AggregateCall& call : node.calls) {
    if (call.is_distinct) arguments.insert(distinct_columns(call));
  }
  if (arguments.size() > kMostDistinctArguments && !node.keys.empty()) return false;
  double most = 0;
  for (const AggregateCall& call : node.calls) {
    if (call.kind == Kind::kOfSums) most = std::max(most, kSmallGroup);
    if (call.kind == Kind::kOther) most = kLongGroup;
  }
  return most == 0 ||
         group_size(input.rows, as_set(node.keys) | columns_of(input.conditions)) > most;
}

bool can_be_kept(const Aggregate& node, const Op& input) {
  const auto is_keepable = [&](const AggregateCall& call) {
    const ColumnSet columns = distinct_columns(call);
    return (call.kind != Kind::kOther || (call.is_distinct && call.call.parameters().empty())) &&
           is_subset(call.call.columns(), input.columns) &&
           std::ranges::all_of(columns, can_be_a_key) &&
           (columns.empty() || can_be_grouped(columns | grouped_columns(node)));
  };
  return std::ranges::all_of(grouped_columns(node), can_be_a_key) &&
         is_subset(grouped_columns(node), input.columns) &&
         std::ranges::all_of(node.calls, is_keepable);
}

}  // namespace

OpPtr keep_as_totals(const OpPtr& aggregate, Stages& stages) {
  Aggregate node = std::get<Aggregate>(aggregate->node);
  if (!can_be_kept(node, *aggregate->input())) return nullptr;
  Uncorrelated input = uncorrelated(aggregate->input());
  if (!input.rows->free.empty() || is_unchanging(input.rows) || !may_pay(node, input))
    return nullptr;
  const Decomposed sums = decompose(node.calls);
  node.calls = sums.calls;
  input.rows = project(input.rows, sums.arguments);
  if (!totals_would_fit(node, input.rows)) return nullptr;

  OpPtr kept;
  if (!input.conditions.empty()) {
    kept = correlated_totals(node, input, stages);
  } else if (any_distinct(node.calls)) {
    const auto keep = [&stages](Aggregate own, const OpPtr& rows) {
      const LateColumns late(own, rows);
      const OpPtr groups = totals_if_they_pay(own, rows, stages);
      return groups ? late.add_to(groups) : nullptr;
    };
    kept = split_by_lone_names(node, input.rows, stages, keep);
    if (!kept) kept = keep(node, input.rows);
  } else {
    kept = early_totals(node, input.rows, stages);
    if (!kept) kept = totals_if_they_pay(node, input.rows, stages);
  }
  return kept ? project(kept, sums.results) : nullptr;
}

OpPtr test_distinct_values(const OpPtr& op, Stages& stages) {
  const auto* joined = op->as<Join>();
  const Uncorrelated right = joined != nullptr
                                 ? with_columns_compared(op->right(), joined->conditions)
                                 : uncorrelated(op->right());
  const ColumnSet keys = columns_of(right.conditions) & right.rows->columns;
  if (keys.empty() || !right.rows->free.empty() || is_unchanging(right.rows) ||
      !std::ranges::all_of(keys, can_be_a_key) || !can_be_grouped(keys) ||
      !has_long_groups(right.rows, keys)) {
    return nullptr;
  }
  const Aggregate node{as_list(keys)};
  const OpPtr linear = linear_input(node, right.rows, stages);
  if (!linear) return nullptr;
  const OpPtr values = totals_by_spelling(node, linear, stages);
  if (joined != nullptr) return join(joined->kind, op->input(), values, right.conditions);
  return with_inputs(op, {op->input(), filter(values, right.conditions)});
}

}  // namespace incremental_load::plan
