// Generated source tables, and statements that fill and change them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/data/base_types.hpp"
#include "fuzz/data/values.hpp"
#include "fuzz/marks.hpp"
#include "support/random.hpp"

namespace incremental_load::fuzz {

struct TableColumn {
  std::string name;
  Type type;
  std::string declared_type;
  bool is_nullable = true;
};

// Every table starts with the integer columns "id" and "a".
struct Table {
  enum class Key { kNone, kId, kIdAndA, kNullableId };

  std::string name;
  std::vector<TableColumn> columns;
  Key key = Key::kNone;
  std::string partition_column;    // empty unless the table has the children <name>_0 and <name>_1
  bool is_inherited = false;       // the table has the child <name>_0
  bool has_external_text = false;  // some of its text is long, and stored out of line
  int id_domain = 0;

  bool has_primary_key() const { return key == Key::kId || key == Key::kIdAndA; }
};

class Schema {
 public:
  // With an equality, every table has columns of two drawn types that have at least that much.
  Schema(support::Random& random, Marker& marker, std::optional<Equality> drawn_equality);

  // Gives every table the columns b, n, d, at, ts and x, and no others beyond its first two.
  void turn_into_histories();

  // Each table gets a column that can be its distribution column: "id", and at times "a".
  void prepare_for_shards();

  const std::vector<Table>& tables() const { return tables_; }
  bool has_drawn_types() const { return !samples_.empty(); }
  const TypeSample& sample(Type drawn) const { return samples_.at(drawn); }
  Type random_type() const;

  // Never NULL.
  std::string constant(Type type) const;
  std::string cast(const std::string& sql, Type type) const;

  // What must exist before the tables.
  std::vector<std::string> type_definitions() const;

  // The statements that make a table, with its indexes and first rows.
  std::vector<std::string> creation(const Table& table);

  // These never fail, whatever the table holds. Updates favour the columns that the query names.
  std::string change(const Table& table, const std::string& query);
  std::string insertion(const Table& table, int rows);
  std::string multiplication(const Table& table);
  // Indexes that give orders, and statistics by which the few rows are a great many.
  std::vector<std::string> inflation(const Table& table);
  std::string truncation(const Table& table);

 private:
  Table random_table(int number);
  std::vector<std::string> children(const Table& table);
  std::string value(const Table& table, const TableColumn& column);
  Equality equality_of(const TableColumn& column) const;
  std::string some_rows(const Table& table);
  std::string assignment(const Table& table, const TableColumn& column);
  std::string update(const Table& table, const std::string& query);
  std::string id_update(const Table& table);

  support::Random& random_;
  Marker& marker_;
  int domain_;
  int null_percent_;
  std::map<Type, TypeSample> samples_;
  std::vector<Table> tables_;
};

// The name of the column that has a drawn type.
std::string drawn_column(Type type);

}  // namespace incremental_load::fuzz
