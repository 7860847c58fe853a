// Cuts the pieces out of a query that no shard group can compute alone. Each becomes a stage that
// holds the rows of all shard groups, and the rest of the query reads only those.
#pragma once

#include "plan/locality/locality.hpp"
#include "plan/stages/stages.hpp"

namespace incremental_load::plan {

class Gatherer {
 public:
  explicit Gatherer(Stages& stages) : stages_(stages) {}

  // The same rows, with the `needed` columns. `why` is told of a piece that is all of `op`.
  OpPtr cut(const OpPtr& op, const ColumnSet& needed, const std::string& why);
  // After the last cut, has the parameters read stages too. False if a table could not be gathered.
  [[nodiscard]] bool finish() &&;

 private:
  bool can_be_sent(const OpPtr& op, const ColumnSet& needed);
  OpPtr gather(const OpPtr& whole, const ColumnSet& needed, const Locality& rows,
               const std::string& why);
  OpPtr gather_in_order(const OpPtr& op, ColumnSet needed, const std::string& why);
  OpPtr reduce(const OpPtr& op, const ColumnSet& needed, const std::string& why);
  OpPtr filter_early(const OpPtr& op, const ColumnSet& needed, const std::string& why);
  OpPtr aggregate_twice(const OpPtr& op, const std::string& why);
  OpPtr pick_twice(const OpPtr& op, Node on_shards, const ColumnSet& needed,
                   const std::string& why);
  OpPtr cut_input(const Op& op, size_t input, const ColumnSet& needed, const std::string& why);

  Stages& stages_;
  Localities localities_;
  // They wait, since a piece that reads a parameter must be printed with its query as it was.
  std::map<std::shared_ptr<Parameter>, OpPtr> parameter_queries_;
  bool has_failed_ = false;
};

}  // namespace incremental_load::plan
