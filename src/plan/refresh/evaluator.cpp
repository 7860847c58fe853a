#include "plan/refresh/evaluator.hpp"

#include <utility>

#include "plan/algebra/prune.hpp"

namespace incremental_load::plan {
namespace {

constexpr uint64_t kWorkPerStatement = 200;
constexpr uint64_t kWorkPerPlannedOperator = 100;

}  // namespace

bool Evaluator::is_changed(const OpPtr& op) {
  if (const auto known = changed_.find(op); known != changed_.end()) return known->second;
  count_work(1);
  const auto changed = [this](const auto& part) { return is_changed(part); };
  const SourcePtr source = source_of(*op);
  return changed_[op] = (source && has_changes(*source)) ||
                        std::ranges::any_of(op->parameters, changed) ||
                        std::ranges::any_of(op->inputs, changed);
}

void Evaluator::begin_attempt() { attempt_ = Attempt{}; }

std::optional<std::string> Evaluator::end_attempt() {
  if (allowance_.is_spent()) abandon("the changes take too many ways through the query");
  return std::exchange(attempt_, std::nullopt).value().abandoned;
}

void Evaluator::abandon(std::string reason) {
  if (attempt_ && !attempt_->abandoned) attempt_->abandoned = std::move(reason);
}

void Evaluator::count_statement(const Relation& relation) {
  count_work(kWorkPerStatement + kWorkPerPlannedOperator * relation.op->size);
}

OpPtr Evaluator::materialize(const OpPtr& op, const Columns& columns) {
  if (is_nothing(op)) return nullptr;
  if (op->as<Scan>() != nullptr && op->as<Scan>()->source->kind == Source::Kind::kRows) {
    return prune(op, as_set(columns));
  }
  const SourcePtr rows = store({op, columns});
  return rows ? scan(rows, columns) : nullptr;
}

OpPtr Evaluator::changes_of(const Scan& scan, const Column& sign) {
  if (!has_changes(*scan.source)) return nullptr;
  std::vector<size_t> attributes;
  Columns columns;
  for (const auto& [position, column] : scan.columns) {
    attributes.push_back(position);
    columns.push_back(column);
  }
  columns.push_back(sign);
  const SourcePtr rows = changes(*scan.source, attributes);
  return rows ? plan::scan(rows, columns) : nullptr;
}

SourcePtr rows_source(const std::vector<TypePtr>& types) {
  auto source = std::make_shared<Source>(Source{Source::Kind::kRows});
  for (size_t i = 0; i < types.size(); ++i) {
    source->attributes.push_back({attribute_name(i), types[i], static_cast<int>(i + 1)});
  }
  return source;
}

SourcePtr rows_source(const Columns& columns) {
  std::vector<TypePtr> types;
  for (const Column& column : columns) types.push_back(column.type());
  return rows_source(types);
}

SourcePtr net_rows_source(Columns columns) {
  columns.emplace_back(boolean_type());
  return rows_source(columns);
}

}  // namespace incremental_load::plan
