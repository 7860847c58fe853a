// merge and diff for a distributed target, shard by shard.
#pragma once

#include "load/shards/dispatch.hpp"
#include "merge/standalone.hpp"

namespace incremental_load::load {

class DistributedMerge {
 public:
  // Whether each shard of the table has the rows that belong to that of the target.
  static bool lies_beside(Oid table, Oid target);

  // `scope` is one that lies beside the target. Any other is part of `whole`.
  DistributedMerge(const merge::Standalone& whole, const pg::Options& options, Oid staging,
                   std::optional<Oid> scope);

  // As merge::Standalone::apply().
  void apply(merge::Result& result) const;
  void diff(const merge::DifferenceConsumer& consume) const;

 private:
  void with_staging_beside_target(const std::function<void(Dispatch&, Errand)>& send) const;

  const merge::Request& request_;
  const pg::Options& options_;
  Oid staging_;
  Errand errand_;
};

}  // namespace incremental_load::load
