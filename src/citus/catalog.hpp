// What Citus's catalogs say about tables, shards and nodes. Without Citus, no table is distributed.
//
// A distributed table keeps its rows on other servers, where our triggers and snapshots are not.
// Its shards are ordinary tables there.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::citus {

bool is_installed();

struct Distribution {
  // kOther: by range, by schema, with several copies of a shard, or a local table in the metadata.
  enum class Kind { kHashed, kReference, kOther };

  Kind kind = Kind::kOther;
  // These two are for kHashed.
  uint32 colocation = 0;
  AttrNumber column = InvalidAttrNumber;
};

// None for a table that Citus does not manage.
std::optional<Distribution> distribution_of(Oid table);
// None unless it is distributed by hash, with one copy of each shard.
std::optional<Distribution> hashing_of(Oid table);
// All that it manages.
std::set<Oid> distributed_tables();

// Whether Citus is giving a table this name, to make it the shard of a new table with the old one.
// It does so to a local table that gets a foreign key to or from a reference table.
bool is_name_of_new_shard(std::string_view name);

// Whether Citus has made the table that is to replace this one, as alter_distributed_table and
// undistribute_table do.
bool is_being_remade(Oid table);
// Its tables are to lie in one shard, as Citus sees to only for those that users make.
bool is_distributed_schema(Oid schema);

// A shard's number ends its name. None if no number does.
std::optional<int64> shard_number(std::string_view name);

// By shard number, the number of its placement, which a move changes.
using Placements = std::map<int64, int64>;
Placements placements_of(Oid table);

// On a node that holds the numbered shard: the shard of this table that goes with it.
Oid shard_beside(int64 shard, const std::string& table);

}  // namespace incremental_load::citus
