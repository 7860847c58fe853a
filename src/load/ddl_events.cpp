#include "load/ddl_events.hpp"

#include "bookmark/definition.hpp"
#include "extract/config.hpp"
#include "load/create.hpp"
#include "pg/installation.hpp"
#include "pg/own_ddl.hpp"
#include "pg/own_table.hpp"

namespace incremental_load::load {

void clean_up_after_drop() {
  if (pg::OwnDdlScope::is_active() || !OidIsValid(pg::find_own_relation("load_definition")) ||
      !pg::version_matches()) {
    return;
  }
  std::vector<Oid> dropped;
  const pg::SnapshotScope snapshot;
  pg::execute(
      {"SELECT objid FROM pg_event_trigger_dropped_objects() "
       "WHERE object_type IN ('table', 'view', 'foreign table', 'materialized view')"},
      [&](TupleTableSlot* row) { dropped.push_back(DatumGetObjectId(row->tts_values[0])); });
  for (const Oid relation : dropped) {
    if (const auto load = find_definition(relation)) drop_load(*load);
    if (const auto load = find_definition_of_view(relation)) drop_load(*load);
    merge::forget_runs(relation);
    bookmark::forget_dropped(relation);
    extract::forget_config(relation);
  }
}

}  // namespace incremental_load::load
