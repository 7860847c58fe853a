// A run on paper: the statements that a part would need if some of its sources had changed.
#pragma once

#include "plan/analysis/index_needs.hpp"
#include "plan/refresh/refresh.hpp"

namespace incremental_load::plan {

class RecordingEvaluator : public Evaluator {
 public:
  // Every step is taken to find rows, and none of them to be NULL.
  RecordingEvaluator(const Part& part, std::set<SourcePtr> changed,
                     Allowance allowance = Allowance());
  // For the rows of a query that lie in any of the slices.
  RecordingEvaluator(const Relation& query, const std::vector<Slice>& slices);

  const Refresh& refresh() const { return refresh_; }

  std::vector<IndexNeed> lookups() const;
  // The steps as CTEs of the staging query.
  std::string sql() const;

  bool has_changes(const Source& source) override;
  SourcePtr changes(const Source& source, const std::vector<size_t>& attributes) override;
  SourcePtr store(const Relation& relation) override;
  SourcePtr store_exceptions(const Relation&) override { return nullptr; }
  SourcePtr store_net(const Relation& relation, const Column& sign) override;
  std::vector<NullPattern> split_by_nulls(const SourcePtr& rows, size_t attributes) override;
  Expr fold(const Expr& expression) override { return expression; }
  bool assumes_indexes() const override { return true; }

 private:
  struct Recorded {
    std::string name;
    // None for a source's changes.
    std::optional<Relation> query;
    std::string comment = {};
  };

  SourcePtr add_step(SourcePtr rows, const char* prefix, Recorded step);

  std::set<SourcePtr> changed_;

  std::vector<Recorded> steps_;
  Refresh refresh_;
};

}  // namespace incremental_load::plan
