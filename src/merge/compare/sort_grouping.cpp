// Grouping by the server's sort, for keys whose type has no hash, such as money and bit.
#include "merge/compare/grouping.hpp"
#include "merge/rows/memory.hpp"
#include "pg/statement/row_sort.hpp"

namespace incremental_load::merge {
namespace {

// The key's columns, a counter, and the whole row as bytes.
std::vector<pg::TableColumn> sorted_columns(const Layout& layout) {
  std::vector<pg::TableColumn> columns = layout.target_columns(layout.key);
  columns.insert(columns.end(), {{"counter", INT8OID}, {"row", BYTEAOID}});
  return columns;
}

class SortGrouping : public Grouping {
 public:
  explicit SortGrouping(Key& key)
      : key_(key),
        values_(key.layout().descriptor),
        sorted_(pg::make_descriptor(sorted_columns(key.layout()))),
        sort_(std::in_place, sorted_columns(key.layout()), key.layout().key.size() + 1) {}

  void add(const Row& row) override {
    values_.extract(row);
    scratch_.run([&] {
      int column = 0;
      for (const int position : key_.layout().key)
        sorted_.set(column++, values_[position], values_.is_null(position));
      sorted_.set(column, Int64GetDatum(counter_++));
      sorted_.set(column + 1, pack(row));
      sort_.value().add(sorted_.datums(), sorted_.nulls());
    });
  }

  bool keeps_order() const override { return false; }

  void finish(GroupConsumer& consumer) override {
    RowBuffer row;
    std::optional<RowBuffer> first;
    sort_.value().for_each([&](TupleTableSlot* sorted) {
      row.unpack(sorted->tts_values[key_.layout().key.size() + 1]);
      bool same_group = false;
      if (first) scratch_.run([&] { same_group = key_.equal(**first, *row); });
      if (!same_group) {
        if (first) consumer.end_group();
        first = row;
      }
      consumer.add(*row);
    });
    if (first) consumer.end_group();
    sort_.reset();
  }

 private:
  Key& key_;
  RowValues values_;
  RowValues sorted_;
  Scratch scratch_;
  std::optional<pg::RowSort> sort_;
  int64 counter_ = 0;
};

}  // namespace

std::unique_ptr<Grouping> make_sort_grouping(Key& key) {
  return std::make_unique<SortGrouping>(key);
}

}  // namespace incremental_load::merge
