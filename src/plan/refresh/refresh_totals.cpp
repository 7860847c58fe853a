// Adds the signed change of the input to a stage of totals.
#include "plan/additive/delta.hpp"
#include "plan/analysis/sizes.hpp"
#include "plan/refresh/by_upkeep.hpp"
#include "plan/restrict/lookup.hpp"

namespace incremental_load::plan {
namespace {

using Extremes = std::vector<Totals::Extreme>;

// The number of ties need only be a lower bound, so a search stops counting here.
constexpr int64_t kMostTiesCounted = 16;

// Those that an index on the keys and the value could find again.
Extremes extremes_of_columns(const Part& part, const Totals& totals) {
  const std::optional<TableView> table = TableView::of(part.query.op->input());
  const auto is_stored = [&](const Expr& value) { return table->position_of(value).has_value(); };
  Extremes found;
  if (!table || !std::ranges::all_of(totals.keys(), is_stored)) return found;
  for (const Totals::Extreme& each : totals.extremes()) {
    if (each.of.column() != nullptr && is_stored(each.of)) found.push_back(each);
  }
  return found;
}

// Rows of the stage, with the extremes that they have lost read from the input's index.
Relation with_extremes_found(const Part& part, const Totals& totals, const Extremes& extremes,
                             const Evaluator::NullPattern& groups) {
  const Relation stored = scan(groups.rows);
  Substitution as_stored;
  for (size_t i = 0; i < part.query.columns.size(); ++i)
    as_stored.emplace(part.query.columns[i], stored.columns[i]);
  Exprs same;
  for (size_t i = 0; i < totals.keys().size(); ++i) {
    const Column& key = totals.keys()[i];
    same.push_back(groups.is_null[i] ? is_null(key) : equals(key, stored.columns[i]));
  }
  OpPtr rows = stored.op;
  Exprs values(stored.columns.begin(), stored.columns.end());
  for (const Totals::Extreme& extreme : extremes) {
    const Expr is_lost = extreme.is_lost().substitute(as_stored);
    Exprs conditions = same;
    conditions.insert(conditions.end(), {is_lost, is_not_null(extreme.of)});
    const SortKey order{*extreme.of.column(), !extreme.is_least, !extreme.is_least};
    const OpPtr first = first_rows_of(filter(part.query.op->input(), std::move(conditions)),
                                      after_nulls(same, {order}), {kMostTiesCounted});
    rows = join(Join::Kind::kInner, rows, make(Aggregate{{}, extreme.calls}, {first}), {});
    for (const AggregateCall& call : extreme.calls) {
      Expr& value = values[positions_of({call.result}, part.query.columns).front()];
      value =
          sql(value.type(), "CASE WHEN ", is_lost, " THEN ", call.result, " ELSE ", value, " END");
    }
  }
  return compute(rows, values);
}

// For groups whose totals cannot tell their result. False if the one group must be read whole.
bool restore_groups(const Part& part, const Totals& totals, const OpPtr& lost,
                    const Column& cannot_subtract, Evaluator& evaluator,
                    std::vector<Relation>& staging) {
  const Columns& keys = totals.keys();
  Extremes by_index = extremes_of_columns(part, totals);
  std::erase_if(by_index, [&](const Totals::Extreme& each) {
    return !TableView::of(part.query.op->input())
                ->can_seek({keys.begin(), keys.end()}, each.of, evaluator);
  });
  Exprs causes = {cannot_subtract};
  for (const Totals::Extreme& each : totals.extremes()) {
    if (std::ranges::count(by_index, each.ties(), &Totals::Extreme::ties) == 0)
      causes.push_back(each.is_lost());
  }
  const Expr is_read_whole = any_of(causes);
  if (const SourcePtr whole = evaluator.store({filter(lost, {is_read_whole}), keys})) {
    if (keys.empty()) return false;
    const DriverSet set{whole, positions_of(keys, part.query.columns)};
    std::ranges::move(
        restrict_to(part.query, slices_of({set}, part.query.columns, evaluator), evaluator),
        std::back_inserter(staging));
  }
  if (by_index.empty()) return true;
  const OpPtr others = filter(lost, {condition(is_read_whole, " IS NOT TRUE")});
  if (const SourcePtr groups = evaluator.store({others, part.query.columns})) {
    for (const Evaluator::NullPattern& pattern : evaluator.split_by_nulls(groups, keys.size())) {
      staging.push_back(with_extremes_found(part, totals, by_index, pattern));
    }
  }
  return true;
}

}  // namespace

Refresh refresh_totals(const Part& part, const Totals& totals, Evaluator& evaluator) {
  const Columns& keys = totals.keys();
  const ColumnSet read = part.query.op->reads;
  OpPtr changes = delta(part.query.op->input(), read, totals.sign(), evaluator);
  if (changes) changes = evaluator.materialize(changes, as_list(read | ColumnSet{totals.sign()}));
  if (!changes) return {};

  Refresh refresh{keys.empty()};
  OpPtr old_rows = scan(part.stage, part.query.columns);
  if (!keys.empty()) {
    refresh.sets = {
        {evaluator.store({distinct(changes, keys), keys}), positions_of(keys, part.query.columns)}};
    Ops parts;
    for (const Slice& slice : slices_of(refresh.sets, part.query.columns, evaluator)) {
      parts.push_back(within(old_rows, slice, evaluator));
    }
    old_rows = union_all(std::move(parts), part.query.columns);
  }

  const Relation added = totals.add(old_rows, changes);
  Columns columns = part.query.columns;
  const Column cannot_subtract = columns.emplace_back(boolean_type());
  const Column is_told = columns.emplace_back(boolean_type());
  const Column is_lost = columns.emplace_back(boolean_type());
  const OpPtr groups = scan(evaluator.store(added), columns);
  refresh.staging = {{filter(groups, {is_told}), part.query.columns}};

  const SourcePtr lost = evaluator.store_exceptions({filter(groups, {is_lost}), columns});
  if (lost && !restore_groups(part, totals, scan(lost, columns), cannot_subtract, evaluator,
                              refresh.staging)) {
    return refresh_everything(part);
  }
  return refresh;
}

std::vector<IndexNeed> lookups_for_extremes(const Part& part) {
  const auto* totals = part.kept_as<Totals>();
  if (totals == nullptr) return {};
  const Extremes extremes = extremes_of_columns(part, *totals);
  if (extremes.empty() || !has_long_groups(part.query.op->input(), as_set(totals->keys())))
    return {};
  const Evaluator::NullPattern groups{rows_source(part.query.columns),
                                      std::vector<bool>(totals->keys().size())};
  return lookups(with_extremes_found(part, *totals, extremes, groups).op);
}

}  // namespace incremental_load::plan
