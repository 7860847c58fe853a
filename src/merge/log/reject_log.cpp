#include "merge/log/reject_log.hpp"

#include <unordered_set>

#include "merge/log/run_log.hpp"
#include "merge/rows/memory.hpp"
#include "pg/catalog/own_table.hpp"

namespace incremental_load::merge {
namespace {

enum RejectColumn { kData, kReason, kKey, kIgnored };

size_t fingerprint(Datum jsonb) {
  const varlena* whole = pg::call([&] { return PG_DETOAST_DATUM_PACKED(jsonb); });
  return std::hash<std::string_view>{}({VARDATA_ANY(whole), VARSIZE_ANY_EXHDR(whole)});
}

pg::OwnTable::Search rejects_of(Oid target, int64 run_id) {
  return {"reject_log_by_run",
          {{"target", ObjectIdGetDatum(target)}, {"run_id", Int64GetDatum(run_id)}}};
}

}  // namespace

const std::vector<pg::TableColumn>& reject_columns() {
  static const std::vector<pg::TableColumn> kColumns = {{"data", JSONBOID},
                                                        {"reason", TEXTOID},
                                                        {"key", TEXTARRAYOID},
                                                        {"ignored_columns", TEXTARRAYOID}};
  return kColumns;
}

void log_rejects(const Request& request, const pg::RowStore& rows) {
  const pg::OwnTable log("reject_log", RowExclusiveLock);
  const Datum target = ObjectIdGetDatum(request.target);
  const Scratch scratch;
  const std::optional<int64> earlier_run =
      request.retries_rejects ? run_with_pending_rejects(request.target) : std::nullopt;
  if (earlier_run) {
    std::unordered_set<size_t> again;
    rows.for_each([&](TupleTableSlot* row) { again.insert(fingerprint(row->tts_values[kData])); });
    log.scan(rejects_of(request.target, *earlier_run), [&](const pg::OwnTable::Row& row) {
      scratch.run([&] {
        if (again.contains(fingerprint(row.get("data")))) log.remove(row);
      });
    });
  }
  const Datum role = pg::parse_value(pg::call(GetUserNameFromId, GetUserId(), false), NAMEOID);
  rows.for_each([&](TupleTableSlot* row) {
    scratch.run([&] {
      log.insert({{"target", target},
                  {"run_id", Int64GetDatum(request.run_id)},
                  {"data", row->tts_values[kData]},
                  {"reason", row->tts_values[kReason]},
                  {"key", row->tts_isnull[kKey] ? std::nullopt : pg::Value(row->tts_values[kKey])},
                  {"ignored_columns", row->tts_values[kIgnored]},
                  {"rejected_as", role}});
    });
  });
}

void read_rejects(Oid target, int64 run_id,
                  const std::function<void(const std::vector<pg::Value>&)>& consume) {
  pg::OwnTable("reject_log", AccessShareLock)
      .scan(rejects_of(target, run_id), [&](const pg::OwnTable::Row& row) {
        std::vector<pg::Value> values;
        for (const pg::TableColumn& column : reject_columns())
          values.push_back(row[column.name.c_str()]);
        consume(values);
      });
}

void forget_rejects(Oid target, int64 run_id) {
  pg::OwnTable("reject_log", RowExclusiveLock).remove_all(rejects_of(target, run_id));
}

}  // namespace incremental_load::merge
