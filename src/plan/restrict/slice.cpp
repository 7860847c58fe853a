#include "plan/restrict/slice.hpp"

#include "plan/analysis/preimage.hpp"
#include "plan/restrict/lookup.hpp"

namespace incremental_load::plan {
namespace {

// What follows from a slice's condition for the column under a bucket.
Exprs conditions_below(const Expr& condition, Evaluator& evaluator) {
  if (const Expr* tested = condition.null_tested()) return where_null(*tested);
  const Comparison* bound = condition.comparison();
  std::optional<Preimage> found = bound != nullptr ? preimage(*bound) : std::nullopt;
  if (!found || !bound->right.columns().empty()) return {};
  if (!found->span.least) return found->conditions();
  // As a constant of the column's type, so that a foreign server is sent the bound.
  Expr& least = *found->span.least;
  const TypePtr& type = found->column.type();
  const bool is_time = type->family == Type::Family::kDate ||
                       type->family == Type::Family::kTimestamp ||
                       type->family == Type::Family::kTimestampWithZone;
  least = evaluator.fold(is_time && !type->is_domain ? cast(least, type) : least);
  return found->conditions();
}

Exprs equalities(const Slice& slice, const Columns& stored) {
  Exprs conditions;
  for (const Slice::Match& match : slice.matches) {
    conditions.push_back(equals(match.value, stored[match.attribute]));
  }
  return conditions;
}

}  // namespace

ColumnSet Slice::columns() const {
  ColumnSet columns = columns_of(conditions);
  for (const Match& match : matches) columns |= match.value.columns();
  return columns;
}

Slice Slice::inlined(const Substitution& substitution) const {
  Slice result = *this;
  for (Match& match : result.matches) match.value = match.value.inlined(substitution);
  for (Expr& each : result.conditions) each = each.inlined(substitution);
  return result;
}

std::vector<Slice> slices_of(const SourcePtr& rows, const Exprs& values, Evaluator& evaluator) {
  std::vector<Slice> slices;
  for (const auto& pattern : evaluator.split_by_nulls(rows, values.size())) {
    Slice& slice = slices.emplace_back(Slice{pattern.rows});
    for (size_t i = 0; i < values.size(); ++i) {
      if (pattern.is_null[i]) {
        slice.conditions.push_back(is_null(values[i]));
      } else {
        slice.matches.push_back({values[i], i});
      }
    }
  }
  return slices;
}

Slice part_of(const Slice& slice, const std::function<bool(const Expr&)>& keeps,
              Evaluator& evaluator) {
  Slice part = slice;
  std::erase_if(part.conditions, [&](const Expr& each) { return !keeps(each); });
  std::erase_if(part.matches, [&](const Slice::Match& match) { return !keeps(match.value); });
  if (part.matches.empty() || part.matches.size() == slice.matches.size()) return part;
  const Relation stored = scan(slice.rows);
  Columns kept;
  for (Slice::Match& match : part.matches) {
    kept.push_back(stored.columns[match.attribute]);
    match.attribute = kept.size() - 1;
  }
  part.rows = evaluator.store({distinct(stored.op, as_list(as_set(kept))), kept});
  return part;
}

OpPtr within(const OpPtr& op, const Slice& slice, Evaluator& evaluator) {
  if (is_nothing(op)) return op;
  Exprs conditions = slice.conditions;
  for (const Expr& each : slice.conditions) {
    std::ranges::move(conditions_below(each, evaluator), std::back_inserter(conditions));
  }
  OpPtr filtered = filter(op, std::move(conditions));
  if (slice.matches.empty()) return filtered;
  const Relation stored = scan(slice.rows);
  return look_up(Join::Kind::kInner, stored.op, filtered, equalities(slice, stored.columns),
                 evaluator);
}

OpPtr for_each_key(const Slice& slice, const OpPtr& op,
                   const std::function<OpPtr(const OpPtr&)>& finish) {
  if (slice.matches.empty()) return finish(filter(op, slice.conditions));
  const Relation stored = scan(slice.rows);
  Exprs conditions = equalities(slice, stored.columns);
  conditions.insert(conditions.end(), slice.conditions.begin(), slice.conditions.end());
  return join(Join::Kind::kInner, stored.op, finish(filter(op, std::move(conditions))), {});
}

OpPtr outside(const OpPtr& op, const Slice& slice) {
  if (slice.matches.empty())
    return filter(op, {condition(all_of(slice.conditions), " IS NOT TRUE")});
  const Relation stored = scan(slice.rows);
  Exprs on = equalities(slice, stored.columns);
  on.insert(on.end(), slice.conditions.begin(), slice.conditions.end());
  return join(Join::Kind::kAnti, op, stored.op, std::move(on));
}

}  // namespace incremental_load::plan
