#include "unit/memory/memory_evaluator.hpp"

namespace incremental_load::unit {
namespace {

Rows with_last(Rows rows, const Value& value) {
  for (Row& row : rows) row.push_back(value);
  return rows;
}

}  // namespace

plan::SourcePtr MemoryEvaluator::keep(Rows rows, plan::SourcePtr description) {
  if (rows.empty()) return nullptr;
  write(description, std::move(rows));
  return kept_.emplace_back(std::move(description));
}

bool MemoryEvaluator::has_changes(const plan::Source& source) {
  const Rows& before = before_.rows.at(&source);
  const Rows& now = now_.rows.at(&source);
  return !std::is_permutation(before.begin(), before.end(), now.begin(), now.end());
}

plan::SourcePtr MemoryEvaluator::changes(const plan::Source& source, const Places& attributes) {
  const Rows& before = before_.rows.at(&source);
  const Rows& now = now_.rows.at(&source);
  Rows came = values_at(minus(now, before), attributes);
  Rows went = values_at(minus(before, now), attributes);
  // As in a real run, changes cancel in these attributes.
  Rows only_came = minus(came, went);
  went = minus(went, came);
  came = std::move(only_came);
  std::vector<plan::TypePtr> types;
  for (const size_t position : attributes) types.push_back(source.attributes[position].type);
  types.push_back(plan::integer_type());
  return keep(plus(with_last(came, whole(1)), with_last(went, whole(-1))),
              plan::rows_source(types));
}

plan::SourcePtr MemoryEvaluator::store(const plan::Relation& relation) {
  return keep(rows_of(relation), plan::rows_source(relation.columns));
}

plan::SourcePtr MemoryEvaluator::store_net(const plan::Relation& relation,
                                           const plan::Column& sign) {
  const auto rows_with = [&](const char* test) {
    return rows_of({plan::filter(relation.op, {plan::condition(sign, test)}), relation.columns});
  };
  const Rows came = rows_with(" > 0");
  const Rows went = rows_with(" < 0");
  return keep(
      plus(with_last(minus(came, went), truth(true)), with_last(minus(went, came), truth(false))),
      plan::net_rows_source(relation.columns));
}

std::vector<plan::Evaluator::NullPattern> MemoryEvaluator::split_by_nulls(
    const plan::SourcePtr& rows, size_t attributes) {
  std::map<std::vector<bool>, Rows> parts;
  for (const Row& row : rows_of(rows)) {
    std::vector<bool> is_null;
    for (size_t i = 0; i < attributes; ++i) is_null.push_back(row[i].is_null);
    parts[is_null].push_back(row);
  }
  std::vector<NullPattern> patterns;
  for (auto& [is_null, part] : parts) {
    patterns.push_back({keep(std::move(part), std::make_shared<plan::Source>(*rows)), is_null});
  }
  return patterns;
}

plan::Expr MemoryEvaluator::fold(const plan::Expr& expression) {
  const Value value = rows_of(plan::compute(plan::single_row(), {expression}))[0][0];
  return plan::sql(expression.type(), to_text(value));
}

}  // namespace incremental_load::unit
