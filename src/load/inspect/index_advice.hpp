// The indexes that a load's owner is advised to make.
#pragma once

#include "load/prepare/planned_load.hpp"
#include "plan/analysis/index_needs.hpp"

namespace incremental_load::load {

// The commands for the lookups that no index serves. One index serves several where it can.
std::vector<std::string> missing_indexes(const PlannedLoad& load,
                                         const std::vector<plan::IndexNeed>& lookups);

}  // namespace incremental_load::load
