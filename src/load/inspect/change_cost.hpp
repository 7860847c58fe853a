// What one changed row makes a run read, in plain words.
#pragma once

#include "load/inspect/change_path.hpp"

namespace incremental_load::load {

// The widest of the searches on a change's path.
class ChangeCost {
 public:
  ChangeCost(const PlannedLoad& load, const ChangePath& path);

  // Such as "its group, about 2000 rows".
  std::string what_is_read() const;
  // It is much more than the run writes, and grows with the table.
  bool is_high() const;
  bool lacks_index() const { return index_.has_value(); }
  // For a high cost. Both are sentences.
  std::string cause() const;
  std::string remedy() const;

 private:
  void consider(const PlannedLoad& load, const plan::IndexNeed& lookup);

  plan::Extent extent_;
  // InvalidOid for a stage.
  Oid table_ = InvalidOid;
  // The command, if the extent is that wide only for lack of an index.
  std::optional<std::string> index_;
  // Also where no index could serve the other keys within a bucket.
  bool is_unindexed_ = false;
};

}  // namespace incremental_load::load
