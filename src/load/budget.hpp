// Turns a part's run to full as soon as that looks cheaper, from the sizes met on the way.
#pragma once

#include "load/workspace.hpp"

namespace incremental_load::load {

// Each method throws TooBroad.
class Budget {
 public:
  Budget(const PlannedLoad& load, const plan::Part& part, Workspace& workspace)
      : load_(load), part_(part), workspace_(workspace) {}

  void check_changes();
  void check_cost(double cost);
  void spend(int64 rows);
  void check_driver_keys(int64 keys);

 private:
  double source_rows();

  const PlannedLoad& load_;
  const plan::Part& part_;
  Workspace& workspace_;
  double spent_ = 0;
  std::optional<double> source_rows_;
  std::optional<double> full_cost_;
};

}  // namespace incremental_load::load
