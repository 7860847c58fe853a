// Prints the algebra as one SELECT, for a search_path of just pg_catalog.
#pragma once

#include "plan/algebra/operators.hpp"

namespace incremental_load::plan {

struct Printed {
  // Its columns are called c1, c2 and so on.
  std::string sql;
  // The rows that it reads, by the names that it gives them.
  std::vector<std::pair<std::string, SourcePtr>> rows = {};
};

Printed print(const Relation& relation);

// A query with gaps, in each of which a shard of the table is to be named.
struct PrintedAroundTables {
  // One more than there are tables.
  std::vector<std::string> texts;
  std::vector<SourcePtr> tables;
  // What signature() gives.
  std::string signature;
};

PrintedAroundTables print_around_tables(const Relation& relation);

// Text that is equal for equal queries, and that renaming a table or a column does not change.
std::string signature(const Relation& relation);

// An expression over one table, with unqualified column names.
std::string print_unqualified(const Expr& expression, const Scan& scan);

}  // namespace incremental_load::plan
