// Random options, tables and batches.
#pragma once

#include "merge_model/model.hpp"
#include "support/random.hpp"

namespace incremental_load::merge_model {

class Generator {
 public:
  explicit Generator(uint64_t seed);

  const Mechanics& mechanics() const { return mechanics_; }
  std::string settings() const { return settings_; }
  std::string create_staging() const;
  std::string create_target(const std::string& name) const;
  // The arguments that merge, diff and create_load share, each after a comma.
  std::string arguments() const;

  // Each batch is the one before with some keys changed. Returns the SQL that does the same to the
  // tables staging and scope.
  std::string advance();
  const Batch& batch() const { return batch_; }

 private:
  Key key(int number) const;
  std::vector<Row> rows_for(const Key& key);
  Row changed(Row row);

  support::Random random_;
  Mechanics mechanics_;
  std::string settings_;
  int key_count_;
  // money has no hash.
  bool item_is_money_;
  bool staging_is_text_;
  bool is_partitioned_;
  bool is_indexed_;
  int bad_percent_ = 0;
  std::map<Key, Row> last_rows_;
  Batch batch_;
};

}  // namespace incremental_load::merge_model
