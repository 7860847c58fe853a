// A shard group's side: the ordinary loads that do its share of a job.
#pragma once

#include "load/catalog/definition.hpp"
#include "load/shards/errand.hpp"

namespace incremental_load::load {

// A shard of an anchor, which stands for its shard group.
struct AnchorShard {
  Oid table;
  int64 number;

  // An error unless the current role owns it.
  static AnchorShard of(Oid table);
};

// The job's options, as the merge into its shard takes them.
pg::Options options_for_shard(const Job& job, AnchorShard anchor);

// Locked. It is made, or made anew, unless it is there as the job has it.
LoadDefinition shard_load_for(const Job& job, const pg::OptionMap& settings, AnchorShard anchor);

// Has the sources tracked for all of these, and drops the anchor's other loads.
void set_up_shard_loads(const Errand& errand, AnchorShard anchor);

// By the number of their anchor's shard.
std::multimap<int64, LoadDefinition> all_shard_loads();

// For a table that has been dropped, as when its shard has moved away.
void drop_shard_loads_if_anchor(Oid table, const std::string& name);

}  // namespace incremental_load::load
