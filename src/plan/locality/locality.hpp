// Where an operator can be computed, when some of its tables are cut into shards.
#pragma once

#include "plan/algebra/operators.hpp"

namespace incremental_load::plan {

struct Locality {
  enum class Kind {
    // It reads no table.
    kConstant,
    // Every shard group gives all its rows.
    kReplicated,
    // Its rows are the sum of those that the shard groups give.
    kSharded,
    // The shard group of any of its ties gives all its rows, and others may give wrong ones.
    kTied,
    // Only a place that sees all shards can compute it.
    kCentral,
  };

  Kind kind = Kind::kConstant;
  // Of its sharded tables.
  unsigned colocation = 0;
  // A value in one of these, unless it is NULL, belongs to the shard group that gives its row.
  ColumnSet routing = {};
  // Those of them that are never NULL.
  ColumnSet sure = {};
  // Columns of an outer query. It reads only rows that belong where their values do.
  ColumnSet ties = {};
  // Columns that would show that each shard group reads a clock of its own.
  ColumnSet clocked = {};
  // SQL leaves a choice among its results, which shard groups could make differently.
  bool is_arbitrary = false;
  // For kCentral: what the query does, as in "it has a LIMIT".
  std::string why = {};

  bool reads_shards() const { return kind == Kind::kSharded || kind == Kind::kTied; }
};

// It remembers each answer, so a parameter must not be given another query while it is in use.
class Localities {
 public:
  const Locality& of(const OpPtr& op);

 private:
  Locality derive(const OpPtr& op);
  Locality with_parameters(const Op& op, Locality own);
  Locality of_union(const Op& op, const std::vector<Columns>& branches, const Columns& outputs);

  std::map<OpPtr, Locality> known_;
};

}  // namespace incremental_load::plan
