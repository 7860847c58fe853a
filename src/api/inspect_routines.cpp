// The routines that look at a load and leave nothing changed.
#include "api/routine.hpp"
#include "load/inspect/definition_sql.hpp"
#include "load/inspect/explain.hpp"
#include "load/inspect/preview.hpp"
#include "load/inspect/status.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::api {
namespace {

// These write, and then undo it.
load::LoadDefinition locked_definition(const Call& call, const char* routine) {
  pg::require_writable(routine);
  return load::lock_definition(call.relation("target"));
}

void add_explanations(Call& call, const std::vector<load::Explanation>& rows) {
  for (const load::Explanation& row : rows) {
    const bool has_source = OidIsValid(row.source);
    call.add_row({has_source ? pg::Value(ObjectIdGetDatum(row.source)) : std::nullopt,
                  has_source ? pg::Value(pg::text_datum(row.change)) : std::nullopt,
                  pg::text_array_datum(row.target_actions),
                  pg::text_array_datum(row.driver_columns), pg::text_datum(row.method),
                  pg::text_datum(row.reason), pg::text_or_null(row.advice),
                  pg::text_or_null(row.sql)});
  }
}

}  // namespace

INCREMENTAL_LOAD_ROUTINE(explain) {
  add_explanations(call, load::explain(load::require_definition(call.relation("target"))));
}

INCREMENTAL_LOAD_ROUTINE(explain_query) {
  add_explanations(call, load::explain_query(call.required_text("query")));
}

INCREMENTAL_LOAD_ROUTINE(definitions) {
  const bool are_named = call.value("targets").has_value();
  for (const auto& [target, sql] :
       load::definitions(are_named ? std::optional(call.relations("targets")) : std::nullopt)) {
    call.add_row({ObjectIdGetDatum(target), pg::text_datum(sql)});
  }
}

INCREMENTAL_LOAD_ROUTINE(lag_of) {
  const auto since = load::behind_since(DatumGetObjectId(call.value("target").value_or(0)));
  if (!since) return;
  const TimestampTz now = GetCurrentTimestamp();
  call.set_result(pg::call([&] {
    return DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(now),
                               TimestampTzGetDatum(std::min(*since, now)));
  }));
}

INCREMENTAL_LOAD_ROUTINE(is_broken) {
  call.set_result(
      BoolGetDatum(load::shows_as_broken(DatumGetObjectId(call.value("target").value_or(0)))));
}

INCREMENTAL_LOAD_ROUTINE(drivers) {
  load::list_drivers(locked_definition(call, "drivers()"), std::bind_front(&Call::add_row, &call));
}

INCREMENTAL_LOAD_ROUTINE(preview) {
  load::preview(locked_definition(call, "preview()"), std::bind_front(&Call::add_row, &call));
}

INCREMENTAL_LOAD_ROUTINE(verify) {
  load::verify(locked_definition(call, "verify()"), call.text("filter"),
               std::bind_front(&Call::add_row, &call));
}

}  // namespace incremental_load::api
