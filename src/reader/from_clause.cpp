// Reads FROM and WHERE.
#include "pg/catalog/relation.hpp"
#include "plan/algebra/joins.hpp"
#include "plan/analysis/keys.hpp"
#include "reader/expressions.hpp"
#include "reader/range_items.hpp"
#include "reader/survey/functions.hpp"

namespace incremental_load::reader {
namespace {

// Inner joins, flattened.
struct Product {
  plan::Ops items;
  std::vector<Node*> conditions;
};

class FromReader {
 public:
  explicit FromReader(Level& level) : level_(level) {}

  plan::OpPtr read(Node* node) {
    Product product;
    add(node, product);
    return multiply(std::move(product));
  }

 private:
  plan::OpPtr multiply(Product product) {
    // Conditions that need operators of their own come after the joins.
    plan::Exprs simple;
    std::vector<Node*> later;
    for (Node* each : product.conditions) {
      if (const std::optional<plan::Expr> condition = read_simple(each, product.items)) {
        simple.push_back(*condition);
      } else {
        later.push_back(each);
      }
    }
    return requiring(plan::join_all(std::move(product.items), std::move(simple)), later);
  }

  // A join whose whole row is read stays one item.
  void add(Node* node, Product& product) {
    const auto* join = INCREMENTAL_LOAD_AS(JoinExpr, node);
    if (join == nullptr || !level_.whole_rows.contains(join->rtindex))
      return add_parts(node, product);
    // Whether padding gives NULL or a row of NULLs depends on the server's version and its plan.
    if (padding_joins_ > 0)
      throw Unreadable("the query reads the whole row of a join inside an outer join");
    Product own;
    add_parts(node, own);
    product.items.push_back(with_whole_row(level_, join->rtindex, multiply(std::move(own))));
  }

  void add_parts(Node* node, Product& product) {
    pg::check_stack();
    Node* conditions = nullptr;
    if (const auto* item = INCREMENTAL_LOAD_AS(RangeTblRef, node)) {
      product.items.push_back(read_range_item(level_, item->rtindex));
    } else if (const auto* list = INCREMENTAL_LOAD_AS(FromExpr, node)) {
      for (Node* each : pg::elements<Node>(list->fromlist)) add(each, product);
      conditions = list->quals;
    } else if (const auto& join = *reinterpret_cast<JoinExpr*>(node); join.jointype == JOIN_INNER) {
      add(join.larg, product);
      add(join.rarg, product);
      conditions = join.quals;
    } else {
      product.items.push_back(read_outer_join(join));
    }
    std::ranges::copy(conjuncts(conditions), std::back_inserter(product.conditions));
  }

  // None if the condition needs an operator: it has a subquery, or a comparison with the clock.
  std::optional<plan::Expr> read_simple(Node* condition, const plan::Ops& items) {
    if (has_subquery(condition)) return std::nullopt;
    if (std::optional<plan::Expr> test = read_test_for_padding(condition, items)) return test;
    plan::OpPtr all = plan::single_row();
    if (may_move_with_clock(condition)) all = plan::join_all(items, {});
    ExpressionReader reader(level_, all);
    const plan::Expr result = reader.read(condition);
    return reader.rows() == all ? std::optional(result) : std::nullopt;
  }

  // LEFT JOIN ... WHERE key IS NULL is how many people write NOT EXISTS, so that test is noted.
  std::optional<plan::Expr> read_test_for_padding(Node* condition, const plan::Ops& items) {
    const auto* test = INCREMENTAL_LOAD_AS(NullTest, condition);
    if (test == nullptr || test->nulltesttype != IS_NULL || test->argisrow || !IsA(test->arg, Var))
      return std::nullopt;
    const plan::Expr value = ExpressionReader(level_, plan::single_row()).read(as_node(test->arg));
    bool is_padding = false;
    for (const plan::OpPtr& item : items) {
      plan::for_each_op(item, [&](const plan::OpPtr& op) {
        is_padding |= value.column() != nullptr && plan::marks_padding(*op, *value.column());
      });
    }
    return is_padding ? std::optional(plan::is_null(value)) : std::nullopt;
  }

  static bool may_move_with_clock(Node* condition) {
    bool found = false;
    walk(condition, [&](Node* each, int) { return !(found |= reads_clock(each)); });
    return found;
  }

  plan::OpPtr read_side(Node* node, bool is_padded) {
    padding_joins_ += is_padded ? 1 : 0;
    plan::OpPtr rows = read(node);
    padding_joins_ -= is_padded ? 1 : 0;
    return rows;
  }

  plan::OpPtr read_outer_join(const JoinExpr& join) {
    plan::OpPtr left = read_side(join.larg, join.jointype != JOIN_LEFT);
    plan::OpPtr right = read_side(join.rarg, join.jointype != JOIN_RIGHT);
    if (join.jointype == JOIN_RIGHT) std::swap(left, right);
    plan::Exprs conditions;
    std::vector<Node*> later;
    for (Node* each : conjuncts(join.quals)) {
      if (const std::optional<plan::Expr> condition = read_simple(each, {left, right})) {
        conditions.push_back(*condition);
      } else {
        later.push_back(each);
      }
    }
    if (join.jointype == JOIN_FULL) {
      return later.empty() ? full_join(left, right, std::move(conditions))
                           : full_join_in_halves(left, right, conditions, later);
    }
    // With a subquery on both sides' columns, the right side becomes lateral.
    return plan::left_join(left, requiring(right, later), std::move(conditions));
  }

  plan::OpPtr full_join(plan::OpPtr left, plan::OpPtr right, plan::Exprs conditions) {
    plan::Join node{plan::Join::Kind::kFull, std::move(conditions)};
    for (const plan::Link& link : plan::links(node.conditions, left->columns, right->columns)) {
      const plan::Type& type = *link.near.type();
      if (link.near.column() != nullptr && link.far.column() != nullptr &&
          type.sql == link.far.type()->sql &&
          plan::equal_value_casts_exactly(type, *link.far.type())) {
        node.merged.push_back(
            {plan::Column(link.near.type()), *link.near.column(), *link.far.column()});
        level_.merged.push_back(node.merged.back());
      }
    }
    return plan::make(std::move(node), {std::move(left), std::move(right)});
  }

  // A left join, and the right rows that it misses. A subquery then has a lateral side to stand in.
  plan::OpPtr full_join_in_halves(const plan::OpPtr& left, const plan::OpPtr& right,
                                  const plan::Exprs& conditions, const std::vector<Node*>& later) {
    level_.context.count_operators(left->size + right->size);
    plan::ComputedColumns padding;
    for (const plan::Column& column : left->columns)
      padding.push_back({column, plan::null_of(column.type())});
    const plan::OpPtr missed =
        plan::join(plan::Join::Kind::kAnti, right, requiring(left, later), conditions);
    return plan::union_all({plan::left_join(left, requiring(right, later), conditions),
                            plan::project(missed, std::move(padding))},
                           plan::as_list(left->columns | right->columns));
  }

  plan::OpPtr requiring(plan::OpPtr rows, const std::vector<Node*>& conditions) {
    ExpressionReader reader(level_, std::move(rows));
    reader.require(conditions);
    return reader.rows();
  }

  Level& level_;
  // How many outer joins can pad what is being read.
  int padding_joins_ = 0;
};

}  // namespace

plan::OpPtr read_from(Level& level) {
  return FromReader(level).read(as_node(level.query->jointree));
}

}  // namespace incremental_load::reader
