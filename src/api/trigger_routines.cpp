// The triggers on tracked tables. They skip the version check of other routines, so that writers
// never fail.
#include "capture/structure/table_events.hpp"
#include "capture/trigger_catalog.hpp"
#include "capture/writer/trigger.hpp"

namespace incremental_load::api {
namespace {

Datum fire(FunctionCallInfo info, capture::ChannelKind role) {
  return pg::enter([&] {
    const auto* trigger = reinterpret_cast<TriggerData*>(info->context);
    if (!CALLED_AS_TRIGGER(info) || !TRIGGER_FIRED_AFTER(trigger->tg_event) ||
        !TRIGGER_FIRED_FOR_ROW(trigger->tg_event)) {
      throw pg::Error(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
                      "this function must be fired AFTER and FOR EACH ROW",
                      "Drop the trigger; create_load makes the ones that it needs.");
    }
    capture::on_row_written(*trigger, role);
    return PointerGetDatum(nullptr);
  });
}

}  // namespace

extern "C" {
PG_FUNCTION_INFO_V1(incremental_load_capture);
Datum incremental_load_capture(PG_FUNCTION_ARGS) {
  return fire(fcinfo, capture::ChannelKind::kSource);
}

PG_FUNCTION_INFO_V1(incremental_load_on_truncate);
Datum incremental_load_on_truncate(PG_FUNCTION_ARGS) {
  return pg::enter([&] {
    const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_BEFORE(trigger->tg_event) ||
        !TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event)) {
      throw pg::Error(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
                      "this function must be fired BEFORE TRUNCATE",
                      "Drop the trigger; create_load makes the ones that it needs.");
    }
    // Users can make triggers with our function too, and no row may be logged twice.
    const Oid table = RelationGetRelid(trigger->tg_relation);
    const auto own = capture::find_truncate_trigger(table);
    if (own && own->id == trigger->tg_trigger->tgoid) {
      capture::note_truncation(table);
      capture::distrust_writes_until_truncated(trigger->tg_relation);
    }
    return PointerGetDatum(nullptr);
  });
}

PG_FUNCTION_INFO_V1(incremental_load_watch);
Datum incremental_load_watch(PG_FUNCTION_ARGS) {
  return fire(fcinfo, capture::ChannelKind::kTarget);
}
}

}  // namespace incremental_load::api
