// What the rules need of a run. They work step by step with the rows in hand, so that the planner
// sees true sizes and empty steps cost nothing.
#pragma once

#include <cstdint>

#include "plan/algebra/operators.hpp"

namespace incremental_load::plan {

class Evaluator {
 public:
  // Stored rows that have NULL in the same attributes.
  struct NullPattern {
    SourcePtr rows;
    std::vector<bool> is_null;
  };

  // The allowance is for all its attempts together.
  explicit Evaluator(Allowance allowance = Allowance()) : allowance_(allowance) {}
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  virtual ~Evaluator() = default;

  virtual bool has_changes(const Source& source) = 0;
  // These attributes of the rows that came and went, and then a sign: 1 or -1. Null for none.
  virtual SourcePtr changes(const Source& source, const std::vector<size_t>& attributes) = 0;
  // Runs the query and keeps its rows. Null for none.
  virtual SourcePtr store(const Relation& relation) = 0;
  // The same, for a query that seldom has rows.
  virtual SourcePtr store_exceptions(const Relation& relation) { return store(relation); }
  // The same for signed rows, of which those cancel that are identical as stored. In place of its
  // sign, each row that is left has a boolean: whether it came.
  virtual SourcePtr store_net(const Relation& relation, const Column& sign) = 0;
  // Looks only at the first `attributes`.
  virtual std::vector<NullPattern> split_by_nulls(const SourcePtr& rows, size_t attributes) = 0;

  // A constant for an expression without columns.
  virtual Expr fold(const Expr& expression) = 0;

  // Whether a part that is kept by drivers may do without them. That takes all of its changes, so
  // it does not hold where rows were lost.
  virtual bool allows_shortcuts() const { return true; }
  // Whether the rules may act as if the users' tables had every index that would help.
  virtual bool assumes_indexes() const { return false; }

  // Whether anything that the operator reads has changed.
  bool is_changed(const OpPtr& op);
  bool is_changed(const Column& parameter) { return has_changes(*parameter.parameter()->stage); }
  // The stored rows, under the same columns. Null for none.
  OpPtr materialize(const OpPtr& op, const Columns& columns);
  // A scan's changes under its own columns, with their sign. Null for none.
  OpPtr changes_of(const Scan& scan, const Column& sign);

  // An attempt to follow changes may be abandoned, by the rules or by the evaluator. The rules then
  // return at once, and what they return means nothing.
  void begin_attempt();
  // Why it was abandoned, if it was.
  std::optional<std::string> end_attempt();
  bool is_abandoned() const { return attempt_ && (attempt_->abandoned || allowance_.is_spent()); }
  // The work that the server will have with planning a statement.
  static void count_statement(const Relation& relation);

 protected:
  // Keeps the first reason. Outside an attempt there is no other way, so it does nothing.
  void abandon(std::string reason);

 private:
  struct Attempt {
    std::optional<std::string> abandoned = {};
  };

  Allowance allowance_;
  std::map<OpPtr, bool> changed_;
  std::optional<Attempt> attempt_;
};

// Describes rows of these types.
SourcePtr rows_source(const std::vector<TypePtr>& types);
SourcePtr rows_source(const Columns& columns);
// Describes what store_net() keeps of rows with these columns.
SourcePtr net_rows_source(Columns columns);

}  // namespace incremental_load::plan
