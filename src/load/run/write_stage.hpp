// A merge into a stage.
#pragma once

#include "merge/merge.hpp"
#include "plan/stages/part.hpp"

namespace incremental_load::load {

merge::Counts write_stage(const plan::Part& part, Oid stage, merge::Input staging,
                          merge::Scope scope, merge::ChangeObserver observer);

}  // namespace incremental_load::load
