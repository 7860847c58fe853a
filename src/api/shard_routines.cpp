// What the coordinator of a cluster calls on the nodes that have shards.
#include "api/routine.hpp"
#include "citus/anchor.hpp"
#include "load/shards/backlog.hpp"
#include "load/shards/serve.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <commands/trigger.h>
}

namespace incremental_load::api {

INCREMENTAL_LOAD_ROUTINE(serve_shard) {
  pg::require_writable("serve_shard()");
  load::serve_shard(call.relation("anchor"), load::Errand::from_jsonb(call.required("errand")),
                    [&](const std::string& reply) { call.add_row({pg::text_datum(reply)}); });
}

INCREMENTAL_LOAD_ROUTINE(backlog_of_shards) {
  const std::vector<Datum> shards = pg::array_elements(call.required("shards"));
  call.set_result(pg::text_datum(load::describe_backlog_here({shards.begin(), shards.end()})));
}

extern "C" {

PG_FUNCTION_INFO_V1(incremental_load_seed_anchor);
Datum incremental_load_seed_anchor(PG_FUNCTION_ARGS) {
  return pg::enter([&] {
    if (!CALLED_AS_TRIGGER(fcinfo)) {
      throw pg::Error(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "this function is for a trigger",
                      "Do not call it yourself.");
    }
    citus::seed(RelationGetRelid(reinterpret_cast<TriggerData*>(fcinfo->context)->tg_relation));
    return PointerGetDatum(nullptr);
  });
}
}

}  // namespace incremental_load::api
