// The event triggers' functions.
#include "load/ddl/ddl_events.hpp"
#include "pg/error.hpp"

extern "C" {
#include <commands/event_trigger.h>

PG_FUNCTION_INFO_V1(incremental_load_on_command);
Datum incremental_load_on_command(PG_FUNCTION_ARGS) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) elog(ERROR, "not called as an event trigger");
  Node* statement = reinterpret_cast<EventTriggerData*>(fcinfo->context)->parsetree;
  incremental_load::pg::enter([&] { incremental_load::load::prepare_for_command(statement); });
  PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(incremental_load_after_command);
Datum incremental_load_after_command(PG_FUNCTION_ARGS) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) elog(ERROR, "not called as an event trigger");
  Node* statement = reinterpret_cast<EventTriggerData*>(fcinfo->context)->parsetree;
  incremental_load::pg::enter([&] { incremental_load::load::finish_command(statement); });
  PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(incremental_load_on_drop);
Datum incremental_load_on_drop(PG_FUNCTION_ARGS) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) elog(ERROR, "not called as an event trigger");
  incremental_load::pg::enter([] { incremental_load::load::clean_up_after_drop(); });
  PG_RETURN_VOID();
}
}
