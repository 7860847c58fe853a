#include "load/schedule/step.hpp"

#include "load/fresh/on_commit.hpp"
#include "merge/log/rejects.hpp"
#include "pg/process/background.hpp"
#include "pg/statement/statement.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

// False if the run was postponed: it has set triggers, or made room in the log, and writers would
// have to wait for its end to gain by that.
bool run_step(const Step& step, bool may_postpone) {
  if (!step.is_due()) return true;
  lock_out_writers_to_track(step.target);
  pg::lock_for_loading(step.target);
  if (!step.is_due()) return true;
  bool is_filling = false;
  {
    Run run(require_definition(step.target), step.options);
    if (may_postpone && run.hinders_writers()) {
      run.postpone();
      return false;
    }
    run.refresh();
    run.finish();
    step.observe(run);
    is_filling = step.options.batch_rows > 0 && run.state().notes.frontier;
  }
  // A batch that a crash takes back is done again, and the last one waits for all.
  if (is_filling) pg::execute_utility("SET LOCAL synchronous_commit = off");
  return true;
}

}  // namespace

bool Step::is_due() const {
  const std::optional<LoadDefinition> definition = find_definition(target);
  return definition && admits(*definition);
}

std::optional<pg::Error> try_step(const Step& step) {
  bool is_done = false;
  std::optional<pg::Error> error = pg::try_and_commit([&] { is_done = run_step(step, true); });
  if (error || is_done) return error;
  return pg::try_and_commit([&] { run_step(step, false); });
}

// If someone else is running the load by now, the outcome of that run is the later news.
void record_failure(Oid target, const pg::Error& error, TimestampTz started_at) {
  const std::optional<pg::Error> obstacle = pg::try_and_commit([&] {
    pg::SettingsScope settings;
    settings.set("lock_timeout", "1s");
    merge::record_run(merge::next_run_id(),
                      {.target = target,
                       .strategy = merge::Strategy::kFailed,
                       .started_at = started_at,
                       .duration_us = GetCurrentTimestamp() - started_at},
                      merge::reason_of(error));
  });
  if (obstacle && obstacle->sqlstate() == ERRCODE_QUERY_CANCELED) throw pg::Error(*obstacle);
}

std::optional<pg::Error> take_step(const Step& step) {
  const TimestampTz started_at = GetCurrentTimestamp();
  std::optional<pg::Error> error = try_step(step);
  if (error) record_failure(step.target, *error, started_at);
  return error;
}

}  // namespace incremental_load::load
