// The routines that create, alter, run, schedule and drop loads.
#include "api/routine.hpp"
#include "load/backfill/backfill.hpp"
#include "load/catalog/alter.hpp"
#include "load/catalog/conversion.hpp"
#include "load/catalog/create.hpp"
#include "load/catalog/user_query.hpp"
#include "load/fresh/on_commit.hpp"
#include "load/run/progress.hpp"
#include "load/schedule/cron.hpp"
#include "load/schedule/run_all.hpp"
#include "merge/input/scope_set.hpp"
#include "pg/bare_number.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::api {
namespace {

std::optional<TimestampTz> as_of(const Call& call) {
  const pg::Value given = call.value("as_of");
  return given ? std::optional(DatumGetTimestampTz(*given)) : std::nullopt;
}

void require_own_transactions(const Call& call, const std::string& name, const std::string& unit) {
  const Node* context = call.info()->context;
  if (context != nullptr && IsA(context, CallContext) &&
      !reinterpret_cast<const CallContext*>(context)->atomic) {
    return;
  }
  throw pg::Error(
      ERRCODE_INVALID_TRANSACTION_TERMINATION,
      name + " cannot run inside a transaction block or a function",
      "Call it alone, since it commits after each " + unit + ". In a transaction, use run.");
}

pg::Options load_options(const Call& call) {
  if (const pg::Value given = call.value("lookback")) {
    pg::warn_if_unexplained_seconds("lookback", *given);
  }
  return call.options(load::option_names());
}

}  // namespace

INCREMENTAL_LOAD_ROUTINE(create_load) {
  pg::require_writable("create_load()");
  const pg::Value settings = call.value("settings");
  call.add_row(merge::result_row(load::create_load(
      {call.required_text("target"), call.required_text("query"), load_options(call),
       call.flag("populate", true), as_of(call), call.flag("replace"),
       settings ? pg::option_map_from_jsonb(*settings, "settings") : pg::OptionMap{}})));
}

INCREMENTAL_LOAD_ROUTINE(convert_matview) {
  pg::require_writable("convert_matview()");
  for (const merge::Result& result : load::convert_matview(
           call.relation("matview"), call.flag("upstream", true), load_options(call))) {
    call.add_row(merge::result_row(result));
  }
}

INCREMENTAL_LOAD_ROUTINE(bound_by_name) {
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                  "the view of a load that is bound by name does not hold its query",
                  "The column query of incremental_load.loads has its text.");
}

INCREMENTAL_LOAD_ROUTINE(run) {
  pg::require_writable("run()");
  const load::LoadDefinition definition = load::lock_definition(call.relation("target"));
  std::unique_ptr<pg::RowStore> driver;
  if (const std::optional<std::string> text = call.text("driver")) {
    driver = merge::make_scope_set(definition.target, load::read_select(*text, "driver"), "driver",
                                   "driver");
  }
  call.add_row(merge::result_row(load::run(definition, {.reload = call.flag("reload"),
                                                        .force = call.flag("force"),
                                                        .as_of = as_of(call),
                                                        .driver = driver.get(),
                                                        .since = call.text("since"),
                                                        .thaw = call.flag("thaw")})));
}

INCREMENTAL_LOAD_ROUTINE(run_all) {
  pg::require_writable("run_all()");
  require_own_transactions(call, "run_all", "load");
  load::run_all(call.value("targets") ? std::optional(call.relations("targets")) : std::nullopt,
                DatumGetInt32(call.value("workers").value_or(1)));
}

INCREMENTAL_LOAD_ROUTINE(backfill) {
  pg::require_writable("backfill()");
  require_own_transactions(call, "backfill", "batch");
  load::backfill(call.relation("target"), DatumGetInt64(call.required("batch_rows")),
                 call.flag("force"));
}

INCREMENTAL_LOAD_ROUTINE(alter_load) {
  pg::require_writable("alter_load()");
  load::lock_out_committing_writers(call.relation("target"));
  load::alter_load(
      load::lock_definition(call.relation("target")),
      {call.text("query"), load_options(call), call.texts("reset").value_or(pg::OptionList{}),
       call.value("paused") ? std::optional(call.flag("paused")) : std::nullopt});
}

INCREMENTAL_LOAD_ROUTINE(schedule) {
  pg::require_writable("schedule()");
  call.set_result(
      Int64GetDatum(load::schedule(call.required_text("cron"), call.optional_relation("target"))));
}

INCREMENTAL_LOAD_ROUTINE(unschedule) {
  pg::require_writable("unschedule()");
  call.set_result(BoolGetDatum(load::unschedule(call.optional_relation("target"))));
}

INCREMENTAL_LOAD_ROUTINE(list_job_failures) {
  for (const auto& [target, failure] : load::list_job_failures()) {
    call.add_row({ObjectIdGetDatum(target), TimestampTzGetDatum(failure.failed_at),
                  pg::text_datum(failure.error)});
  }
}

INCREMENTAL_LOAD_ROUTINE(list_progress) {
  for (const load::Progress& run : load::runs_in_progress()) {
    call.add_row({Int32GetDatum(run.pid), ObjectIdGetDatum(run.target),
                  TimestampTzGetDatum(run.started_at), pg::text_datum(load::name_of(run.phase)),
                  Int64GetDatum(run.rows), Int64GetDatum(run.estimated_rows)});
  }
}

INCREMENTAL_LOAD_ROUTINE(drop_load) {
  pg::require_writable("drop_load()");
  const Oid target = DatumGetObjectId(call.value("target").value_or(0));
  if (call.flag("if_exists") && !(pg::relation_exists(target) && load::find_definition(target))) {
    return pg::notice(pg::relation_exists(target) ? pg::quoted(pg::display_name(target)) +
                                                        " is not the target of a load, skipping"
                                                  : "the target does not exist, skipping");
  }
  load::lock_out_committing_writers(call.relation("target"));
  load::drop_load(load::lock_definition(call.relation("target")));
}

}  // namespace incremental_load::api
