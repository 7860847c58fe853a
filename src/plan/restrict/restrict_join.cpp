// Restriction through joins: one side is restricted, and the other follows from it.
#include "plan/analysis/estimates.hpp"
#include "plan/analysis/keys.hpp"
#include "plan/restrict/lookup.hpp"
#include "plan/restrict/restrictor.hpp"

namespace incremental_load::plan {
namespace {

// The slice in terms of one side, as far as equalities with the other side allow.
Slice carried_to(const Slice& slice, const std::vector<Link>& equalities) {
  Slice carried = slice;
  Substitution exact;
  for (const Link& link : equalities) {
    if (link.near.column() == nullptr) continue;
    for (Slice::Match& match : carried.matches) {
      if (match.value == link.near) match.value = link.far;
    }
    if (link.near.type()->sql == link.far.type()->sql &&
        equal_value_casts_exactly(*link.far.type(), *link.near.type())) {
      exact.emplace(*link.near.column(), link.far);
    }
  }
  for (Expr& each : carried.conditions) each = each.inlined(exact);
  return carried;
}

// Lower is better.
std::tuple<bool, double, long, long> narrowness(const OpPtr& side, const Slice& slice) {
  const auto is_own = reads_only(side->columns);
  ColumnSet looked_up;
  for (const Slice::Match& match : slice.matches) {
    if (match.value.column() != nullptr) looked_up |= match.value.columns();
  }
  const long matches = std::ranges::count_if(slice.matches, is_own, &Slice::Match::value);
  return {matches == 0, rows_per_value(side, looked_up), -matches,
          -std::ranges::count_if(slice.conditions, is_own)};
}

bool needs_a_row_of(const OpPtr& side, const Slice& slice) {
  const auto is_own_column = [&](const Slice::Match& match) {
    return match.value.column() != nullptr && side->columns.contains(*match.value.column());
  };
  const auto rejects = [&](const Expr& each) { return rejects_nulls(each, side->columns); };
  return std::ranges::any_of(slice.matches, is_own_column) ||
         std::ranges::any_of(slice.conditions, rejects);
}

}  // namespace

// One partner is then enough to rule a left row out.
OpPtr Restrictor::only_padded_rows(const OpPtr& op, const Exprs& conditions,
                                   const ColumnSet& needed) {
  const auto needs_no_partner = [&](const Expr& each) {
    const Column* column = each.null_tested() != nullptr ? each.null_tested()->column() : nullptr;
    return column != nullptr && marks_padding(*op, *column);
  };
  if (std::ranges::none_of(conditions, needs_no_partner)) return nullptr;
  ComputedColumns nulls;
  for (const Column& column : needed & op->right()->columns)
    nulls.push_back({column, null_of(column.type())});
  return project(join(Join::Kind::kAnti, op->input(), op->right(), op->as<Join>()->conditions),
                 std::move(nulls));
}

OpPtr Restrictor::through_join(const OpPtr& op, const Join& node, const Slice& slice,
                               const ColumnSet& needed) {
  if (node.kind == Join::Kind::kFull) return through_full_join(op, node, slice, needed);
  const OpPtr& left = op->input();
  const OpPtr& right = op->right();
  const bool is_inner = node.kind == Join::Kind::kInner ||
                        (node.kind == Join::Kind::kLeft && needs_a_row_of(right, slice));
  if (!is_inner) {
    if (const OpPtr padded = only_padded_rows(op, slice.conditions, needed))
      return restrict(padded, slice, needed);
    return from_side(node.kind, left, right, node.conditions, slice, needed);
  }
  const Slice of_left = carried_to(slice, links(node.conditions, right->columns, left->columns));
  const Slice of_right = carried_to(slice, links(node.conditions, left->columns, right->columns));
  if (is_lateral(*op) || narrowness(left, of_left) <= narrowness(right, of_right)) {
    return from_side(Join::Kind::kInner, left, right, node.conditions, of_left, needed);
  }
  return from_side(Join::Kind::kInner, right, left, node.conditions, of_right, needed);
}

OpPtr Restrictor::through_full_join(const OpPtr& op, const Join& node, const Slice& slice,
                                    const ColumnSet& needed) {
  ColumnSet merged;
  std::array<Substitution, 2> sides;
  for (const Join::Merged& each : node.merged) {
    merged.insert(each.column);
    sides[0].emplace(each.column, each.left);
    sides[1].emplace(each.column, each.right);
  }
  if (std::ranges::none_of(slice.matches, reads_only(merged), &Slice::Match::value)) {
    for (size_t side = 0; side < 2; ++side) {
      if (needs_a_row_of(op->inputs[side], slice)) {
        return restrict(preserving_side(*op, side), slice, needed);
      }
    }
  }
  // Partners agree on the merged columns, so no row loses its partner.
  return push_part(slice, reads_only(merged), [&](const Slice& part) {
    const ColumnSet below = needed | op->reads;
    return with_inputs(op, {restrict(op->input(), part.inlined(sides[0]), below),
                            restrict(op->right(), part.inlined(sides[1]), below)});
  });
}

OpPtr Restrictor::from_side(Join::Kind kind, const OpPtr& first, const OpPtr& second,
                            const Exprs& conditions, const Slice& slice,
                            const ColumnSet& needed_above) {
  const ColumnSet needed = needed_above | slice.columns();
  return push_part(slice, reads_only(first->columns), [&](const Slice& part) {
    if (part.is_everything()) return join(kind, first, second, conditions);
    const OpPtr few = restrict(first, part, needed | columns_of(conditions) | second->free);
    return join_few(kind, few, second, conditions, needed, part);
  });
}

OpPtr Restrictor::join_few(Join::Kind kind, OpPtr few, const OpPtr& whole, const Exprs& conditions,
                           const ColumnSet& needed, const Slice& slice) {
  const auto joined = [&](const OpPtr& partners) {
    const OpPtr result = look_up(kind, few, partners, conditions, evaluator_);
    return is_nothing(few) ? nothing(result) : result;
  };
  const std::vector<Link> equalities = links(conditions, few->columns, whole->columns);
  // The planner reaches a single table, or a lateral subquery, from each row by itself.
  const bool is_a_table = base_of(whole)->inputs.empty() && !is_fenced(whole);
  if (is_nothing(few) || equalities.empty() || is_a_table || !whole->free.empty()) {
    return joined(whole);
  }
  const ColumnSet below = needed | columns_of(conditions);
  const bool slice_says_all = std::ranges::all_of(equalities, [&](const Link& link) {
    return link.near.column() != nullptr &&
           std::ranges::find(slice.matches, link.near, &Slice::Match::value) != slice.matches.end();
  });
  if (slice_says_all) {
    const Slice carried = carried_to(slice, equalities);
    return joined(restrict(whole, part_of(carried, reads_only(whole->columns), evaluator_), below));
  }

  const OpPtr stored = evaluator_.materialize(few, as_list(below & few->columns));
  few = stored ? stored : nothing(few);
  if (!stored) return joined(whole);
  Exprs values;
  Slice partners;
  for (const Link& link : equalities) {
    partners.matches.push_back({link.far, values.size()});
    values.push_back(link.near);
  }
  const Relation computed = compute(stored, values);
  partners.rows = evaluator_.store({distinct(computed.op, computed.columns), computed.columns});
  return joined(restrict(whole, partners, below));
}

}  // namespace incremental_load::plan
