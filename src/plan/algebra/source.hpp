// What a query can read: a user's table, a stage, or rows that a run holds.
#pragma once

#include <limits>
#include <optional>
#include <set>
#include <vector>

#include "plan/algebra/type.hpp"

namespace incremental_load::plan {

inline constexpr double kUnknownRows = std::numeric_limits<double>::infinity();

struct Attribute {
  // Quoted for SQL.
  std::string name;
  TypePtr type;
  // Stays the same when the column is renamed.
  int number = 0;
  bool not_null = false;
  // How many rows a lookup by it finds. Unknown unless an index starts with it.
  double rows_per_value = kUnknownRows;
  // An index gives the rows in its order, with NULL as the highest value.
  bool is_sorted = false;
  // Index or not, the share of all rows that have the value of a typical one.
  double share = 1;
  // From the lowest value to the highest, in seconds for a time. Zero if unknown.
  double span = 0;
  // The rows that a lookup by it finds lie each on a page of its own.
  bool is_scattered = false;
};

// How a table's rows lie in a cluster.
struct Sharding {
  // Among the tables that share it, equal values of their columns lie in the same shard group.
  unsigned colocation = 0;
  // By position. None if every shard group has the whole table.
  std::optional<size_t> column = {};
};

struct Source {
  // kLastRound is what the step of a recursion reads.
  enum class Kind { kTable, kStage, kRows, kLastRound };

  Kind kind = Kind::kTable;
  // As it stands in FROM. Rows are named by each statement that reads them.
  std::string name = {};
  // Stays the same when the table is renamed.
  std::string identity = {};
  std::vector<Attribute> attributes = {};
  // Sets of attributes, by position, that no two rows agree on. NULL agrees with NULL.
  std::vector<std::vector<size_t>> keys = {};
  // As last measured. Like the attributes' figures, it changes only when the table has grown much.
  double rows = 0;
  // The leading attributes of each B-tree, as of now. They choose statements, and never stages.
  std::vector<std::vector<size_t>> indexes = {};
  // Likewise the first key of each index that finds overlaps, as SQL without its brackets.
  std::set<std::string> overlap_indexes = {};
  // A run learns only that it may have changed, and recomputes what reads it.
  bool is_compared = false;
  // It may be replaced as a whole, and is small. A stage keeps its old rows, to tell what differs.
  bool is_copied = false;
  // Then only pieces read it; see locality/.
  std::optional<Sharding> sharding = {};
};

using SourcePtr = std::shared_ptr<Source>;

// The server brackets an index's expression in its own way.
inline std::string without_brackets(std::string sql) {
  std::erase_if(sql, [](char c) { return c == '(' || c == ')'; });
  return sql;
}

// Stages and rows call their attributes c1, c2 and so on.
inline std::string attribute_name(size_t position) { return "c" + std::to_string(position + 1); }

}  // namespace incremental_load::plan
