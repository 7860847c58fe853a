#include "load/backfill/backfill.hpp"

#include "load/schedule/step.hpp"
#include "pg/process/background.hpp"

extern "C" {
#include <executor/spi.h>
}

namespace incremental_load::load {
namespace {

// A source that is truncated or rewritten starts it over.
constexpr int kMostStarts = 4;

}  // namespace

void backfill(Oid target, int64 batch_rows, bool force) {
  if (batch_rows < 1) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                    "invalid value for batch_rows: " + std::to_string(batch_rows),
                    "Give 1 or more.");
  }
  require_definition(target);
  const std::string name = describe(target);
  pg::call(SPI_connect_ext, SPI_OPT_NONATOMIC);
  pg::start_next_transaction();
  const ProgressScope progress(target);
  int starts = 0;
  for (bool is_done = false; !is_done;) {
    is_done = true;
    std::optional<std::string> reason;
    int64 staged = 0;
    const auto observe = [&](Run& run) {
      const std::optional<Frontier>& frontier = run.state().notes.frontier;
      is_done = !frontier;
      staged = run.state().result.counts.staged;
      if (frontier && frontier->parts_begun() == 0) reason = run.state().result.reason;
    };
    if (const std::optional<pg::Error> error =
            take_step({target,
                       {.force = force, .batch_rows = batch_rows},
                       [](const LoadDefinition&) { return true; },
                       observe})) {
      throw pg::Error(*error);
    }
    report_batch(staged);
    if (!reason || ++starts == 1) continue;
    if (starts < kMostStarts) {
      pg::notice("the backfill of " + name + " starts over: " + *reason);
      continue;
    }
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "the backfill of " + name + " keeps starting over: " + *reason,
                    "Call it again when that has stopped, or use run.");
  }
  pg::call([] { SPI_finish(); });
}

bool is_filling(Oid target) {
  return RunNotes::in(capture::find_visible_bookmark(target)).frontier.has_value();
}

}  // namespace incremental_load::load
