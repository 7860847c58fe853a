#include "plan/refresh/recording_evaluator.hpp"

#include "plan/sql/printer.hpp"

namespace incremental_load::plan {

RecordingEvaluator::RecordingEvaluator(const Part& part, std::set<SourcePtr> changed,
                                       Allowance allowance)
    : Evaluator(allowance), changed_(std::move(changed)) {
  refresh_ = refresh_changes(part, {}, *this);
}

RecordingEvaluator::RecordingEvaluator(const Relation& query, const std::vector<Slice>& slices) {
  refresh_.staging = restrict_to(query, slices, *this);
}

std::vector<IndexNeed> RecordingEvaluator::lookups() const {
  std::vector<IndexNeed> all;
  const auto add = [&](const Relation& query) {
    std::ranges::move(plan::lookups(query.op), std::back_inserter(all));
  };
  for (const Recorded& step : steps_) {
    if (step.query) add(*step.query);
  }
  std::ranges::for_each(refresh_.staging, add);
  return all;
}

std::string RecordingEvaluator::sql() const {
  std::string comments;
  std::string steps;
  for (const Recorded& step : steps_) {
    if (refresh_.abandoned) break;
    if (!step.comment.empty()) comments += "-- " + step.name + ": " + step.comment + "\n";
    if (!step.query) continue;
    steps += (steps.empty() ? "WITH " : ",\n") + step.name + " AS (" + print(*step.query).sql + ")";
  }
  std::string queries;
  for (const Relation& query : refresh_.staging) {
    queries += (queries.empty() ? "(" : "\nUNION ALL\n(") + print(query).sql + ")";
  }
  return comments + steps + (steps.empty() ? "" : "\n") + queries;
}

bool RecordingEvaluator::has_changes(const Source& source) {
  return std::ranges::any_of(changed_,
                             [&](const SourcePtr& each) { return each.get() == &source; });
}

SourcePtr RecordingEvaluator::changes(const Source& source, const std::vector<size_t>& attributes) {
  std::vector<TypePtr> types;
  std::string names;
  for (const size_t position : attributes) {
    types.push_back(source.attributes[position].type);
    names += source.attributes[position].name + ", ";
  }
  types.push_back(integer_type());
  const std::string comment = "(" + names + "sign) of the changes to " + source.name;
  const auto same = std::ranges::find(steps_, comment, &Recorded::comment);
  SourcePtr rows = rows_source(types);
  if (same == steps_.end()) return add_step(rows, "changes_", {"", std::nullopt, comment});
  rows->name = same->name;
  return rows;
}

SourcePtr RecordingEvaluator::store(const Relation& relation) {
  count_statement(relation);
  if (is_abandoned()) return rows_source(relation.columns);
  return add_step(rows_source(relation.columns), "step_", {"", relation});
}

SourcePtr RecordingEvaluator::store_net(const Relation& relation, const Column& sign) {
  Exprs values(relation.columns.begin(), relation.columns.end());
  values.push_back(condition(sign, " > 0"));
  SourcePtr rows = store(compute(relation.op, values));
  if (!is_abandoned()) steps_.back().comment = "a row that both came and went is left out";
  return rows;
}

std::vector<Evaluator::NullPattern> RecordingEvaluator::split_by_nulls(const SourcePtr& rows,
                                                                       size_t attributes) {
  return {{rows, std::vector<bool>(attributes)}};
}

SourcePtr RecordingEvaluator::add_step(SourcePtr rows, const char* prefix, Recorded step) {
  rows->name = step.name = prefix + std::to_string(steps_.size() + 1);
  steps_.push_back(std::move(step));
  return rows;
}

}  // namespace incremental_load::plan
