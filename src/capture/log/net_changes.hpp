// A window's changes to one table, as typed rows.
#pragma once

#include "capture/log/large_values.hpp"
#include "capture/log/tally.hpp"
#include "pg/catalog/relation.hpp"

namespace incremental_load::capture {

// Adds up signed rows, so that a removed and an added image that are identical as stored cancel.
class NetChanges {
 public:
  // The values last only for the call, which comes once for each copy of a row.
  using Consumer = std::function<void(const Datum* values, const bool* nulls, bool added)>;

  NetChanges(const std::vector<pg::TableColumn>& columns, Consumer consume);

  // `numbers` are the columns' numbers in this table. An error if an entry lacks one of them.
  void read(Channel channel, const LogRange& window, const std::vector<AttrNumber>& numbers,
            const std::set<Oid>& void_stays = {});
  void add(const Datum* values, const bool* nulls, bool added);
  void finish();

 private:
  struct Storage {
    Oid type;
    int16 length;
    bool by_value;
  };

  void read_entry(std::string_view data, Channel channel, const std::vector<AttrNumber>& numbers,
                  const std::set<Oid>& void_stays, LargeValues& large_values);
  void count(bool added);

  std::vector<Storage> columns_;
  Consumer consume_;
  Tally tally_;
  std::string body_;
  // A removed row waits here, since the next is often the same again in these columns.
  std::string removed_;
  bool holds_removed_ = false;
};

}  // namespace incremental_load::capture
