// The coordinator's side: sends errands to the shard groups of one anchor.
#pragma once

#include "citus/anchor.hpp"
#include "load/prepare/planned_load.hpp"
#include "load/shards/errand.hpp"

namespace incremental_load::load {

class Dispatch {
 public:
  // It is called inside a pg::RowTextScope, with memory that is then freed.
  using RowHandler = std::function<void(int64 shard, const Reply& reply)>;
  // For each job, by shard.
  using Outcomes = std::vector<std::map<int64, Outcome>>;

  // For a merge.
  Dispatch(Oid target, Job job);
  // One for each co-location that the load's pieces have. Its other anchors are dropped.
  static std::vector<Dispatch> all_of(const PlannedLoad& load);

  // In the order of the jobs.
  const std::vector<const plan::Piece*>& pieces() const { return pieces_; }
  bool needs_set_up() const { return !pieces_.empty() && anchor_.memo().set_up != set_up_digest(); }
  // Makes the shard loads that are missing. Their sources' writers then wait until the commit.
  void set_up();
  // Sets up first, if need be. The shards' warnings are given again.
  Outcomes send(Errand errand, const RowHandler& handle = {});
  // For an errand that only shows rows.
  void show(const Errand& errand, const merge::DifferenceConsumer& consume);

 private:
  Dispatch(Oid target, Oid beside, pg::OptionMap settings)
      : anchor_(target, beside), settings_(std::move(settings)) {}

  void add(const PlannedLoad& load, const plan::Piece& piece);
  std::string set_up_digest() const;
  Outcomes call(Errand errand, citus::Anchor::Pace pace, const RowHandler& handle) const;

  citus::Anchor anchor_;
  pg::OptionMap settings_;
  std::vector<const plan::Piece*> pieces_;
  std::vector<Job> jobs_;
  std::set<Oid> references_;
};

// These do nothing for a load that reads no shards.
bool shards_need_set_up(const PlannedLoad& load);
void set_up_shards(const PlannedLoad& load);

// Adds up the counts. The strategy is the costliest, and its reason names a shard that had it.
merge::Result sum_of(const std::map<int64, Outcome>& outcomes);

}  // namespace incremental_load::load
