// Describes users' tables for the algebra.
#pragma once

#include "pg/options.hpp"
#include "plan/algebra/source.hpp"
#include "reader/catalog/compared.hpp"
#include "reader/catalog/types.hpp"

namespace incremental_load::reader {

class Tables {
 public:
  // Answers found in `statistics` are used in place of today's, so that a query keeps its plan,
  // unless they have become far too hopeful.
  // With `as_shards`, a distributed table is taken for one of its shards.
  Tables(pg::OptionMap statistics, bool go_by_names, bool as_shards)
      : statistics_(std::move(statistics)), go_by_names_(go_by_names), as_shards_(as_shards) {}

  // A table that takes the name of another is then the same source.
  bool go_by_names() const { return go_by_names_; }

  // Its attributes are the columns that are not dropped.
  plan::SourcePtr get(Oid relation, bool with_children, Types& types);

  // Stands for what a function or a subquery reads where the algebra does not see it.
  plan::SourcePtr hidden(const Compared& compared);

  const std::map<plan::SourcePtr, Compared>& compared() const { return compared_; }
  const std::map<Origin, plan::SourcePtr>& all() const { return sources_; }
  const pg::OptionMap& statistics() const { return statistics_; }

 private:
  std::map<Origin, plan::SourcePtr> sources_;
  std::map<plan::SourcePtr, Compared> compared_;
  pg::OptionMap statistics_;
  bool go_by_names_;
  bool as_shards_;
};

struct TableIndex {
  struct Key {
    std::string sql;
    // With NULL as the highest value.
    bool has_plain_order;
  };

  bool is_sorted;
  // Otherwise it finds equal values.
  bool finds_overlaps;
  std::vector<Key> keys = {};
};

// Those that are valid and hold all rows.
std::vector<TableIndex> indexes_of(Oid relation);

}  // namespace incremental_load::reader
