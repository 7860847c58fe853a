// Rows as text, for another server.
#pragma once

#include "pg/catalog/relation.hpp"
#include "pg/scopes.hpp"

namespace incremental_load::pg {

// Holds the settings under which any value reads back as it was printed.
class RowTextScope {
 public:
  RowTextScope();

 private:
  SettingsScope settings_;
};

// For use inside a RowTextScope. What it returns lives in the current memory context.
class RowText {
 public:
  explicit RowText(const std::vector<TableColumn>& columns);

  int width() const { return descriptor_->natts; }
  std::string print(const Datum* values, const bool* nulls);
  void parse(std::string_view text, Datum* values, bool* nulls);

 private:
  TupleDesc descriptor_;
  FmgrInfo input_ = {};
  FmgrInfo output_ = {};
};

}  // namespace incremental_load::pg
