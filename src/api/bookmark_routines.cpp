// Named bookmarks, for loads that users write by hand.
#include "api/routine.hpp"
#include "load/shards/backlog.hpp"
#include "named_bookmark/definition.hpp"
#include "named_bookmark/listing.hpp"
#include "named_bookmark/window.hpp"
#include "pg/catalog/own_table.hpp"

namespace incremental_load::api {
INCREMENTAL_LOAD_ROUTINE(create_bookmark) {
  pg::require_writable("create_bookmark()");
  named_bookmark::create(call.required_text("name"), call.relations("sources"));
}

INCREMENTAL_LOAD_ROUTINE(advance_bookmark) {
  pg::require_writable("advance_bookmark()");
  const std::optional<std::string> gap = named_bookmark::advance(call.required_text("name"));
  call.add_row({BoolGetDatum(gap.has_value()), pg::text_or_null(gap)});
}

INCREMENTAL_LOAD_ROUTINE(changes) {
  const Datum added = pg::text_datum("added");
  const Datum removed = pg::text_datum("removed");
  named_bookmark::read_changes(call.required_text("name"), call.type("source"),
                               [&](Datum row, bool is_added) {
                                 call.add_row({is_added ? added : removed, row});
                               });
}

INCREMENTAL_LOAD_ROUTINE(drop_bookmark) {
  pg::require_writable("drop_bookmark()");
  named_bookmark::drop(call.required_text("name"));
}

INCREMENTAL_LOAD_ROUTINE(list_bookmarks) {
  for (const named_bookmark::ListedBookmark& status : named_bookmark::list_bookmarks()) {
    call.add_row({pg::text_datum(status.name),
                  pg::array_datum({status.sources.begin(), status.sources.end()}, REGCLASSOID),
                  status.target, status.owner, status.relation});
  }
}

INCREMENTAL_LOAD_ROUTINE(last_advance) {
  const Oid relation = DatumGetObjectId(call.value("relation").value_or(0));
  if (const auto time = named_bookmark::last_advance(relation))
    call.set_result(Int64GetDatum(*time));
}

INCREMENTAL_LOAD_ROUTINE(count_pending_changes) {
  const Oid relation = DatumGetObjectId(call.value("relation").value_or(0));
  const std::optional<int64> count = named_bookmark::count_pending_changes(relation);
  if (!count) return;
  const load::Backlog on_shards = load::backlog_on_shards(relation);
  if (on_shards.is_known) call.set_result(Int64GetDatum(*count + on_shards.changes));
}

}  // namespace incremental_load::api
