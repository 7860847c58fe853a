#include "plan/analysis/keys.hpp"

namespace incremental_load::plan {
namespace {

// What a column is defined as, if that is the same for every row.
std::optional<Expr> literal_of(const OpPtr& op, const Column& column) {
  const auto* node = op->as<Project>();
  if (const Expr* value = node != nullptr ? definition_of(*node, column) : nullptr) {
    if (value->column() != nullptr) return literal_of(op->input(), *value->column());
    return value->is_literal() ? std::optional(*value) : std::nullopt;
  }
  return is_row_by_row(*op) ? literal_of(op->input(), column) : std::nullopt;
}

// The outputs of a union that hold a literal in every branch, if they tell the branches apart.
std::optional<ColumnSet> discriminator(const Op& op, const Union& node) {
  ColumnSet columns;
  std::vector<Exprs> labels(op.inputs.size());
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    Exprs literals;
    for (size_t branch = 0; branch < op.inputs.size(); ++branch) {
      if (const auto literal = literal_of(op.inputs[branch], node.branches[branch][i])) {
        literals.push_back(*literal);
      }
    }
    if (literals.size() < op.inputs.size()) continue;
    columns.insert(node.outputs[i]);
    for (size_t branch = 0; branch < labels.size(); ++branch) {
      labels[branch].push_back(literals[branch]);
    }
  }
  for (const Exprs& label : labels) {
    if (std::ranges::count(labels, label) > 1) return std::nullopt;
  }
  return columns;
}

bool any_rejects_null(const Exprs& conditions, const Column& column) {
  return std::ranges::any_of(conditions,
                             [&](const Expr& each) { return rejects_nulls(each, {column}); });
}

bool is_never_null_in_join(const Op& op, const Join& node, const Column& column) {
  for (const Join::Merged& merged : node.merged) {
    if (merged.column == column) {
      return is_never_null(op.input(), merged.left) && is_never_null(op.right(), merged.right);
    }
  }
  const bool is_left = op.input()->columns.contains(column);
  if (node.kind == Join::Kind::kFull || (node.kind == Join::Kind::kLeft && !is_left)) return false;
  const bool filters = node.kind == Join::Kind::kInner || node.kind == Join::Kind::kSemi;
  return (filters && any_rejects_null(node.conditions, column)) ||
         is_never_null(is_left ? op.input() : op.right(), column);
}

}  // namespace

Dependencies::Dependencies(const OpPtr& op, Of of) : of_(of) {
  count_visit(*op);
  match<void>(
      op->node, [&](const Fence&) { take_over(op->input()); },
      [&](const OneOf<Scan, Values, Function, Filter, Project, Join, Apply, Aggregate, Window,
                      DistinctOn, Order, Union, Recursion> auto& node) { derive(*op, node); });
}

bool Dependencies::is_key(const ColumnSet& columns) const {
  ColumnSet known = columns;
  std::vector<const Rule*> waiting;
  for (const Rule& rule : rules_) waiting.push_back(&rule);
  const auto apply = [&](const Rule* rule) {
    if (!is_subset(rule->given, known)) return false;
    known |= rule->follows;
    return true;
  };
  while (!is_subset(identity_, known)) {
    count_work(waiting.size());
    if (std::erase_if(waiting, apply) == 0) return false;
  }
  return true;
}

std::optional<Columns> Dependencies::key_among(const Columns& candidates) const {
  ColumnSet useful;
  for (const Rule& rule : rules_) useful |= rule.given;
  Columns key;
  for (const Column& column : candidates) {
    if (has_equality(column) && useful.erase(column) > 0) key.push_back(column);
  }
  if (!is_key(as_set(key))) return std::nullopt;
  // From the last to the first, and ever more at once while they can be spared.
  for (long undecided = std::ssize(key), step = 1; undecided > 0;) {
    step = std::min(step, undecided);
    Columns fewer = key;
    fewer.erase(fewer.begin() + undecided - step, fewer.begin() + undecided);
    if (is_key(as_set(fewer))) {
      key = std::move(fewer);
      undecided -= step;
      step *= 2;
    } else if (step > 1) {
      step = 1;
    } else {
      --undecided;
    }
  }
  return key;
}

void Dependencies::add(ColumnSet given, ColumnSet follows) {
  rules_.push_back({std::move(given), std::move(follows)});
}

void Dependencies::add_row(const ColumnSet& columns) {
  identity_ = {Column(bigint_type())};
  add(identity_, columns);
}

// Columns other than `own` belong to an outer query, and so are constant here.
void Dependencies::add_equalities(const Exprs& conditions, const ColumnSet& own,
                                  const ColumnSet& given) {
  const auto add_direction = [&](const Expr& from, const Expr& to) {
    const ColumnSet read = from.columns() & own;
    if (to.column() != nullptr && (from.column() != nullptr || inexact_among(read).empty())) {
      add(read | given, to.columns());
    }
  };
  for (const Expr& each : conditions) {
    if (const Comparison* equality = each.equality()) {
      add_direction(equality->left, equality->right);
      add_direction(equality->right, equality->left);
    }
  }
}

void Dependencies::take_over(const OpPtr& input) { *this = Dependencies(input, of_); }

void Dependencies::derive(const Op& op, const Scan& node) {
  add_row(op.columns);
  for (const std::vector<size_t>& key : node.source->keys) {
    ColumnSet columns;
    for (const size_t position : key) {
      if (node.columns.contains(position)) columns.insert(node.columns.at(position));
    }
    if (columns.size() == key.size()) add(columns, identity_);
  }
}

void Dependencies::derive(const Op& op, const Values& node) {
  add_row(op.columns);
  if (node.rows.size() == 1 || of_ == Of::kGrains) add({}, identity_);
}

void Dependencies::derive(const Op& op, const Function& node) {
  add_row(op.columns);
  if (node.has_ordinality) add({node.columns.back()}, identity_);
  if (of_ == Of::kGrains) add(op.free.empty() ? op.columns : ColumnSet{}, identity_);
}

void Dependencies::derive(const Op& op, const Filter& node) {
  take_over(op.input());
  add_equalities(node.conditions, op.columns, {});
}

void Dependencies::derive(const Op& op, const Project& node) {
  take_over(op.input());
  if (node.returns_set && of_ == Of::kRows) identity_.insert(Column(bigint_type()));
  for (const auto& [column, value] : node.definitions) {
    const ColumnSet read = value.columns() & op.input()->columns;
    if (node.returns_set) continue;
    if (value.column() != nullptr) add({column}, read);
    const bool follows_from_read =
        value.column() != nullptr || (inexact_among(read).empty() && !value.is_volatile());
    add(follows_from_read ? read : identity_, {column});
  }
}

void Dependencies::derive(const Op& op, const Join& node) {
  if (node.kind == Join::Kind::kFull) return derive_full_join(op, node);
  take_over(op.input());
  if (node.kind == Join::Kind::kSemi || node.kind == Join::Kind::kAnti) return;
  // One column for all of them, or the rules of a chain of joins would grow with its square.
  if (identity_.size() > 1) {
    const ColumnSet parts = identity_;
    add_row(parts);
    add(parts, identity_);
  }
  // What holds on an optional or lateral side holds only among the partners of one left row.
  const bool is_symmetric = node.kind == Join::Kind::kInner && !is_lateral(op);
  const ColumnSet given = is_symmetric ? ColumnSet{} : identity_;
  const Dependencies right(op.right(), of_);
  for (const Rule& rule : right.rules_) add(rule.given | given, rule.follows);
  add_equalities(node.conditions, op.columns,
                 node.kind == Join::Kind::kInner ? ColumnSet{} : given);
  identity_ |= right.identity_;
}

void Dependencies::derive_full_join(const Op& op, const Join& node) {
  ColumnSet merged_columns;
  for (const Join::Merged& merged : node.merged) merged_columns.insert(merged.column);
  bool merged_is_key =
      !node.merged.empty() && (of_ == Of::kGrains || node.merged.size() == node.conditions.size());
  ColumnSet both_keys;
  bool both_have_keys = true;
  for (size_t side = 0; side < 2; ++side) {
    const OpPtr& input = op.inputs[side];
    const Dependencies own(input, of_);
    // Padding must not look like a row.
    const auto is_present = [&](const Column& column) {
      return of_ == Of::kGrains || is_never_null(input, column);
    };
    ColumnSet joined;
    for (const Join::Merged& merged : node.merged) {
      joined.insert(side == 0 ? merged.left : merged.right);
    }
    merged_is_key &= own.is_key(joined) && std::ranges::all_of(joined, is_present);
    const std::optional<Columns> key = own.key_among(as_list(input->columns));
    both_have_keys &= key && std::ranges::any_of(*key, is_present);
    if (key) both_keys |= as_set(*key);
  }
  add_row(op.columns);
  if (merged_is_key) add(merged_columns, identity_);
  if (both_have_keys) add(both_keys, identity_);
}

void Dependencies::derive(const Op& op, const Apply& node) {
  take_over(op.input());
  add(identity_, {node.result});
}

// The input's rules still hold, since each group's keys are those of one of its rows.
void Dependencies::derive(const Op& op, const Aggregate& node) {
  if (of_ == Of::kRows) take_over(op.input());
  add_row(op.columns);
  add(as_set(node.keys), identity_);
}

void Dependencies::derive(const Op& op, const Window& node) {
  if (of_ == Of::kGrains) {
    add_row(as_set(node.partition));
    return add(as_set(node.partition), identity_);
  }
  take_over(op.input());
  add(identity_, op.columns);
  if (const auto number = node.row_number())
    add(as_set(node.partition) | ColumnSet{*number}, identity_);
}

void Dependencies::derive(const Op& op, const DistinctOn& node) {
  if (of_ == Of::kGrains) {
    add_row(op.columns);
  } else {
    take_over(op.input());
  }
  add(as_set(node.keys), identity_);
}

void Dependencies::derive(const Op& op, const Order& node) {
  take_over(op.input());
  const bool gives_one_row = node.count == number(1, bigint_type()) && !node.with_ties;
  if (gives_one_row || (of_ == Of::kGrains && !node.only_sorts())) add({}, identity_);
}

void Dependencies::derive(const Op& op, const Union& node) {
  add_row(op.columns);
  const std::optional<ColumnSet> labels = discriminator(op, node);
  if (!labels && of_ == Of::kRows) return;
  ColumnSet key = labels.value_or(ColumnSet{});
  for (size_t branch = 0; branch < op.inputs.size(); ++branch) {
    const auto own = Dependencies(branch_of(op, branch), of_).key_among(node.outputs);
    if (!own) return;
    key |= as_set(*own);
  }
  add(key, identity_);
}

void Dependencies::derive(const Op& op, const Recursion& node) {
  add_row(op.columns);
  if (!node.keeps_duplicates) add(op.columns, identity_);
}

bool is_never_null(const OpPtr& op, const Column& column) {
  count_visit(*op);
  if (!op->columns.contains(column)) return false;
  const auto in_input = [&] { return is_never_null(op->input(), column); };
  return match<bool>(
      op->node,
      [&](const Scan& node) {
        return std::ranges::any_of(node.columns, [&](const auto& entry) {
          return entry.second == column && node.source->attributes[entry.first].not_null;
        });
      },
      [](const OneOf<Values, Recursion> auto&) { return false; },
      [&](const Function& node) { return node.has_ordinality && node.columns.back() == column; },
      [&](const Join& node) { return is_never_null_in_join(*op, node, column); },
      [&](const Union&) {
        for (size_t branch = 0; branch < op->inputs.size(); ++branch) {
          if (!is_never_null(branch_of(*op, branch), column)) return false;
        }
        return true;
      },
      [&](const Filter& node) { return any_rejects_null(node.conditions, column) || in_input(); },
      [&](const Project& node) {
        const Expr* value = definition_of(node, column);
        if (value == nullptr) return in_input();
        return value->is_literal() ||
               (value->column() != nullptr && is_never_null(op->input(), *value->column()));
      },
      [&](const Window& node) { return node.row_number() == column || in_input(); },
      [&](const OneOf<Apply, Aggregate, DistinctOn, Order, Fence> auto&) { return in_input(); });
}

bool marks_padding(const Op& op, const Column& column) {
  const auto* node = op.as<Join>();
  return node != nullptr && node->kind == Join::Kind::kLeft && is_never_null(op.right(), column);
}

}  // namespace incremental_load::plan
