#include "merge/write/change_set.hpp"

namespace incremental_load::merge {

ChangeStores::ChangeStores(const Layout& layout) : columns_(layout.row_columns) {
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].name = "c" + std::to_string(i);
  columns_.insert(columns_.end(), {{"table_oid", OIDOID}, {"tid", TIDOID}, {"ordinal", INT8OID}});
  descriptor_ = pg::make_descriptor(columns_);
}

const pg::RowStore* ChangeStores::find(Change change) const {
  const auto& store = stores_[static_cast<size_t>(change)];
  return store ? &*store : nullptr;
}

void ChangeStores::add(Change change, const Datum* values, const bool* nulls) {
  auto& store = stores_[static_cast<size_t>(change)];
  if (!store) {
    const pg::InContext scope(memory_);
    store.emplace("changes", columns_, store_memory_kb());
  }
  store->add(values, nulls);
}

int64 ChangeStores::size() const {
  int64 rows = 0;
  for (const auto& store : stores_) rows += store ? store->size() : 0;
  return rows;
}

ChangeSet::ChangeSet(const Layout& layout)
    : layout_(layout),
      stores_(layout),
      stored_(layout.descriptor),
      staged_(layout.descriptor),
      row_(stores_.descriptor()),
      altered_(layout.columns.size()) {}

void ChangeSet::add(Change change, const Row* stored, const Row* staged) {
  const int width = layout_.width();
  row_.set_all_null();
  if (staged != nullptr) {
    staged_.extract(*staged);
    for (int i = 0; i < width; ++i) row_.set(i, staged_[i], staged_.is_null(i));
  }
  if (stored != nullptr) {
    stored_.extract(*stored);
    if (staged != nullptr) {
      reuse_stored_values();
    } else if (!layout_.is_bag) {
      for (const int i : layout_.key) row_.set(i, stored_[i], stored_.is_null(i));
    }
    row_.set(width, ObjectIdGetDatum(stored->table));
    row_.set(width + 1, PointerGetDatum(&stored->tid));
    if (stored->since > (newest_ ? (*newest_)->since : DT_NOBEGIN)) newest_.emplace().copy(*stored);
  }
  row_.set(width + 2, Int64GetDatum((stored != nullptr ? stored : staged)->ordinal));
  stores_.add(change, row_.datums(), row_.nulls());
}

// An update that is given a value's own TOAST pointer leaves that value where it is.
void ChangeSet::reuse_stored_values() {
  for (const int i : layout_.from_staging) {
    const LoadedColumn& column = layout_.columns[i];
    const bool is_toasted = column.length == -1 && !stored_.is_null(i) &&
                            VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(stored_[i]));
    if (!is_toasted && column.use != Use::kKey && !column.is_always_identity) continue;
    if (layout_.same_value(i, stored_, staged_)) {
      row_.set(i, stored_[i], stored_.is_null(i));
    } else {
      altered_[i] = true;
    }
  }
}

void ChangeSet::add_insert(const Datum* values, const bool* nulls) {
  row_.set_all_null();
  for (int i = 0; i < layout_.width(); ++i) row_.set(i, values[i], nulls[i]);
  stores_.add(Change::kInsert, row_.datums(), row_.nulls());
}

}  // namespace incremental_load::merge
