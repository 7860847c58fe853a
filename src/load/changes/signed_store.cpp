#include "load/changes/signed_store.hpp"

#include "plan/algebra/operators.hpp"

namespace incremental_load::load {

std::unique_ptr<pg::RowStore> make_store(std::vector<pg::TableColumn> columns) {
  for (size_t i = 0; i < columns.size(); ++i) columns[i].name = plan::attribute_name(i);
  return std::make_unique<pg::RowStore>("rows", columns);
}

std::unique_ptr<pg::RowStore> make_signed_store(std::vector<pg::TableColumn> columns) {
  columns.push_back({"sign", INT4OID});
  return make_store(std::move(columns));
}

std::vector<pg::TableColumn> columns_at(const std::vector<pg::TableColumn>& columns,
                                        const std::vector<size_t>& positions) {
  std::vector<pg::TableColumn> result;
  for (const size_t position : positions) result.push_back(columns[position]);
  return result;
}

void SignedWriter::operator()(const Datum* values, const bool* nulls, bool added) {
  std::copy_n(values, values_.size() - 1, values_.begin());
  std::copy_n(nulls, values_.size() - 1, nulls_.begin());
  values_.back() = Int32GetDatum(added ? 1 : went_);
  rows_->add(values_.data(), reinterpret_cast<const bool*>(nulls_.data()));
}

}  // namespace incremental_load::load
