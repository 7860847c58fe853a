// The changes that wait for a load on its shards, as the view `loads` shows them.
#pragma once

#include "pg/error.hpp"

extern "C" {
#include <datatype/timestamp.h>
}

namespace incremental_load::load {

struct Backlog {
  // False if a node has not answered, or a shard has no load yet.
  bool is_known = true;
  int64 changes = 0;
  // DT_NOEND if nothing waits.
  TimestampTz oldest = DT_NOEND;
};

// For a role that may monitor the load. It is empty for one that reads no shards.
Backlog backlog_on_shards(Oid target);

// A node's answer to that.
std::string describe_backlog_here(const std::vector<int64>& shards);

}  // namespace incremental_load::load
