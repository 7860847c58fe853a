// The rows that a run holds, and the statements that make them.
#pragma once

#include "load/changes/providers.hpp"
#include "load/run/plain_step.hpp"
#include "merge/merge.hpp"
#include "plan/refresh/evaluator.hpp"
#include "plan/refresh/refresh.hpp"

namespace incremental_load::load {

// Recomputing the part in full looks cheaper than going on.
struct TooBroad {
  std::string reason;
};

class ExecutingEvaluator : public plan::Evaluator {
 public:
  explicit ExecutingEvaluator(Providers providers = {}) : providers_(std::move(providers)) {}

  Providers& providers() { return providers_; }

  bool has_changes(const plan::Source& source) override;
  plan::SourcePtr changes(const plan::Source& source,
                          const std::vector<size_t>& attributes) override;
  plan::SourcePtr store(const plan::Relation& relation) override;
  plan::SourcePtr store_net(const plan::Relation& relation, const plan::Column& sign) override;
  std::vector<NullPattern> split_by_nulls(const plan::SourcePtr& rows, size_t attributes) override;
  plan::Expr fold(const plan::Expr& expression) override;
  bool allows_shortcuts() const override { return allows_shortcuts_; }
  void allow_shortcuts(bool allows) { allows_shortcuts_ = allows; }

  // Is told of each step: first of its estimated cost, and then of the rows that it gave.
  struct Meter {
    std::function<std::optional<TooBroad>(double cost)> before = [](double) {
      return std::nullopt;
    };
    std::function<std::optional<TooBroad>(int64 rows)> after = [](int64) { return std::nullopt; };
  };
  void set_meter(Meter meter) { meter_ = std::move(meter); }
  // For the statements that follow.
  void set_hints(pg::PlanHints hints) { hints_ = hints; }
  int64 statements() const { return statements_; }

  const pg::RowStore& rows(const plan::SourcePtr& stored) const { return *rows_.at(stored); }

  // A copy, for the given columns of a query.
  plan::SourcePtr adopt(const pg::RowStore& rows, const plan::Columns& columns);
  // A copy under other column names, which lasts as long as the evaluator.
  const pg::RowStore* renamed(const plan::SourcePtr& rows, const std::string& name,
                              const std::vector<std::string>& column_names);

  // The queries' rows, one after the other. They are run when the staging is produced.
  merge::Input staging(std::vector<plan::Relation> queries, std::vector<pg::TableColumn> columns);
  // The same, but run at once, unless the meter objects.
  std::variant<merge::Input, TooBroad> stored_staging(const std::vector<plan::Relation>& queries,
                                                      std::vector<pg::TableColumn> columns);
  double estimated_cost(const plan::Relation& query) const;

 private:
  using Rows = std::unique_ptr<pg::RowStore>;

  pg::Sql sql_of(const plan::Relation& relation) const;
  // Is told a step's columns, and gives the consumer of its rows.
  using Receiver = std::function<pg::RowConsumer(const std::vector<pg::TableColumn>&)>;
  // After the last statement of a part, it is too late to gain by giving up.
  enum class Role { kStep, kLast };
  std::optional<TooBroad> run_step(const plan::Relation& relation, Role role,
                                   const Receiver& receiver);
  plan::SourcePtr keep_unless(std::optional<TooBroad> stop, Rows rows, plan::SourcePtr description);
  plan::SourcePtr keep(Rows rows, plan::SourcePtr description);

  Providers providers_;
  Meter meter_;
  pg::PlanHints hints_;
  int64 statements_ = 0;
  bool allows_shortcuts_ = true;
  HeldRows rows_;
  std::vector<Rows> copies_;
  std::map<std::pair<const plan::Source*, std::vector<size_t>>, plan::SourcePtr> changes_;
};

}  // namespace incremental_load::load
