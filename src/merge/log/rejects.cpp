#include "merge/log/rejects.hpp"

#include <unordered_set>

#include "merge/log/run_log.hpp"
#include "merge/rows/memory.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/scopes.hpp"

extern "C" {
#include <utils/array.h>
}

namespace incremental_load::merge {
namespace {

enum RejectColumn { kData, kReason, kKey };

size_t fingerprint(Datum jsonb) {
  const varlena* whole = pg::call([&] { return PG_DETOAST_DATUM_PACKED(jsonb); });
  return std::hash<std::string_view>{}({VARDATA_ANY(whole), VARSIZE_ANY_EXHDR(whole)});
}

}  // namespace

void Rejects::add(const Datum* values, const bool* nulls, const std::string& reason, bool has_key) {
  if (!rows_) {
    const pg::InContext scope(memory_);
    format_.emplace(request_.staging.columns);
    staging_descriptor_ = pg::make_descriptor(request_.staging.columns);
    const std::vector<pg::TableColumn> columns = {
        {"data", JSONBOID}, {"reason", TEXTOID}, {"key", TEXTARRAYOID}};
    rows_.emplace("rejects", columns, store_memory_kb());
  }
  const pg::MemoryScope memory;
  pg::SettingsScope settings;
  settings.set_for_exact_output();
  has_key &= forbidden_null(nulls) == nullptr;
  if (!has_key) ++unreadable_keys_;
  has_key &= !layout_.is_bag && !layout_.key.empty();
  const std::array row = {whole_row(values, nulls), pg::text_datum(reason),
                          has_key ? key_texts(values, nulls) : Datum{0}};
  const std::array row_nulls = {false, false, !has_key};
  rows_->add(row.data(), row_nulls.data());
}

const pg::TableColumn* Rejects::forbidden_null(const bool* nulls) const {
  const Mechanics& mechanics = request_.mechanics;
  if (mechanics.on_bad_row != OnBadRow::kReject || mechanics.on_missing == OnMissing::kKeep ||
      layout_.is_bag) {
    return nullptr;
  }
  for (const int position : layout_.key) {
    const pg::TableColumn& column = layout_.columns[position].target;
    if (nulls[position] && column.not_null) return &column;
  }
  return nullptr;
}

bool Rejects::take_if_key_is_null(const Datum* values, const bool* nulls, bool is_rejected) {
  const pg::TableColumn* column = forbidden_null(nulls);
  if (column == nullptr) return false;
  if (!is_rejected) {
    add(values, nulls,
        "null value in key column " + pg::quoted(column->name) + " violates not-null constraint");
  }
  return true;
}

Datum Rejects::whole_row(const Datum* values, const bool* nulls) {
  if (layout_.original == kNoColumn) return format_->jsonb(values, nulls);
  RowBuffer row;
  RowValues original(staging_descriptor_);
  original.extract(row.unpack(values[layout_.original]));
  return format_->jsonb(original.datums(), original.nulls());
}

Datum Rejects::key_texts(const Datum* values, const bool* nulls) const {
  ArrayBuildState* texts = nullptr;
  for (const int position : layout_.key) {
    const Oid type = layout_.columns[position].target.type;
    const Datum text =
        nulls[position] ? Datum{0} : pg::text_datum(pg::print_value(values[position], type));
    texts = pg::call(accumArrayResult, texts, text, nulls[position], TEXTOID, CurrentMemoryContext);
  }
  return pg::call(makeArrayResult, texts, CurrentMemoryContext);
}

Datum Rejects::ignored_columns() const {
  std::set<std::string> names;
  for (const pg::TableColumn& column : request_.staging.columns) names.insert(column.name);
  for (const int position : layout_.from_staging) {
    names.erase(request_.staging.columns[layout_.columns[position].staging_index].name);
  }
  return pg::text_array_datum({names.begin(), names.end()});
}

void Rejects::save() const {
  if (!rows_) return;
  const pg::OwnTable log("reject_log", RowExclusiveLock);
  const Datum target = ObjectIdGetDatum(request_.target);
  const Scratch scratch;
  const std::optional<int64> earlier_run =
      request_.retries_rejects ? run_with_pending_rejects(request_.target) : std::nullopt;
  if (earlier_run) {
    std::unordered_set<size_t> again;
    rows_->for_each(
        [&](TupleTableSlot* row) { again.insert(fingerprint(row->tts_values[kData])); });
    log.scan({"reject_log_by_run", {{"target", target}, {"run_id", Int64GetDatum(*earlier_run)}}},
             [&](const pg::OwnTable::Row& row) {
               scratch.run([&] {
                 if (again.contains(fingerprint(row.get("data")))) log.remove(row);
               });
             });
  }
  const Datum ignored = ignored_columns();
  const Datum role = pg::parse_value(pg::call(GetUserNameFromId, GetUserId(), false), NAMEOID);
  rows_->for_each([&](TupleTableSlot* row) {
    scratch.run([&] {
      log.insert({{"target", target},
                  {"run_id", Int64GetDatum(request_.run_id)},
                  {"data", row->tts_values[kData]},
                  {"reason", row->tts_values[kReason]},
                  {"key", row->tts_isnull[kKey] ? std::nullopt : pg::Value(row->tts_values[kKey])},
                  {"ignored_columns", ignored},
                  {"rejected_as", role}});
    });
  });
}

bool is_bad_row(const pg::Error& error) {
  const int category = ERRCODE_TO_CATEGORY(error.sqlstate());
  return category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
         error.sqlstate() == ERRCODE_RAISE_EXCEPTION ||
         error.sqlstate() == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

std::string reason_of(const pg::Error& error) {
  return error.message() + (error.detail().empty() ? "" : ": " + error.detail());
}

}  // namespace incremental_load::merge
