// A shard group's side: does an errand, and replies.
#pragma once

#include "load/shards/errand.hpp"

namespace incremental_load::load {

// Each job ends with its outcome.
void serve_shard(Oid anchor_shard, const Errand& errand,
                 const std::function<void(const std::string&)>& reply);

}  // namespace incremental_load::load
