// Reads GROUP BY and aggregate calls.
#include "pg/catalog/own_table.hpp"
#include "plan/additive/calls.hpp"
#include "plan/additive/decompose.hpp"
#include "plan/algebra/lowering.hpp"
#include "reader/expressions.hpp"
#include "reader/survey/functions.hpp"

extern "C" {
#include <catalog/pg_aggregate.h>
#include <optimizer/optimizer.h>
#include <parser/parse_agg.h>
}

namespace incremental_load::reader {
namespace {

using Kind = plan::AggregateCall::Kind;

bool is_equal(const Node* left, const Node* right) {
  return pg::call(equal, static_cast<const void*>(left), static_cast<const void*>(right));
}

bool folds_to_constant(Node* node) {
  if (has_subquery(node)) return false;
  return calls_function_bodies(node) ? !pg::call(contain_var_clause, node)
                                     : folded_constant(node) != nullptr;
}

void add_once(std::vector<Node*>& nodes, Node* node) {
  if (std::ranges::none_of(nodes, [&](const Node* other) { return is_equal(other, node); })) {
    nodes.push_back(node);
  }
}

// What the expressions above the grouping read of this level.
struct Uses {
  std::vector<Node*> calls;
  std::vector<Node*> groupings;
  // Columns that are not grouped by, which SQL allows if a primary key is.
  std::vector<Node*> dependents;
};

Uses find_uses(Node* above, const std::vector<Node*>& keys) {
  Uses uses;
  walk(above, [&](Node* node, int depth) {
    const auto is_own = [&](Index levels) { return static_cast<int>(levels) == depth; };
    const bool is_column = IsA(node, Var) && is_own(reinterpret_cast<Var*>(node)->varlevelsup);
    if (depth == 0 || is_column) {
      const Node* own = seen_from_outside(node, depth);
      if (std::ranges::any_of(keys, [&](const Node* key) { return is_equal(key, own); }))
        return false;
    }
    std::vector<Node*>* found = is_column ? &uses.dependents : nullptr;
    if (IsA(node, Aggref) && is_own(reinterpret_cast<Aggref*>(node)->agglevelsup))
      found = &uses.calls;
    if (IsA(node, GroupingFunc) && is_own(reinterpret_cast<GroupingFunc*>(node)->agglevelsup)) {
      found = &uses.groupings;
    }
    if (found != nullptr) add_once(*found, seen_from_outside(node, depth));
    return found == nullptr;
  });
  return uses;
}

// A shard is asked for these in place of sums of floats.
bool is_exact_sum(const Aggref& call) {
  return call.aggdistinct == NIL &&
         pg::call(get_func_namespace, call.aggfnoid) == pg::extension_schema() &&
         function_name(call.aggfnoid) == "exact_sum";
}

Kind kind_of(const Aggref& call, const plan::Type* argument) {
  if (call.aggorder != NIL) return Kind::kOther;
  if (!is_built_in(call.aggfnoid)) return is_exact_sum(call) ? Kind::kExactSum : Kind::kOther;
  const std::string name = function_name(call.aggfnoid);
  if (name == "count") return Kind::kCount;
  if (argument == nullptr) return Kind::kOther;
  if ((name == "sum" || name == "avg") && plan::can_be_summed(*argument)) {
    return name == "sum" ? Kind::kSum : Kind::kAverage;
  }
  if (call.aggdistinct == NIL && plan::follows_from_sums(name, *argument)) return Kind::kOfSums;
  if (!argument->is_sortable || !argument->is_storable) return Kind::kOther;
  if (name == "min" || name == "bool_and" || name == "every") return Kind::kLeast;
  return name == "max" || name == "bool_or" ? Kind::kGreatest : Kind::kOther;
}

class GroupingReader {
 public:
  GroupingReader(Level& level, plan::OpPtr rows)
      : level_(level), query_(*level.query), reader_(level, std::move(rows)) {}

  plan::OpPtr read(Node* above) {
    std::vector<Node*> nodes;
    for (const auto* clause : pg::elements<SortGroupClause>(query_.groupClause)) {
      nodes.push_back(grouped_expression(query_, *clause));
    }
    // Where such a key is NULL depends on the server's version and on what surrounds the query.
    if (query_.groupingSets != NIL && std::ranges::any_of(nodes, folds_to_constant)) {
      throw Unreadable("the query has a constant in a grouping set");
    }
    const Uses uses = find_uses(above, nodes);
    plan::Columns columns = reader_.add_columns(nodes);
    for (size_t i = 0; i < columns.size(); ++i) {
      by_reference_.emplace(list_nth_node(SortGroupClause, query_.groupClause, i)->tleSortGroupRef,
                            columns[i]);
      keys_.emplace_back(nodes[i], columns[i]);
    }
    plan::GroupingSets request{{plan::as_list(plan::as_set(columns))}, {}, {}};
    plan::Aggregate& node = request.aggregate;
    for (Node* dependent : uses.dependents) {
      nodes.push_back(dependent);
      columns.push_back(add_dependent(reader_.add_columns({dependent}).front(), node));
    }
    for (Node* call : uses.calls) {
      nodes.push_back(call);
      columns.push_back(
          node.calls.emplace_back(read_call(*reinterpret_cast<Aggref*>(call))).result);
    }

    plan::OpPtr rows = plan::project(reader_.rows(), arguments_);
    if (query_.groupingSets == NIL && uses.groupings.empty()) {
      rows = plan::make(node, {rows});
    } else {
      rows = read_sets(rows, request, uses.groupings, columns);
      nodes.insert(nodes.end(), uses.groupings.begin(), uses.groupings.end());
    }
    for (size_t i = 0; i < nodes.size(); ++i) level_.computed.emplace_back(nodes[i], columns[i]);
    return rows;
  }

 private:
  static plan::Column add_dependent(const plan::Column& column, plan::Aggregate& node) {
    if (std::ranges::find(node.keys, column) != node.keys.end()) return column;
    const plan::ColumnSet grouped =
        plan::as_set(node.keys) | plan::as_set(node.dependents) | plan::ColumnSet{column};
    if (column.type()->is_sortable && plan::can_be_grouped(grouped))
      return node.dependents.emplace_back(column);
    if (column.type()->is_array) {
      throw Unreadable("the query shows an ungrouped array of a type that has no equality");
    }
    const plan::Expr any_value = plan::sql(column.type(), "(array_agg(", column, "))[1]");
    return node.calls.emplace_back(plan::AggregateCall{plan::Column(column.type()), any_value})
        .result;
  }

  plan::AggregateCall read_call(Aggref& call) {
    Node* first = call.args == NIL ? nullptr : as_node(linitial_node(TargetEntry, call.args)->expr);
    const plan::TypePtr type = first != nullptr ? level_.context.types.of(first) : nullptr;
    const Kind kind = kind_of(call, type.get());
    if (kind == Kind::kOther) {
      const std::optional<plan::AggregateCall> distinct = read_distinct_call(call);
      return distinct ? *distinct : read_other_call(call);
    }
    // These ignore NULLs, so FILTER can be part of the argument.
    std::optional<plan::Expr> argument;
    if (first != nullptr) argument = reader_.read(first);
    std::optional<plan::Expr> test;
    if (call.aggfilter != nullptr) {
      test = reader_.read_operand(as_node(call.aggfilter));
      argument = argument.value_or(plan::number(1));
    }
    const std::string name = function_name(call.aggfnoid);
    const std::optional<plan::Column> column =
        argument ? std::optional(column_where(test, *argument)) : std::nullopt;
    if (kind != Kind::kOfSums && kind != Kind::kExactSum) {
      const bool is_distinct =
          call.aggdistinct != NIL && kind != Kind::kLeast && kind != Kind::kGreatest;
      return plan::additive_call(kind, name, column, is_distinct);
    }
    std::optional<plan::Column> second;
    if (list_length(call.args) > 1)
      second =
          column_where(test, reader_.read(as_node(lsecond_node(TargetEntry, call.args)->expr)));
    if (kind == Kind::kExactSum) return plan::exact_sum(column.value(), second);
    const plan::TypePtr result = level_.context.types.of(as_node(&call));
    const plan::Expr text = second ? plan::sql(result, name + "(", *column, ", ", *second, ")")
                                   : plan::sql(result, name + "(", *column, ")");
    return {plan::Column(result), text, kind, name, column, false, second};
  }

  plan::Column column_where(const std::optional<plan::Expr>& test, const plan::Expr& value) {
    if (!test) return column_for(value);
    const plan::Expr guarded = plan::sql(value.type(), "CASE WHEN ", *test, " THEN ", value,
                                         " ELSE ", plan::null_of(value.type()), " END");
    return column_for(test->is_fallible() || value.is_fallible() ? guarded.as_fallible() : guarded);
  }

  // Each argument becomes a column, so that a stage can keep just their distinct values.
  std::optional<plan::AggregateCall> read_distinct_call(Aggref& call) {
    const auto is_plain = [this](const TargetEntry* entry) {
      return !has_subquery(as_node(entry->expr)) &&
             level_.context.types.of(as_node(entry->expr))->is_storable;
    };
    if (call.aggdistinct == NIL ||
        !std::ranges::all_of(pg::elements<TargetEntry>(call.args), is_plain))
      return std::nullopt;
    Deparser& deparser = level_.context.deparser;
    Aggref& copy = *copy_of(&call);
    std::optional<plan::Expr> test;
    if (call.aggfilter != nullptr) {
      test = reader_.read_operand(as_node(call.aggfilter));
      copy.aggfilter =
          reinterpret_cast<Expr*>(deparser.hole(column_for(*test), as_node(call.aggfilter)));
    }
    for (TargetEntry* entry : pg::elements<TargetEntry>(copy.args)) {
      if (IsA(entry->expr, Const) && entry->resno > 1) continue;
      const plan::Column column = column_where(test, reader_.read(as_node(entry->expr)));
      entry->expr = reinterpret_cast<Expr*>(deparser.hole(column, as_node(entry->expr)));
    }
    const plan::Expr text = deparser.print(as_node(&copy));
    return plan::AggregateCall{
        .result = plan::Column(text.type()), .call = text, .is_distinct = true};
  }

  plan::Column column_for(const plan::Expr& value) {
    if (value.column() != nullptr && reader_.rows()->columns.contains(*value.column()))
      return *value.column();
    const auto known = std::ranges::find(arguments_, value, &plan::ComputedColumn::value);
    if (known != arguments_.end()) return known->column;
    return arguments_.emplace_back(plan::ComputedColumn{plan::Column(value.type()), value}).column;
  }

  // The arguments stay inside the call, where FILTER guards them.
  plan::AggregateCall read_other_call(Aggref& call) {
    Node* printed = map_children(as_node(&call), [&](Node* child) {
      return child == as_node(call.aggfilter)
                 ? level_.context.deparser.hole(reader_.read_operand(child), child)
                 : reader_.with_holes(child);
    });
    auto& copy = *reinterpret_cast<Aggref*>(printed);
    copy.aggdirectargs = read_direct_arguments(call.aggdirectargs);
    if (call.aggdistinct != NIL && call.aggorder != NIL) compute_subqueries_once(call, copy);
    plan::Expr text = level_.context.deparser.print(printed);
    // A call that reads only an outer query's columns would be taken for that query's.
    if (!text.columns().empty() && !plan::overlap(text.columns(), reader_.rows()->columns)) {
      Node* always = pg::call(makeBoolConst, true, false);
      const plan::Expr test = copy.aggfilter != nullptr
                                  ? level_.context.deparser.print(as_node(copy.aggfilter))
                                  : plan::condition("true");
      copy.aggfilter =
          reinterpret_cast<Expr*>(level_.context.deparser.hole(reader_.add_column(test), always));
      text = level_.context.deparser.print(printed);
    }
    return {plan::Column(text.type()), text};
  }

  // ORDER BY must repeat a DISTINCT argument exactly, but each print of a subquery has new aliases.
  void compute_subqueries_once(const Aggref& call, Aggref& copy) {
    for (int i = 0; i < list_length(call.args); ++i) {
      Node* argument = as_node(list_nth_node(TargetEntry, call.args, i)->expr);
      if (!has_subquery(argument)) continue;
      list_nth_node(TargetEntry, copy.args, i)->expr = reinterpret_cast<Expr*>(
          level_.context.deparser.hole(reader_.add_columns({argument}).front(), argument));
    }
  }

  // Those of an ordered-set aggregate are evaluated once for each group, from its keys.
  List* read_direct_arguments(List* arguments) {
    if (arguments == NIL) return NIL;
    level_.computed = keys_;
    Node* read = reader_.with_holes(as_node(arguments));
    level_.computed.clear();
    plan::ColumnSet ungrouped = reader_.rows()->columns;
    if (query_.groupingSets == NIL) {
      for (const auto& [node, key] : keys_) ungrouped.erase(key);
    }
    if (plan::overlap(level_.context.deparser.print_untyped(read).columns(), ungrouped)) {
      throw Unreadable(
          "a direct argument of an ordered-set aggregate has a correlated subquery, an ungrouped "
          "column or a key of a grouping set");
    }
    return reinterpret_cast<List*>(read);
  }

  plan::Columns referenced(const List* references) const {
    plan::Columns columns;
    for (int i = 0; i < list_length(references); ++i) {
      columns.push_back(by_reference_.at(list_nth_int(references, i)));
    }
    return columns;
  }

  // Replaces `columns` by the result's, and adds those of the GROUPING() calls.
  plan::OpPtr read_sets(const plan::OpPtr& input, plan::GroupingSets& request,
                        const std::vector<Node*>& groupings, plan::Columns& columns) {
    const plan::Aggregate& node = request.aggregate;
    if (query_.groupingSets == NIL) request.sets = {plan::as_set(node.keys)};
    const List* sets =
        pg::call(expand_grouping_sets, query_.groupingSets, query_.groupDistinct, -1);
    for (const List* set : pg::elements<List>(sets))
      request.sets.push_back(plan::as_set(referenced(set)));
    for (Node* grouping : groupings) {
      request.groupings.push_back(referenced(reinterpret_cast<GroupingFunc*>(grouping)->refs));
    }
    level_.context.count_operators(request.sets.size() * (1 + input->size / 4));
    const plan::Relation result = plan::grouping_sets(input, request);
    plan::Columns inner = node.keys;
    inner.insert(inner.end(), node.dependents.begin(), node.dependents.end());
    for (const plan::AggregateCall& call : node.calls) inner.push_back(call.result);
    for (plan::Column& column : columns) {
      column = result.columns[std::ranges::find(inner, column) - inner.begin()];
    }
    columns.insert(columns.end(), result.columns.begin() + std::ssize(inner), result.columns.end());
    return result.op;
  }

  Level& level_;
  Query& query_;
  ExpressionReader reader_;
  std::map<Index, plan::Column> by_reference_;
  decltype(Level::computed) keys_;
  plan::ComputedColumns arguments_;
};

}  // namespace

plan::OpPtr read_grouping(Level& level, plan::OpPtr rows, Node* above) {
  return GroupingReader(level, std::move(rows)).read(above);
}

}  // namespace incremental_load::reader
