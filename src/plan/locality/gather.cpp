#include "plan/locality/gather.hpp"

#include <utility>

#include "plan/additive/calls.hpp"
#include "plan/additive/decompose.hpp"
#include "plan/algebra/match.hpp"
#include "plan/algebra/prune.hpp"
#include "plan/analysis/keys.hpp"

namespace incremental_load::plan {
namespace {

// More would only make the index larger.
constexpr size_t kMostColumnsToFindBy = 4;

void add_once(Columns& columns, const Column& column) {
  if (std::ranges::find(columns, column) == columns.end()) columns.push_back(column);
}

std::optional<Columns> key_of_piece(const OpPtr& op, const ColumnSet& needed,
                                    const Locality& rows) {
  Columns candidates = as_list(needed);
  for (const Column& column : op->columns - needed - rows.clocked) {
    if (column.type()->is_storable) candidates.push_back(column);
  }
  const std::optional<Columns> key =
      Dependencies(op, Dependencies::Of::kRows).key_among(candidates);
  return key && can_be_grouped(as_set(*key)) ? key : std::nullopt;
}

// By which the rows that a bag has lost are found.
Columns columns_to_find_by(const Columns& columns) {
  Columns chosen;
  for (const Column& column : columns) {
    const Type& type = *column.type();
    if (type.is_sortable && has_equality(column) && chosen.size() < kMostColumnsToFindBy)
      chosen.push_back(column);
  }
  return chosen;
}

}  // namespace

OpPtr Gatherer::cut(const OpPtr& op, const ColumnSet& needed, const std::string& why) {
  count_visit(*op);
  if (stages_.has_given_up()) return op;
  const Locality& own = localities_.of(op);
  if (own.kind == Locality::Kind::kConstant) return op;
  if (OpPtr rows = can_be_sent(op, needed) ? gather_in_order(op, needed, why) : nullptr)
    return rows;
  if (const SourcePtr source = source_of(*op)) has_failed_ |= source->sharding.has_value();

  const std::string& reason = own.kind == Locality::Kind::kCentral ? own.why : why;
  for (const Column& column : op->parameters) {
    const std::shared_ptr<Parameter>& parameter = column.parameter();
    if (parameter_queries_.contains(parameter)) continue;
    const ColumnSet value = {parameter->value};
    parameter_queries_[parameter] =
        cut(prune(parameter->query, value, Scans::kKeepWhole), value, reason);
  }
  if (OpPtr reduced = reduce(op, needed, reason)) return reduced;
  const std::vector<ColumnSet> needs = needs_of_inputs(*op, needed);
  Ops inputs;
  for (size_t i = 0; i < needs.size(); ++i) inputs.push_back(cut_input(*op, i, needs[i], reason));
  return with_inputs(op, std::move(inputs));
}

bool Gatherer::finish() && {
  for (const auto& [parameter, query] : parameter_queries_) parameter->query = query;
  return !has_failed_;
}

bool Gatherer::can_be_sent(const OpPtr& op, const ColumnSet& needed) {
  const Locality& rows = localities_.of(op);
  return (rows.kind == Locality::Kind::kSharded || rows.kind == Locality::Kind::kReplicated) &&
         op->free.empty() && !overlap(needed, rows.clocked) &&
         std::ranges::all_of(needed, [](const Column& each) { return each.type()->is_storable; });
}

// `rows` tells where the piece's rows lie. Null if no table can hold them.
OpPtr Gatherer::gather(const OpPtr& whole, const ColumnSet& needed, const Locality& rows,
                       const std::string& why) {
  OpPtr op = prune(whole, needed, Scans::kKeepWhole);
  const ColumnSet routing = rows.sure & op->columns;
  std::optional<Columns> key = key_of_piece(op, needed, rows);
  Columns columns = key.value_or(Columns{});
  // A bag's other columns may have few values.
  if (!key && !routing.empty()) columns.push_back(*routing.begin());
  for (const Column& column : needed) add_once(columns, column);
  if (columns.empty())
    op = project(op, {{columns.emplace_back(boolean_type()), condition("true")}});
  op = prune(op, as_set(columns));
  const Relation sent{op, columns};

  const Column shard = columns.emplace_back(bigint_type());
  if (!fits_in_a_row(columns)) return nullptr;
  // Shard groups are read at different moments, so any other key could stand in two of them.
  if (key && rows.kind == Locality::Kind::kSharded && !overlap(as_set(*key), routing))
    key->push_back(shard);
  Part part{nullptr, {project(op, {{shard, null_of(shard.type())}}), columns}};
  if (key) part.key = positions_of(*key, columns);
  const Columns found_by = key ? *key : columns_to_find_by(sent.columns);
  part.driver_columns = positions_of(key || !found_by.empty() ? found_by : Columns{shard}, columns);
  part.upkeep = ByComparing{};
  part.piece = Piece{rows.colocation, print_around_tables(sent), why};
  return stages_.stage(std::move(part));
}

// A stage keeps no order, so the rows are sorted again.
OpPtr Gatherer::gather_in_order(const OpPtr& op, ColumnSet needed, const std::string& why) {
  const Order* order = order_of(op);
  const SortKeys keys = order != nullptr ? order->keys : SortKeys{};
  for (const SortKey& key : keys) needed.insert(key.column);
  if (!can_be_sent(op, needed)) return nullptr;
  const OpPtr stored = gather(op, needed, localities_.of(op), why);
  return !stored || keys.empty() ? stored : make(Order{keys}, {stored});
}

// Lets the shard groups do a share of the operator's work. Null if they cannot.
OpPtr Gatherer::reduce(const OpPtr& op, const ColumnSet& needed, const std::string& why) {
  return match<OpPtr>(
      op->node, [&](const Filter&) { return filter_early(op, needed, why); },
      [&](const Aggregate&) { return aggregate_twice(op, why); },
      [&](const DistinctOn& node) { return pick_twice(op, node, needed, why); },
      [&](Order node) -> OpPtr {
        if (!node.count) return nullptr;
        if (const std::optional<Expr> offset = std::exchange(node.offset, std::nullopt))
          node.count = sql(bigint_type(), *node.count, " + coalesce(", *offset, ", 0)");
        return pick_twice(op, node, needed, why);
      },
      [](const OneOf<Scan, Values, Function, Project, Join, Apply, Window, Union, Fence,
                     Recursion> auto&) { return nullptr; });
}

OpPtr Gatherer::filter_early(const OpPtr& op, const ColumnSet& needed, const std::string& why) {
  Exprs early;
  Exprs late;
  for (const Expr& each : op->as<Filter>()->conditions) {
    const bool is_local = !each.is_fallible() && can_be_sent(filter(op->input(), {each}), {});
    (is_local ? early : late).push_back(each);
  }
  if (early.empty() || late.empty()) return nullptr;
  const ColumnSet below = (needed | columns_of(late)) & op->columns;
  return filter(cut(filter(op->input(), early), below, why), late);
}

// Each shard group sends its totals, with the values that a call with DISTINCT has to see.
OpPtr Gatherer::aggregate_twice(const OpPtr& op, const std::string& why) {
  Aggregate node = *op->as<Aggregate>();
  if (!op->free.empty() || !op->parameters.empty() || !op->hidden_sources.empty()) return nullptr;
  const Decomposed sums = decompose(node.calls);
  ColumnSet keys = as_set(node.keys) | as_set(node.dependents);
  AggregateCalls additive;
  node.calls.clear();
  for (const AggregateCall& call : sums.calls) {
    if (call.is_distinct) keys |= call.call.columns();
    (call.is_distinct ? node.calls : additive).push_back(call);
  }
  const OpPtr input = project(op->input(), sums.arguments);
  if (!are_additive(additive) || (keys.empty() && additive.empty()) || !can_be_sent(input, keys) ||
      !can_be_grouped(keys) || localities_.of(input).kind != Locality::Kind::kSharded) {
    return nullptr;
  }
  const Split steps = split(additive);
  const OpPtr partial = make(Aggregate{as_list(keys), steps.partial}, {input});
  const OpPtr stored = gather(partial, partial->columns, localities_.of(input), why);
  if (!stored) return nullptr;
  node.calls.insert(node.calls.end(), steps.combining.begin(), steps.combining.end());
  return project(project(make(std::move(node), {stored}), steps.results), sums.results);
}

// The first rows of all are among the first rows of the shard groups.
OpPtr Gatherer::pick_twice(const OpPtr& op, Node on_shards, const ColumnSet& needed,
                           const std::string& why) {
  const ColumnSet below = needs_of_inputs(*op, needed).front();
  if (!op->free.empty() || !op->parameters.empty() || !op->hidden_sources.empty() ||
      !can_be_sent(op->input(), below) || order_of(op->input()) != nullptr) {
    return nullptr;
  }
  const OpPtr stored =
      gather(make(std::move(on_shards), {op->input()}), below, localities_.of(op->input()), why);
  return stored ? with_inputs(op, {stored}) : nullptr;
}

// Where only the existence of a row is tested, each value is needed once.
OpPtr Gatherer::cut_input(const Op& op, size_t input, const ColumnSet& needed,
                          const std::string& why) {
  const OpPtr& rows = op.inputs[input];
  if (input == 1 && tests_existence(op) && !needed.empty() && inexact_among(needed).empty() &&
      can_be_grouped(needed) && can_be_sent(rows, needed) &&
      !Dependencies(rows, Dependencies::Of::kRows).is_key(needed)) {
    if (OpPtr values = gather(distinct(rows, as_list(needed)), needed, localities_.of(rows), why))
      return values;
  }
  return cut(rows, needed, why);
}

}  // namespace incremental_load::plan
