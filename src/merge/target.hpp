// An open target, with the tables that hold its rows.
#pragma once

#include "pg/catalog/relation.hpp"

namespace incremental_load::merge {

class Target {
 public:
  // Refuses a relation whose rows have no address of ours: a view, or a foreign table or partition.
  explicit Target(Oid table);

  Oid oid() const { return RelationGetRelid(table_.get()); }
  Relation relation() const { return table_.get(); }
  const std::string& sql_name() const { return sql_name_; }
  // Itself, and its partitions or inheritance children.
  const std::vector<Oid>& tables() const { return tables_; }
  // Refuses a distributed table, which looks empty from here.
  void require_own_rows() const;
  // A heap without partitions, children or policies: no statement is needed to reach its rows.
  bool is_plain() const;
  // As they are now, whatever the statistics say.
  uint64 pages() const { return pages_; }
  double estimated_rows() const { return estimated_rows_; }

 private:
  pg::OpenRelation table_;
  std::string sql_name_;
  std::vector<Oid> tables_;
  uint64 pages_ = 0;
  double estimated_rows_ = 0;
};

}  // namespace incremental_load::merge
