#include "plan/additive/early_totals.hpp"

#include "plan/additive/calls.hpp"
#include "plan/additive/delta.hpp"
#include "plan/analysis/sizes.hpp"

namespace incremental_load::plan {
namespace {

// An operator on the way from the aggregate down to a side, and the input that leads on.
struct Step {
  OpPtr op;
  size_t side;

  bool pads() const {
    return side == 1 && op->as<Join>() != nullptr && op->as<Join>()->kind == Join::Kind::kLeft;
  }
  // Each row of the side gives at least one row.
  bool keeps_rows() const {
    if (const auto* node = op->as<Join>()) return side == 0 && node->kind == Join::Kind::kLeft;
    return op->as<Filter>() == nullptr;
  }
};
using Path = std::vector<Step>;

// The inputs through which a total can stand in for its rows.
size_t sides_for_totals(const Op& op) {
  return match<size_t>(
      op.node,
      [&](const Join& node) {
        if (node.kind == Join::Kind::kFull) return 0;
        const bool gives_right = node.kind == Join::Kind::kInner || node.kind == Join::Kind::kLeft;
        return gives_right && !is_lateral(op) ? 2 : 1;
      },
      [](const OneOf<Filter, Apply> auto&) { return 1; },
      [](const Project& node) { return node.returns_set ? 0 : 1; },
      [](const OneOf<Scan, Values, Function, Aggregate, Window, DistinctOn, Order, Union, Fence,
                     Recursion> auto&) { return 0; });
}

// The ways to each side of a join, those further down first.
void collect_paths(const OpPtr& op, Path& path, std::vector<Path>& paths) {
  count_visit(*op);
  for (size_t side = 0; side < sides_for_totals(*op); ++side) {
    path.push_back({op, side});
    collect_paths(op->inputs[side], path, paths);
    if (op->inputs.size() > 1) paths.push_back(path);
    path.pop_back();
  }
}

class EarlyPlan {
 public:
  // `definitions` give the aggregate's keys and arguments in terms of the path's top.
  EarlyPlan(const Aggregate& node, const Substitution& definitions, Path path)
      : node_(node),
        definitions_(definitions),
        path_(std::move(path)),
        side_(path_.back().op->inputs[path_.back().side]) {}

  // Whether the side can be totalled, into few enough rows.
  bool prepare() {
    if (!side_->free.empty() || is_unchanging(side_)) return false;
    for (size_t i = path_.size(); i-- > 0;) rewrite_step(path_[i]);
    for (const Columns* grouped : {&node_.keys, &node_.dependents}) {
      for (const Column& key : *grouped) {
        if (definitions_.contains(key)) above_.push_back({key, as_key(definitions_.at(key))});
        if (side_->columns.contains(key)) keys_.insert(key);
      }
    }
    if (!std::ranges::all_of(node_.calls, [this](const AggregateCall& call) { return add(call); }))
      return false;
    keys_ = keys_ & input()->columns;
    const auto is_storable = [](const Column& column) { return column.type()->is_storable; };
    return !keys_.empty() && std::ranges::all_of(keys_, is_storable) && can_be_grouped(keys_) &&
           sizes_of(input()).group_size({keys_.begin(), keys_.end()}) > kLongGroup;
  }

  std::optional<EarlyTotals> build(const TotalsMaker& make_totals) {
    partial_.push_back(rows_);
    OpPtr rows = make_totals({as_list(keys_), partial_}, input());
    if (!rows) return std::nullopt;
    for (size_t i = path_.size(); i-- > 0;) {
      Ops inputs = path_[i].op->inputs;
      inputs[path_[i].side] = rows;
      rows = make(path_[i].op->node, std::move(inputs));
    }
    const Aggregate combining{node_.keys, combining_, node_.dependents};
    return EarlyTotals{make(combining, {project(rows, above_)}), results_};
  }

 private:
  OpPtr input() const { return project(side_, below_); }

  Expr definition(const Column& column) const {
    return definitions_.contains(column) ? definitions_.at(column) : column;
  }

  // A join or a filter may drop the very rows on which a fallible expression fails.
  bool can_go_below(const Expr& value) const {
    return value.reads_only(side_->columns) && value.parameters().empty() &&
           (!value.is_fallible() || std::ranges::all_of(path_, &Step::keeps_rows));
  }

  Column below(const Expr& value) {
    if (value.column() != nullptr) return *value.column();
    const auto same = std::ranges::find(below_, value, &ComputedColumn::value);
    if (same != below_.end()) return same->column;
    return below_.emplace_back(ComputedColumn{Column(value.type()), value}).column;
  }

  Expr on_padding(const Expr& value) const {
    Substitution nulls;
    for (const Column& column : value.columns()) nulls.emplace(column, null_of(column.type()));
    return value.substitute(nulls);
  }

  Expr unless_padded(const Expr& usual, const Expr& padded) const {
    if (!is_padded_) return usual;
    return sql(usual.type(), "CASE WHEN ", is_null(rows_.result), " THEN ", padded, " ELSE ", usual,
               " END");
  }

  // The same value, from a total's keys.
  Expr as_key(const Expr& value) {
    if (value.column() != nullptr || !can_go_below(value) || !has_equality(Column(value.type()))) {
      keys_ |= value.columns();
      return value;
    }
    const Column key = below(value);
    keys_.insert(key);
    return unless_padded(key, on_padding(value));
  }

  // A bucket that a join compares becomes a key, in place of the column under it.
  Expr with_keys(const Expr& condition) {
    const Comparison* equality = condition.equality();
    if (equality == nullptr || is_padded_ || condition.columns().empty() ||
        equality->left.type()->collation != equality->right.type()->collation) {
      keys_ |= condition.columns();
      return condition;
    }
    const Expr left = as_key(equality->left);
    const Expr right = as_key(equality->right);
    return left == equality->left && right == equality->right ? condition : equals(left, right);
  }

  void rewrite_step(Step& step) {
    keys_ |= step.op->right()->free;
    if (const auto* node = step.op->as<Join>()) {
      Join rewritten = *node;
      for (Expr& each : rewritten.conditions) each = with_keys(each);
      step.op = make(std::move(rewritten), step.op->inputs);
    } else {
      keys_ |= step.op->reads;
    }
    is_padded_ |= step.pads();
  }

  // What a row of the join adds to the call, if the side holds all its arguments.
  Expr total_below(AggregateCall call) {
    AggregateCall padded = call;
    const auto move_down = [&](std::optional<Column>& argument) {
      if (argument) argument = below(definition(*argument));
    };
    move_down(call.argument);
    move_down(call.second_argument);
    const AggregateCall own = call.kind == AggregateCall::Kind::kExactSum
                                  ? exact_sum(*call.argument, call.second_argument)
                                  : additive_call(call.kind, call.function, call.argument);
    partial_.push_back(own);
    return unless_padded(own.result, on_padding(cast(term_of(padded), own.result.type())));
  }

  // What one row adds to it.
  Expr term_of(const AggregateCall& call) const {
    using Kind = AggregateCall::Kind;
    const Expr term = call.kind == Kind::kExactSum ? exact_term(call)
                      : !call.argument             ? number(1, bigint_type())
                      : call.kind == Kind::kCount
                          ? sql(bigint_type(), "CASE WHEN ", is_null(*call.argument),
                                " THEN 0 ELSE 1 END::bigint")
                          : cast(*call.argument, call.result.type());
    return term.substitute(definitions_);
  }

  bool add(const AggregateCall& call) {
    using Kind = AggregateCall::Kind;
    const bool adds = call.kind != Kind::kLeast && call.kind != Kind::kGreatest;
    const auto is_of_side = [this](const std::optional<Column>& argument) {
      return !argument || can_go_below(definition(*argument));
    };
    std::optional<Expr> part;
    if (call.argument && is_of_side(call.argument) && is_of_side(call.second_argument)) {
      part = total_below(call);
    } else {
      // An interval is multiplied as a float.
      if (adds && call.result.type()->family == Type::Family::kInterval) return false;
      part = term_of(call);
      keys_ |= part->columns();
      const Expr copies = unless_padded(rows_.result, number(1, bigint_type()));
      if (adds) part = call.argument ? sql(part->type(), *part, " * ", copies) : copies;
    }
    const Column value = above_.emplace_back(ComputedColumn{Column(part->type()), *part}).column;
    Expr result = combining_
                      .emplace_back(additive_call(adds ? Kind::kSum : call.kind,
                                                  adds ? "sum" : call.function, value))
                      .result;
    if (call.kind == Kind::kCount) result = sql(result.type(), "coalesce(", result, ", 0)");
    results_.push_back({call.result, cast(result, call.result.type())});
    return true;
  }

  const Aggregate& node_;
  const Substitution& definitions_;
  Path path_;
  OpPtr side_;
  // By an outer join below the step at hand, and in the end by any.
  bool is_padded_ = false;
  ColumnSet keys_;
  AggregateCall rows_ = count_rows();
  ComputedColumns below_;
  AggregateCalls partial_;
  ComputedColumns above_;
  AggregateCalls combining_;
  ComputedColumns results_;
};

// avg() as a sum and a count, whose quotient is added to `results`.
Aggregate without_averages(Aggregate node, ComputedColumns& results) {
  using Kind = AggregateCall::Kind;
  AggregateCalls calls;
  for (const AggregateCall& call : node.calls) {
    if (call.kind != Kind::kAverage) {
      calls.push_back(call);
      continue;
    }
    const Column sum = calls.emplace_back(additive_call(Kind::kSum, "sum", call.argument)).result;
    const Column count =
        calls.emplace_back(additive_call(Kind::kCount, "count", call.argument)).result;
    results.push_back({call.result, average(sum, count)});
  }
  node.calls = std::move(calls);
  return node;
}

}  // namespace

std::optional<EarlyTotals> total_early(const Aggregate& given, const OpPtr& input,
                                       const TotalsMaker& make_totals) {
  Substitution definitions;
  OpPtr joined = input;
  for (; joined->as<Project>() != nullptr && is_row_by_row(*joined); joined = joined->input()) {
    const Substitution own = substitution_of(joined->as<Project>()->definitions);
    for (auto& [column, value] : definitions) {
      value = value.inlined(own);
      // It was too long to write out.
      if (overlap(value.columns(), joined->columns - joined->input()->columns)) return std::nullopt;
    }
    definitions.insert(own.begin(), own.end());
  }
  std::vector<Path> paths;
  Path path;
  collect_paths(joined, path, paths);

  ComputedColumns averages;
  const Aggregate node = without_averages(given, averages);
  const Allowance allowance(Allowance::kUsual / 20);
  for (Path& each : paths) {
    if (allowance.is_spent()) break;
    EarlyPlan plan(node, definitions, std::move(each));
    if (!plan.prepare()) continue;
    std::optional<EarlyTotals> early = plan.build(make_totals);
    if (!early) continue;
    const Substitution results = substitution_of(early->results);
    for (const auto& [column, value] : averages)
      early->results.push_back({column, value.substitute(results)});
    return early;
  }
  return std::nullopt;
}

}  // namespace incremental_load::plan
