// The routines about freshness, and where the background workers start.
#include "api/routine.hpp"
#include "load/backfill/backfill.hpp"
#include "load/fresh/currency.hpp"
#include "load/fresh/guard.hpp"
#include "load/fresh/worker.hpp"
#include "load/schedule/run_all.hpp"
#include "pg/catalog/privileges.hpp"

extern "C" {
PGDLLEXPORT void incremental_load_worker_main(Datum database);
void incremental_load_worker_main(Datum database) {
  incremental_load::pg::enter(
      [&] { incremental_load::load::serve_database(DatumGetObjectId(database)); });
}

PGDLLEXPORT void incremental_load_launcher_main(Datum);
void incremental_load_launcher_main(Datum /*argument*/) {
  incremental_load::pg::enter(incremental_load::load::launch_workers);
}

PGDLLEXPORT void incremental_load_guard_main(Datum);
void incremental_load_guard_main(Datum /*argument*/) {
  incremental_load::pg::enter(incremental_load::load::serve_as_guard);
}

PGDLLEXPORT void incremental_load_runner_main(Datum segment);
void incremental_load_runner_main(Datum segment) {
  incremental_load::pg::enter([&] { incremental_load::load::serve_run_all(segment); });
}
}

namespace incremental_load::api {

INCREMENTAL_LOAD_ROUTINE(wait_for) {
  const int64 timeout = pg::microseconds_in(call.required("timeout"));
  if (timeout < 0) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                    "timeout is negative: " + pg::quoted(call.text("timeout").value()),
                    "Give '0 s' to look without waiting.");
  }
  call.set_result(BoolGetDatum(load::wait_for(call.relation("target"), timeout)));
}

INCREMENTAL_LOAD_ROUTINE(worker_pid) {
  if (const std::optional<int> pid = load::worker_pid()) call.set_result(Int32GetDatum(*pid));
}

INCREMENTAL_LOAD_ROUTINE(is_filling) {
  const Oid target = DatumGetObjectId(call.required("target"));
  call.set_result(BoolGetDatum(pg::may_monitor(target) && load::is_filling(target)));
}

}  // namespace incremental_load::api
