#include "plan/algebra/operators.hpp"

namespace incremental_load::plan {
namespace {

constexpr size_t kWorkOfAnyOperator = 4;
// Sharing can double the size at each level, and no limit is anywhere near this.
constexpr size_t kLargestSize = size_t{1} << 30;

// Fills in which columns an operator reads and gives.
class Describer {
 public:
  explicit Describer(Op& op) : op_(op) {}

  void operator()(const Scan& node) {
    for (const auto& [position, column] : node.columns) op_.columns.insert(column);
    if (node.round) op_.reads = {*node.round};
  }
  void operator()(const Values& node) {
    op_.columns = as_set(node.columns);
    for (const Exprs& row : node.rows) read(row);
  }
  void operator()(const Function& node) {
    op_.columns = as_set(node.columns);
    read(node.call);
  }
  void operator()(const Filter& node) {
    pass_through();
    read(node.conditions);
  }
  void operator()(const Project& node) {
    pass_through();
    define(node.definitions);
  }
  void operator()(const Join& node) {
    pass_through();
    if (node.kind != Join::Kind::kSemi && node.kind != Join::Kind::kAnti) {
      op_.columns |= op_.right()->columns;
    }
    read(node.conditions);
    for (const Join::Merged& merged : node.merged) op_.columns.insert(merged.column);
  }
  void operator()(const Apply& node) {
    pass_through();
    op_.columns.insert(node.result);
    if (node.value) op_.reads.insert(*node.value);
  }
  void operator()(const Aggregate& node) {
    op_.reads = op_.columns = as_set(node.keys) | as_set(node.dependents);
    for (const AggregateCall& call : node.calls) {
      op_.columns.insert(call.result);
      read(call.call);
    }
  }
  void operator()(const Window& node) {
    pass_through();
    op_.reads = as_set(node.partition);
    read(node.order);
    read(node.frame.sql);
    for (const WindowCall& call : node.calls) {
      op_.columns.insert(call.column);
      read(call.value);
    }
  }
  void operator()(const DistinctOn& node) {
    pass_through();
    op_.reads = as_set(node.keys);
    read(node.order);
  }
  void operator()(const Order& node) {
    pass_through();
    read(node.keys);
    if (node.offset) read(*node.offset);
    if (node.count) read(*node.count);
  }
  void operator()(const OneOf<Union, Recursion> auto& node) {
    op_.columns = as_set(node.outputs);
    for (const Columns& branch : node.branches) op_.reads |= as_set(branch);
  }
  void operator()(const Fence&) { pass_through(); }

 private:
  void pass_through() { op_.columns = op_.input()->columns; }
  void read(const Expr& expression) {
    op_.reads |= expression.columns();
    op_.parameters |= expression.parameters();
    op_.hidden_sources.insert(expression.hidden_sources().begin(),
                              expression.hidden_sources().end());
  }
  void read(const Exprs& expressions) {
    for (const Expr& expression : expressions) read(expression);
  }
  void read(const SortKeys& keys) {
    for (const SortKey& key : keys) op_.reads.insert(key.column);
  }
  void define(const ComputedColumns& definitions) {
    for (const ComputedColumn& definition : definitions) {
      op_.columns.insert(definition.column);
      read(definition.value);
    }
  }

  Op& op_;
};

const Expr& never() {
  static const Expr expression = condition("false");
  return expression;
}

void visit_once(const OpPtr& op, const std::function<void(const OpPtr&)>& visit,
                std::set<const Op*>& seen) {
  if (!seen.insert(op.get()).second) return;
  count_work(1);
  for (const OpPtr& input : op->inputs) visit_once(input, visit, seen);
  visit(op);
}

}  // namespace

bool Window::needs_no_later_row(bool has_all_peers) const {
  return std::ranges::all_of(calls, [&](const WindowCall& call) {
    if (call.kind == WindowCall::Kind::kOfFrame)
      return frame.after.is_none() && (frame.counts_rows || has_all_peers);
    return call.kind != WindowCall::Kind::kOther && call.shift <= 0;
  });
}

std::optional<Column> Window::row_number() const {
  const auto found = std::ranges::find(calls, WindowCall::Kind::kRowNumber, &WindowCall::kind);
  return found != calls.end() ? std::optional(found->column) : std::nullopt;
}

Relation Recursion::scan_last_round() const {
  Relation rows = scan(last_round);
  rows.op = make(Scan{last_round, rows.op->as<Scan>()->columns, round});
  return rows;
}

Recursion recursion_of(const std::vector<TypePtr>& types, bool keeps_duplicates) {
  Recursion node{{},
                 {},
                 keeps_duplicates,
                 std::make_shared<Source>(Source{Source::Kind::kLastRound}),
                 Column(bigint_type())};
  for (size_t i = 0; i < types.size(); ++i) {
    node.outputs.emplace_back(types[i]);
    node.last_round->attributes.push_back({attribute_name(i), types[i], static_cast<int>(i + 1)});
  }
  return node;
}

OpPtr make(Node node, Ops inputs) {
  auto op = std::make_shared<Op>(Op{std::move(node), std::move(inputs)});
  std::visit(Describer(*op), op->node);
  op->free = op->reads;
  for (const OpPtr& input : op->inputs) {
    op->free |= input->free;
    op->size = std::min(op->size + input->size, kLargestSize);
  }
  for (const OpPtr& input : op->inputs) op->free = std::move(op->free) - input->columns;
  if (const auto* recursion = op->as<Recursion>()) op->free.erase(recursion->round);
  count_visit(*op);
  count_work(op->reads.size());
  return op;
}

OpPtr with_inputs(const OpPtr& op, Ops inputs) {
  return inputs == op->inputs ? op : make(op->node, std::move(inputs));
}

Relation scan(const SourcePtr& source) {
  Columns columns;
  for (const Attribute& attribute : source->attributes) columns.emplace_back(attribute.type);
  return {scan(source, columns), columns};
}

OpPtr scan(const SourcePtr& source, const Columns& columns) {
  Scan node{source, {}};
  for (size_t i = 0; i < columns.size(); ++i) node.columns.emplace(i, columns[i]);
  return make(std::move(node));
}

OpPtr single_row() { return make(Values{{}, {Exprs{}}}); }

OpPtr filter(OpPtr input, Exprs conditions) {
  if (conditions.empty() || is_nothing(input)) return input;
  return make(Filter{std::move(conditions)}, {std::move(input)});
}

OpPtr project(OpPtr input, ComputedColumns definitions) {
  if (definitions.empty()) return input;
  return make(Project{std::move(definitions)}, {std::move(input)});
}

Relation compute(OpPtr input, const Exprs& values) {
  Columns columns;
  ComputedColumns definitions;
  for (const Expr& value : values) {
    const Column* column = value.column();
    if (column != nullptr && input->columns.contains(*column) &&
        std::ranges::find(columns, *column) == columns.end()) {
      columns.push_back(*column);
    } else {
      definitions.push_back({columns.emplace_back(value.type()), value});
    }
  }
  return {project(std::move(input), std::move(definitions)), std::move(columns)};
}

OpPtr join(Join::Kind kind, OpPtr left, OpPtr right, Exprs conditions) {
  return make(Join{kind, std::move(conditions)}, {std::move(left), std::move(right)});
}

OpPtr fence(OpPtr input) {
  // A bare table has nothing to keep apart.
  if (input->inputs.empty() || input->as<Fence>() != nullptr || is_nothing(input)) return input;
  return make(Fence{}, {std::move(input)});
}

OpPtr union_all(Ops inputs, const Columns& columns) {
  if (inputs.size() == 1 && inputs.front()->columns == as_set(columns)) return inputs.front();
  Union node{columns, std::vector(inputs.size(), columns)};
  return make(std::move(node), std::move(inputs));
}

OpPtr distinct(OpPtr input, const Columns& columns) {
  if (columns.empty()) return make(Order{.keys = {}, .count = number(1)}, {std::move(input)});
  return make(Aggregate{columns}, {std::move(input)});
}

OpPtr differing(const OpPtr& some, const OpPtr& others, const Columns& columns) {
  const Column sign(integer_type());
  const Column surplus(bigint_type());
  Columns signed_columns = columns;
  signed_columns.push_back(sign);
  const OpPtr both = union_all(
      {project(some, {{sign, number(1)}}), project(others, {{sign, number(-1)}})}, signed_columns);
  return filter(
      make(Aggregate{columns, {{surplus, sql(bigint_type(), "sum(", sign, ")")}}}, {both}),
      {condition(surplus, " <> 0")});
}

OpPtr in_order_of(OpPtr input, const Columns& columns) {
  Order order;
  for (const Column& column : columns) {
    if (!column.type()->is_sortable || column.type()->width <= 0) break;
    order.keys.push_back({column});
  }
  return order.keys.empty() ? input : make(std::move(order), {std::move(input)});
}

OpPtr first_rows_of(OpPtr input, SortKeys order, FirstRows first) {
  return make(Order{std::move(order), {}, number(first.count, bigint_type()), first.with_ties},
              {std::move(input)});
}

OpPtr first_row_of(const OpPtr& input) {
  if (input->as<Project>() != nullptr && is_row_by_row(*input))
    return with_inputs(input, {first_row_of(input->input())});
  const auto* sorted = input->as<Order>();
  if (sorted == nullptr) return first_rows_of(input, {}, {});
  if (sorted->count == number(1, bigint_type()) && !sorted->with_ties) return input;
  return first_rows_of(sorted->only_sorts() ? input->input() : input, sorted->keys, {});
}

WindowCall row_number_as(const Column& column) {
  return {column, sql(bigint_type(), "row_number()"), WindowCall::Kind::kRowNumber};
}

OpPtr nothing(const OpPtr& op) {
  ComputedColumns nulls;
  for (const Column& column : op->columns) nulls.push_back({column, null_of(column.type())});
  return make(Filter{{never()}}, {project(single_row(), std::move(nulls))});
}

bool is_nothing(const OpPtr& op) {
  const auto* node = op->as<Filter>();
  return node != nullptr && node->conditions.front() == never();
}

Column make_parameter(OpPtr query, const Column& value, bool is_clock) {
  return Column(value.type(),
                std::make_shared<Parameter>(Parameter{std::move(query), value, is_clock}));
}

OpPtr preserving_side(const Op& full_join, size_t side) {
  const Join& node = std::get<Join>(full_join.node);
  ComputedColumns merged;
  for (const Join::Merged& each : node.merged) {
    merged.push_back({each.column, side == 0 ? each.left : each.right});
  }
  return project(
      join(Join::Kind::kLeft, full_join.inputs[side], full_join.inputs[1 - side], node.conditions),
      std::move(merged));
}

OpPtr branch_of(const Op& union_op, size_t branch) {
  const Union& node = std::get<Union>(union_op.node);
  ComputedColumns outputs;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != node.branches[branch][i]) {
      outputs.push_back({node.outputs[i], node.branches[branch][i]});
    }
  }
  return project(union_op.inputs[branch], std::move(outputs));
}

SourcePtr source_of(const Op& op) {
  return match<SourcePtr>(
      op.node, [](const Scan& node) { return node.round ? nullptr : node.source; },
      [](const OneOf<Values, Function, Filter, Project, Join, Apply, Aggregate, Window, DistinctOn,
                     Order, Union, Fence, Recursion> auto&) { return nullptr; });
}

std::optional<ColumnSet> partition_of(const Op& op) {
  return match<std::optional<ColumnSet>>(
      op.node, [](const OneOf<Aggregate, DistinctOn> auto& node) { return as_set(node.keys); },
      [](const Window& node) { return as_set(node.partition); },
      [](const Order& node) {
        return node.only_sorts() ? std::nullopt : std::optional(ColumnSet{});
      },
      [](const OneOf<Scan, Values, Function, Filter, Project, Join, Apply, Union, Fence,
                     Recursion> auto&) { return std::nullopt; });
}

bool is_row_by_row(const Op& op) {
  return match<bool>(
      op.node, [](const OneOf<Filter, Fence> auto&) { return true; },
      [](const Project& node) { return !node.returns_set; },
      [](const Order& node) { return node.only_sorts(); },
      [](const OneOf<Scan, Values, Function, Join, Apply, Aggregate, Window, DistinctOn, Union,
                     Recursion> auto&) { return false; });
}

const OpPtr& base_of(const OpPtr& op) {
  const OpPtr* base = &op;
  while (is_row_by_row(**base)) base = &(*base)->input();
  return *base;
}

OpPtr replace_base(const OpPtr& op, const OpPtr& base) {
  return is_row_by_row(*op) ? with_inputs(op, {replace_base(op->input(), base)}) : base;
}

bool is_fenced(const OpPtr& op) {
  return is_row_by_row(*op) && (op->as<Fence>() != nullptr || is_fenced(op->input()));
}

bool tests_existence(const Op& op) {
  if (const auto* node = op.as<Apply>()) return node->kind == Apply::Kind::kExists;
  const auto* node = op.as<Join>();
  return node != nullptr && (node->kind == Join::Kind::kSemi || node->kind == Join::Kind::kAnti);
}

bool is_lateral(const Op& join) { return overlap(join.right()->free, join.input()->columns); }

const Expr* definition_of(const Project& node, const Column& column) {
  const auto found = std::ranges::find(node.definitions, column, &ComputedColumn::column);
  return found != node.definitions.end() ? &found->value : nullptr;
}

Substitution substitution_of(const ComputedColumns& definitions) {
  Substitution substitution;
  for (const ComputedColumn& each : definitions) substitution.emplace(each.column, each.value);
  return substitution;
}

void for_each_op(const OpPtr& root, const std::function<void(const OpPtr&)>& visit) {
  std::set<const Op*> seen;
  visit_once(root, visit, seen);
}

void count_visit(const Op& op) {
  count_work(kWorkOfAnyOperator + op.columns.size() + op.inputs.size());
}

}  // namespace incremental_load::plan
