#include "load/shards/sharded_run.hpp"

#include "load/shards/distributed_target.hpp"

namespace incremental_load::load {

void run_on_shards(RunState& run) {
  const RunOptions& options = run.options;
  Errand errand{.reload = options.reload, .thaw = options.thaw || options.rows_to_thaw != nullptr};
  if (const pg::RowStore* rows = options.driver != nullptr ? options.driver : options.rows_to_thaw)
    errand.rows = SentRows::of(*rows, "driver");
  if (run.load.mechanics.on_bad_row == merge::OnBadRow::kReject) run.run_id = merge::next_run_id();
  merge::Result sum = write_to_shards(Dispatch::all_of(run.load).front(), std::move(errand),
                                      {.target = run.load.target(),
                                       .mechanics = run.load.mechanics,
                                       .staging = {},
                                       .force = options.force,
                                       .as_of = options.as_of,
                                       .run_id = run.run_id,
                                       .retries_rejects = true});
  sum.target = run.result.target;
  sum.started_at = run.result.started_at;
  run.result = std::move(sum);
}

bool show_from_shards(const LoadDefinition& definition, const Errand& errand,
                      const merge::DifferenceConsumer& consume) {
  if (!citus::distribution_of(definition.target)) return false;
  pg::run_and_undo([&] {
    const OwnerScope as_owner(definition);
    const std::shared_ptr<const PlannedLoad> load = cached_plan(
        definition, RunNotes::in(capture::find_bookmark(definition.target)).observations);
    Dispatch::all_of(*load).front().show(errand, consume);
  });
  return true;
}

}  // namespace incremental_load::load
