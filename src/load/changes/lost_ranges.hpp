// Turns the bounds of rows that a source has lost into ranges of a part's own columns.
#pragma once

#include "capture/structure/bounds.hpp"
#include "load/prepare/planned_load.hpp"
#include "plan/restrict/slice.hpp"

namespace incremental_load::load {

// The same rows, of the part's query and of its table.
struct LostRanges {
  std::vector<plan::Slice> slices = {};
  // As in merge::Scope.
  std::string predicate = {};
};

// False if the loss can reach any of the part's rows. It reads the part's table.
[[nodiscard]] bool add_lost_range(const PlannedLoad& load, const plan::Part& part,
                                  const plan::SourcePtr& source, const capture::Bounds& bounds,
                                  LostRanges& ranges);

// Whether each part that reads the source has a column to go by.
bool can_follow_loss(const PlannedLoad& load, const plan::SourcePtr& source,
                     const capture::Bounds& bounds);

}  // namespace incremental_load::load
