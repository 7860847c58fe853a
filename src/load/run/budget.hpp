// Turns a part's run to full as soon as that looks cheaper, from the sizes met on the way.
#pragma once

#include "load/run/executing_evaluator.hpp"

namespace incremental_load::load {

class Budget {
 public:
  Budget(const PlannedLoad& load, const plan::Part& part, ExecutingEvaluator& evaluator)
      : load_(load), part_(part), evaluator_(evaluator) {}

  std::optional<TooBroad> check_changes();
  std::optional<TooBroad> check_cost(double cost);
  std::optional<TooBroad> spend(int64 rows);

  // Many keys lower the cost that later steps may have.
  void note_driver_keys(int64 keys);

 private:
  double source_rows();
  double full_cost();

  const PlannedLoad& load_;
  const plan::Part& part_;
  ExecutingEvaluator& evaluator_;
  double spent_ = 0;
  std::optional<double> source_rows_;
  std::optional<double> full_cost_;
  std::optional<std::string> many_keys_;
};

// Whether a run that recomputes the part still counts as incremental: it is the copy of one
// compared or small relation, or a compared subquery that reads the lesser share of the load's
// tables.
bool is_cheap_to_recompute(const PlannedLoad& load, const plan::Part& part);

}  // namespace incremental_load::load
