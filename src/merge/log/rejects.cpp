#include "merge/log/rejects.hpp"

#include "merge/log/reject_log.hpp"
#include "merge/rows/memory.hpp"
#include "pg/scopes.hpp"

extern "C" {
#include <utils/array.h>
}

namespace incremental_load::merge {

void Rejects::add(const Datum* values, const bool* nulls, const std::string& reason, bool has_key) {
  if (!rows_) {
    const pg::InContext scope(memory_);
    format_.emplace(request_.staging.columns);
    staging_descriptor_ = pg::make_descriptor(request_.staging.columns);
    rows_.emplace("rejects", reject_columns(), store_memory_kb());
    ignored_ = ignored_columns();
  }
  const pg::MemoryScope memory;
  pg::SettingsScope settings;
  settings.set_for_exact_output();
  has_key &= forbidden_null(nulls) == nullptr;
  if (!has_key) ++unreadable_keys_;
  has_key &= !layout_.is_bag && !layout_.key.empty();
  const std::array row = {whole_row(values, nulls), pg::text_datum(reason),
                          has_key ? key_texts(values, nulls) : Datum{0}, ignored_};
  const std::array row_nulls = {false, false, !has_key, false};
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
  if (rows_) log_rejects(request_, *rows_);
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
