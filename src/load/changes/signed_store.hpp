// Stores of rows as generated SQL reads them, with or without a sign.
#pragma once

#include "pg/statement/row_store.hpp"

namespace incremental_load::load {

// The columns are named by their positions.
std::unique_ptr<pg::RowStore> make_store(std::vector<pg::TableColumn> columns);
// With one more column, which is 1 for a row that came and -1 for one that went.
std::unique_ptr<pg::RowStore> make_signed_store(std::vector<pg::TableColumn> columns);

std::vector<pg::TableColumn> columns_at(const std::vector<pg::TableColumn>& columns,
                                        const std::vector<size_t>& positions);

// Adds rows to a signed store, or to one whose last column is a boolean: whether the row came.
class SignedWriter {
 public:
  explicit SignedWriter(pg::RowStore& rows)
      : rows_(&rows),
        values_(rows.descriptor()->natts),
        nulls_(values_.size()),
        went_(TupleDescAttr(rows.descriptor(), values_.size() - 1)->atttypid == BOOLOID ? 0 : -1) {}

  void operator()(const Datum* values, const bool* nulls, bool added);

 private:
  pg::RowStore* rows_;
  std::vector<Datum> values_;
  std::vector<unsigned char> nulls_;
  int32 went_;
};

}  // namespace incremental_load::load
