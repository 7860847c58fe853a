#include "plan/additive/totals.hpp"

#include "plan/additive/calls.hpp"

namespace incremental_load::plan {
namespace {

using Kind = AggregateCall::Kind;

Expr sum_of(const Column& column) {
  return sql(column.type(), "sum(", column, ")::" + column.type()->sql);
}

}  // namespace

Totals::Totals(const Op& aggregate) {
  const auto& node = std::get<Aggregate>(aggregate.node);
  keys_ = node.keys;
  keys_.insert(keys_.end(), node.dependents.begin(), node.dependents.end());
  count(std::nullopt);
  for (const AggregateCall& call : node.calls) {
    if (call.kind == Kind::kCount || !call.argument) {
      results_.push_back({call.result, count(call.argument)});
    } else if (call.kind == Kind::kSum) {
      results_.push_back({call.result, sum(*call.argument)});
    } else if (call.kind == Kind::kExactSum) {
      results_.push_back({call.result, exact(call)});
    } else if (call.kind == Kind::kAverage) {
      const Column total = sum(*call.argument);
      results_.push_back({call.result, average(total, count(call.argument))});
    } else {
      results_.push_back(
          {call.result, extreme(*call.argument, call.function, call.kind == Kind::kLeast)});
    }
  }
  Aggregate definition{keys_};
  query_.columns = keys_;
  for (const Total& total : totals_) {
    definition.calls.push_back({total.column, total.from_input});
    query_.columns.push_back(total.column);
  }
  query_.op = make(std::move(definition), aggregate.inputs);
}

Column Totals::keep(Total total) {
  const auto same = std::ranges::find(totals_, total.from_input, &Total::from_input);
  if (same != totals_.end()) return same->column;
  return totals_.emplace_back(std::move(total)).column;
}

Column Totals::count(const std::optional<Column>& argument) {
  const TypePtr& type = bigint_type();
  const Column column(type);
  if (!argument) return keep({column, sql(type, "count(*)"), sum_of(column), cast(sign_, type)});
  return keep(
      {column, sql(type, "count(", *argument, ")"), sum_of(column),
       sql(type, "CASE WHEN ", is_null(*argument), " THEN 0 ELSE ", sign_, " END::bigint")});
}

Column Totals::sum(const Column& argument) {
  const TypePtr type = type_of_sum(argument.type());
  const Column column(type);
  const Expr value = cast(argument, type);
  const size_t before = totals_.size();
  const Column counted = count(argument);
  Expr contribution =
      sql(type, "CASE WHEN ", sign_, " > 0 THEN ", value, " ELSE - ", value, " END");
  const bool is_interval = type->family == Type::Family::kInterval;
  // Infinite intervals of both signs are an error to add, even if one is just leaving.
  const Expr is_finite = condition("isfinite(", value, ")");
  if (is_interval)
    contribution = sql(type, "CASE WHEN ", is_finite, " THEN ", contribution, " END");
  Column kept =
      keep({column, sql(type, "sum(", argument, ")"), sum_of(column), contribution, counted});
  if (totals_.size() == before) return kept;
  if (is_interval) lost_by_change_.push_back(condition("NOT ", is_finite));
  if (argument.type()->family != Type::Family::kNumeric) return kept;
  // NaN and infinity, which have no scale, cannot be taken out again.
  const Expr scale = sql(integer_type(), "scale(", argument, ")");
  lost_by_change_.push_back(
      condition(sign_, " < 0 AND ", argument, " IS NOT NULL AND ", scale, " IS NULL"));
  // A sum has as many decimals as the longest of its values, so that one's leaving must be seen.
  if (!argument.type()->has_fixed_scale) extreme(scale, "max", false);
  return kept;
}

Column Totals::exact(const AggregateCall& call) {
  const TypePtr& type = call.result.type();
  const Column column(type);
  const Expr term = exact_term(call);
  const size_t before = totals_.size();
  // The two arguments of a product are NULL together.
  const Column counted = count(call.argument);
  Column kept = keep({column, call.call, sql(type, "trim_scale(sum(", column, "))"),
                      sql(type, sign_, " * ", term), counted});
  if (totals_.size() == before) return kept;
  for (const std::optional<Column>& each : {call.argument, call.second_argument}) {
    // Only NaN and infinity differ from zero after this, and they cannot be taken out again.
    if (each)
      lost_by_change_.push_back(condition(sign_, " < 0 AND ", *each, " - ", *each, " <> 0"));
  }
  return kept;
}

// The extreme is kept with the number of rows that tie for it, and is lost with the last of them.
Column Totals::extreme(const Expr& value, const std::string& function, bool is_least) {
  const TypePtr& type = value.type();
  const Column own(type);
  Column column = keep(
      {own, sql(type, function + "(", value, ")"), sql(type, function + "(", own, ")"), value});
  if (column != own) return column;

  const std::string count_ties =
      is_least ? "incremental_load.ties_at_least(" : "incremental_load.ties_at_greatest(";
  const Column ties(bigint_type());
  totals_.push_back({ties, sql(bigint_type(), count_ties, value, ", 1::bigint)"),
                     sql(bigint_type(), count_ties, own, ", ", ties, ")"),
                     cast(sign_, bigint_type())});
  extremes_.push_back(
      {value, is_least, {{own, totals_.end()[-2].from_input}, {ties, totals_.back().from_input}}});
  return column;
}

Relation Totals::add(const OpPtr& old_rows, const OpPtr& changes) const {
  const Column is_lost(boolean_type());
  ComputedColumns contributions = {{is_lost, any_of(lost_by_change_)}};
  for (const Total& total : totals_) contributions.push_back({total.column, total.contribution});
  Columns columns = query_.columns;
  columns.push_back(is_lost);
  const OpPtr parts = union_all({project(old_rows, {{is_lost, condition("false")}}),
                                 project(changes, std::move(contributions))},
                                columns);

  Aggregate combined{keys_};
  Substitution added_up;
  for (const Total& total : totals_) {
    combined.calls.push_back({Column(total.column.type()), total.from_parts});
    added_up.emplace(total.column, combined.calls.back().result);
  }
  combined.calls.push_back({Column(boolean_type()), condition("bool_or(", is_lost, ")")});

  Exprs values(keys_.begin(), keys_.end());
  for (const Total& total : totals_) {
    values.push_back(total.counted ? sql(total.column.type(), "CASE WHEN ", *total.counted,
                                         " > 0 THEN ", total.column, " END")
                                   : total.column);
  }
  const Expr exists = keys_.empty() ? condition("true") : condition(totals_.front().column, " > 0");
  Exprs causes = {condition(combined.calls.back().result, " IS TRUE")};
  for (const Extreme& each : extremes_) causes.push_back(each.is_lost());
  values.insert(values.end(),
                {causes.front(), condition(exists, " AND ", any_of(causes), " IS NOT TRUE"),
                 condition(exists, " AND ", any_of(causes))});
  for (Expr& value : values) value = value.substitute(added_up);
  return compute(make(std::move(combined), {parts}), values);
}

}  // namespace incremental_load::plan
