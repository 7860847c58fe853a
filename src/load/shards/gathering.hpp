// Runs a gathered load's pieces on their shards, and brings what they send into their stages.
#pragma once

#include "load/run/run_state.hpp"

namespace incremental_load::load {

class Gathering {
 public:
  // A shard whose changes cannot be trusted sends all its rows in either case.
  enum class Rows { kChanged, kAll };

  // Does nothing for a load without pieces.
  Gathering(RunState& run, Rows wanted);

  void write(const plan::Part& part, Oid stage, const merge::ChangeObserver& observer) const;

 private:
  // With the stage's columns.
  struct Received {
    explicit Received(const plan::Part& part);

    std::vector<pg::TableColumn> columns;
    pg::RowStore came;
    pg::RowStore went;
    // The shards that have sent their changes. Any other has sent all its rows, or is gone.
    std::set<int64> followed = {};
    bool has_whole_shards = false;
  };

  void gather(RunState& run, Rows wanted);
  static void write_changes(const plan::Part& part, Oid stage, const Received& rows,
                            const merge::ChangeObserver& observer);

  std::map<const plan::Piece*, Received> received_;
};

}  // namespace incremental_load::load
