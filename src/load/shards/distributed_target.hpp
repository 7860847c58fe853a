// What runs and merges into a distributed target have in common.
#pragma once

#include "load/shards/dispatch.hpp"

namespace incremental_load::load {

// Makes the history table fit, and distributes it with the target. InvalidOid if there is none.
Oid distributed_history(const merge::Mechanics& mechanics);

// With the options that a shard can apply by itself. Adds what else tells the job from another to
// `identity`. `filled` are the target's columns that get values.
Job job_for_target(const merge::Mechanics& mechanics, const std::vector<std::string>& filled,
                   const pg::Options& options, std::string& identity);

// Sends an errand that writes, at one time for all shards. The request's guards are held against
// the sums, and the rejects are logged under its run.
merge::Result write_to_shards(Dispatch& dispatch, Errand errand, const merge::Request& request);

}  // namespace incremental_load::load
