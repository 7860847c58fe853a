// Calls a routine once on each shard, in one distributed transaction.
//
// Citus has no command for that, so an empty table, the anchor, is co-located with the shards.
// Updating it fires a trigger in each of its shards, which inserts a row. That also holds moves
// off, and makes the commit take two phases. A SELECT then calls the routine for each row, and the
// routine deletes it. The anchor stands beside its target, since Citus makes shards with the
// caller's rights.
#pragma once

#include "citus/catalog.hpp"

namespace incremental_load::citus {

class Anchor {
 public:
  // What its user wants to remember.
  struct Memo {
    std::string set_up = {};
    bool is_slow = false;

    bool operator==(const Memo&) const = default;
  };

  enum class Pace { kNodeByNode, kShardByShard };
  using ReplyHandler = std::function<void(int64 shard, std::string_view reply)>;

  // The target's anchor for the shards of `beside`, which is made if need be. For InvalidOid it has
  // one shard.
  Anchor(Oid target, Oid beside);

  Oid table() const { return table_; }
  const Placements& placements() const { return placements_; }
  const Memo& memo() const { return memo_; }
  void remember(const Memo& memo);

  // Calls incremental_load.serve_shard, which must reply at least once. It sees what this
  // transaction has written to co-located shards, and to these reference tables.
  void call(const std::string& request, const std::set<Oid>& references, Pace pace,
            const ReplyHandler& handle) const;

 private:
  Oid target_;
  Oid table_ = InvalidOid;
  Memo memo_;
  Placements placements_;
};

std::vector<Oid> anchors_of(Oid target);
// By target.
std::multimap<Oid, Oid> all_anchors();
// One that the current role may not drop stays, until a role that may comes by.
void drop_anchors_except(Oid target, const std::set<Oid>& kept = {});
void drop_all_anchors();

// These two are for an anchor's shard.
void seed(Oid shard);
void take_seed(Oid shard);

}  // namespace incremental_load::citus
