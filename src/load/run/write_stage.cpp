#include "load/run/write_stage.hpp"

#include "capture/writer/trigger.hpp"
#include "load/run/progress.hpp"

namespace incremental_load::load {

merge::Counts write_stage(const plan::Part& part, Oid stage, merge::Input staging,
                          merge::Scope scope, merge::ChangeObserver observer) {
  merge::Mechanics mechanics{.key = std::nullopt, .target = stage};
  if (part.key) {
    mechanics.key.emplace();
    for (const size_t position : *part.key)
      mechanics.key->push_back(plan::attribute_name(position));
  }
  staging.keys_are_unique = part.key.has_value();
  return merge::apply(
      {.target = stage,
       .mechanics = std::move(mechanics),
       .staging = with_progress(std::move(staging), Phase::kUpdatingStage, Phase::kUpdatingStage),
       .scope = std::move(scope),
       .observer = std::move(observer),
       .skipped_triggers = capture::watching_triggers(stage)});
}

}  // namespace incremental_load::load
