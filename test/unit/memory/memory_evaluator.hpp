// What the planner's rules need of a run, from two states of a database in memory.
#pragma once

#include "plan/refresh/evaluator.hpp"
#include "unit/memory/executor.hpp"

namespace incremental_load::unit {

class MemoryEvaluator : public plan::Evaluator {
 public:
  MemoryEvaluator(Database before, Database now)
      : before_(std::move(before)), now_(std::move(now)) {}

  // Queries can read the tables as they are now, and all rows that were stored.
  Rows rows_of(const plan::Relation& query) const { return execute(query, now_); }
  const Rows& rows_of(const plan::SourcePtr& source) const { return now_.rows.at(source.get()); }
  // Null for no rows.
  plan::SourcePtr keep(Rows rows, plan::SourcePtr description);
  void write(const plan::SourcePtr& stage, Rows rows) { now_.rows[stage.get()] = std::move(rows); }

  bool has_changes(const plan::Source& source) override;
  plan::SourcePtr changes(const plan::Source& source, const Places& attributes) override;
  plan::SourcePtr store(const plan::Relation& relation) override;
  plan::SourcePtr store_net(const plan::Relation& relation, const plan::Column& sign) override;
  std::vector<NullPattern> split_by_nulls(const plan::SourcePtr& rows, size_t attributes) override;
  plan::Expr fold(const plan::Expr& expression) override;

 private:
  Database before_;
  Database now_;
  // The database knows them by their addresses.
  std::vector<plan::SourcePtr> kept_;
};

}  // namespace incremental_load::unit
