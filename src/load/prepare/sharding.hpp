// Whether a load can be left to the shards of its sources, each of which fills a shard of the
// target.
#pragma once

#include "load/prepare/planned_load.hpp"

namespace incremental_load::load {

// Otherwise why not, as in "it has a LIMIT". The load's columns and key are known.
std::variant<OnShards, std::string> try_to_shard(const PlannedLoad& load,
                                                 const plan::Relation& query,
                                                 const reader::Tables& tables, Shards shards);

// Only a sharded load can have a distributed target.
void require_target_suits_mode(const PlannedLoad& load, const std::string& why_not_sharded);

}  // namespace incremental_load::load
