// The rows that one merge turns away, on their way to the table reject_log.
#pragma once

#include "merge/merge.hpp"
#include "merge/rows/row_format.hpp"

namespace incremental_load::merge {

class Rejects {
 public:
  Rejects(const Request& request, const Layout& layout) : request_(request), layout_(layout) {}

  // A row in the layout's columns. Without `has_key`, not even its key could be cast.
  void add(const Datum* values, const bool* nulls, const std::string& reason, bool has_key = true);
  // Takes a row whose key is NULL where the target forbids that, if missing rows are at stake. The
  // target would refuse it only after they have gone. Returns whether it is such a row.
  bool take_if_key_is_null(const Datum* values, const bool* nulls, bool is_rejected);
  int64 count() const { return rows_ ? rows_->size() : 0; }
  // The rows that may stand for any row of the target.
  int64 unreadable_keys() const { return unreadable_keys_; }
  void save() const;

 private:
  const pg::TableColumn* forbidden_null(const bool* nulls) const;
  Datum whole_row(const Datum* values, const bool* nulls);
  Datum key_texts(const Datum* values, const bool* nulls) const;
  Datum ignored_columns() const;

  const Request& request_;
  const Layout& layout_;
  MemoryContext memory_ = CurrentMemoryContext;
  std::optional<RowFormat> format_;
  std::optional<pg::RowStore> rows_;
  TupleDesc staging_descriptor_ = nullptr;
  Datum ignored_ = 0;
  int64 unreadable_keys_ = 0;
};

// Whether an error speaks of one row's values, and not of the statement or the server.
bool is_bad_row(const pg::Error& error);

// The message and the detail.
std::string reason_of(const pg::Error& error);

}  // namespace incremental_load::merge
