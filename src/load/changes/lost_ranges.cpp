#include "load/changes/lost_ranges.hpp"

#include <numeric>

#include "pg/statement/statement.hpp"
#include "plan/analysis/preimage.hpp"
#include "plan/drivers/lost_rows.hpp"
#include "plan/sql/printer.hpp"

namespace incremental_load::load {
namespace {

// Text is taken value by value, since the target may sort it in another way than the query.
constexpr size_t kMostTextValues = 40;

// Each part of a product of ranges is a statement.
constexpr size_t kMostRanges = 64;

std::optional<plan::Telltale> telltale_for(const PlannedLoad& load, const plan::Part& part,
                                           const plan::SourcePtr& source,
                                           const capture::Bound& bound) {
  const auto attribute =
      std::ranges::find(source->attributes, bound.column, &plan::Attribute::number);
  if (attribute == source->attributes.end()) return std::nullopt;
  if (attribute->type->is_collatable && (bound.least.empty() || bound.least != bound.greatest))
    return std::nullopt;
  plan::Positions usable = load.usable_columns;
  if (part.stage) {
    usable.resize(part.query.columns.size());
    std::iota(usable.begin(), usable.end(), 0);
  }
  return plan::find_telltale(part, usable, source, attribute - source->attributes.begin());
}

plan::Span span_of(const plan::TypePtr& type, const std::string& least,
                   const std::string& greatest) {
  const auto literal = [&](const std::string& text) -> std::optional<plan::Expr> {
    if (text.empty()) return std::nullopt;
    return plan::sql(type, pg::sql_literal(text) + "::" + type->sql);
  };
  return {literal(least), literal(greatest)};
}

plan::Exprs lying_in(const plan::Expr& value, const plan::Span& span) {
  if (span.least && span.least == span.greatest) return {plan::equals(value, *span.least)};
  plan::Exprs conditions;
  if (span.least) conditions.push_back(plan::at_least(value, *span.least));
  if (span.greatest) conditions.push_back(plan::at_most(value, *span.greatest));
  return conditions;
}

std::string sql_of(const plan::Expr& expression) { return plan::print_unqualified(expression, {}); }

plan::Expr overlapping(const plan::Span& one, const plan::Span& other) {
  plan::Exprs conditions = {plan::condition("true")};
  if (one.least && other.greatest) conditions.push_back(plan::at_most(*one.least, *other.greatest));
  if (one.greatest && other.least)
    conditions.push_back(plan::at_least(*one.greatest, *other.least));
  return plan::all_of(conditions);
}

// Of the stored buckets that rows in the span can have gone into. None if that may be any.
std::optional<std::vector<plan::Span>> stored_buckets(const plan::Expr& bucket,
                                                      const plan::Expr& stored,
                                                      const std::string& table,
                                                      const plan::Span& lost) {
  const plan::Expr value = plan::cast(stored, bucket.type());
  const std::optional<plan::Preimage> origin = plan::preimage(bucket, {value, value});
  if (!origin) return std::nullopt;
  for (const plan::Span& outliers : origin->outliers) {
    if (pg::execute({"SELECT WHERE " + sql_of(overlapping(outliers, lost))}) > 0)
      return std::nullopt;
  }
  const std::string rows = " FROM " + table + " WHERE " + sql_of(overlapping(origin->span, lost));
  const std::string column = sql_of(stored);
  const std::vector<pg::TextRow> found = pg::select_texts(
      {bucket.type()->is_collatable ? "SELECT DISTINCT " + column + ", " + column + rows +
                                          " LIMIT " + std::to_string(kMostTextValues + 1)
                                    : "SELECT min(" + column + "), max(" + column + ")" + rows});
  if (found.size() > kMostTextValues) return std::nullopt;
  std::vector<plan::Span> spans;
  for (const pg::TextRow& ends : found) {
    if (ends[0]) spans.push_back(span_of(bucket.type(), *ends[0], ends[1].value()));
  }
  return spans;
}

// One range, as conditions on the query and on the table.
struct Box {
  plan::Exprs of_query;
  plan::Exprs of_table;
};

}  // namespace

bool add_lost_range(const PlannedLoad& load, const plan::Part& part, const plan::SourcePtr& source,
                    const capture::Bounds& bounds, LostRanges& ranges) {
  const std::string table = part.stage ? part.stage->name : pg::sql_name(load.target());
  std::vector<Box> boxes(1);
  for (const capture::Bound& bound : bounds) {
    const std::optional<plan::Telltale> telltale = telltale_for(load, part, source, bound);
    if (!telltale) continue;
    const plan::Column& column = part.query.columns[telltale->position];
    const plan::Expr stored = plan::sql(
        column.type(), part.stage ? plan::attribute_name(telltale->position)
                                  : pg::sql_identifier(load.target_names[telltale->position]));
    const plan::Span lost =
        span_of(telltale->value.columns().begin()->type(), bound.least, bound.greatest);
    const std::optional<std::vector<plan::Span>> spans =
        telltale->is_bucket() ? stored_buckets(telltale->value, stored, table, lost)
                              : std::vector{lost};
    if (!spans) continue;
    for (const Box& wider : std::exchange(boxes, {})) {
      for (const plan::Span& span : *spans) {
        Box& box = boxes.emplace_back(wider);
        std::ranges::move(lying_in(column, span), std::back_inserter(box.of_query));
        std::ranges::move(lying_in(stored, span), std::back_inserter(box.of_table));
      }
    }
  }
  for (Box& box : boxes) {
    if (box.of_query.empty()) return false;
    ranges.slices.push_back({.conditions = std::move(box.of_query)});
    ranges.predicate +=
        (ranges.predicate.empty() ? "(" : " OR (") + sql_of(plan::all_of(box.of_table)) + ")";
  }
  return ranges.slices.size() <= kMostRanges;
}

bool can_follow_loss(const PlannedLoad& load, const plan::SourcePtr& source,
                     const capture::Bounds& bounds) {
  return std::ranges::all_of(load.parts(), [&](const plan::Part& part) {
    return !plan::sources_of(part.query.op).contains(source) ||
           std::ranges::any_of(bounds, [&](const capture::Bound& bound) {
             return telltale_for(load, part, source, bound).has_value();
           });
  });
}

}  // namespace incremental_load::load
