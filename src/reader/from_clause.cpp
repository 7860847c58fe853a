// Reads FROM and WHERE.
#include "pg/relation.hpp"
#include "plan/joins.hpp"
#include "reader/expressions.hpp"
#include "reader/functions.hpp"
#include "reader/range_items.hpp"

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
    ExpressionReader reader(level_, plan::join_all(std::move(product.items), std::move(simple)));
    reader.require(later);
    return reader.rows();
  }

  // A join whose whole row is read stays one item.
  void add(Node* node, Product& product) {
    const auto* join = INCREMENTAL_LOAD_AS(JoinExpr, node);
    if (join == nullptr || !level_.whole_rows.contains(join->rtindex))
      return add_parts(node, product);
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
    plan::OpPtr all = plan::single_row();
    if (may_move_with_clock(condition)) all = plan::join_all(items, {});
    ExpressionReader reader(level_, all);
    const plan::Expr result = reader.read(condition);
    return reader.rows() == all ? std::optional(result) : std::nullopt;
  }

  static bool may_move_with_clock(Node* condition) {
    bool found = false;
    walk(condition, [&](Node* each, int) { return !(found |= reads_clock(each)); });
    return found;
  }

  plan::OpPtr read_outer_join(const JoinExpr& join) {
    plan::OpPtr left = read(join.larg);
    plan::OpPtr right = read(join.rarg);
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
    if (join.jointype == JOIN_FULL) return full_join(left, right, std::move(conditions), later);
    // With a subquery on both sides' columns, the right side becomes lateral.
    ExpressionReader reader(level_, right);
    reader.require(later);
    return plan::left_join(left, reader.rows(), std::move(conditions));
  }

  plan::OpPtr full_join(plan::OpPtr left, plan::OpPtr right, plan::Exprs conditions,
                        const std::vector<Node*>& later) {
    for (Node* each : later) conditions.push_back(read_on_one_side(each, left, right));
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

  // Adds the condition's subqueries to the side that they read.
  plan::Expr read_on_one_side(Node* condition, plan::OpPtr& left, plan::OpPtr& right) {
    for (auto [side, other] : {std::pair{&left, &right}, std::pair{&right, &left}}) {
      ExpressionReader reader(level_, *side);
      plan::Expr result = reader.read(condition);
      if (plan::overlap(reader.rows()->free, (*other)->columns)) continue;
      *side = reader.rows();
      return result;
    }
    throw Unreadable("a FULL JOIN has a subquery in its condition that reads both of its sides");
  }

  Level& level_;
};

}  // namespace

plan::OpPtr read_from(Level& level) {
  return FromReader(level).read(as_node(level.query->jointree));
}

}  // namespace incremental_load::reader
