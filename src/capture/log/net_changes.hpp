// A window's changes to one table, as typed rows.
#pragma once

#include "capture/log/large_values.hpp"
#include "pg/catalog/relation.hpp"

namespace incremental_load::capture {

// Adds up signed rows, so that a removed and an added image that are identical as stored cancel.
// Beyond work_mem it hands over what it has, and some pairs then stay uncancelled.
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
  // Calls `feed` to read and add all rows, and finishes. Beyond work_mem it calls it again, for a
  // share of the rows each time, so that a table cancels against its own copy.
  void cancel_in_passes(const std::function<void()>& feed);

 private:
  struct Storage {
    Oid type;
    int16 length;
    bool by_value;
  };

  void read_entry(std::string_view data, Channel channel, const std::vector<AttrNumber>& numbers,
                  const std::set<Oid>& void_stays, LargeValues& large_values);
  void count(const std::string& body, bool added);
  void keep_to_work_mem();

  std::vector<Storage> columns_;
  Consumer consume_;
  std::unordered_map<std::string, int64> counts_;
  size_t bytes_ = 0;
  // The shares, by the rows' hashes, that this pass takes. None if there is only one pass.
  struct Pass {
    size_t first;
    size_t end;

    bool takes(const std::string& body) const;
  };
  std::optional<Pass> pass_;
};

}  // namespace incremental_load::capture
