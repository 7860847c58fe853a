// The workload: an order-management database, queries on it, and changes to it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/connection.hpp"

namespace incremental_load::bench {

struct Query {
  std::string name;
  std::string sql;
  std::string key;                        // unique in the result
  std::vector<std::string> join_columns;  // what a careful user of pg_ivm would index besides
};

const std::vector<Query>& shop_queries();

// Scale 1 has 20,000 customers and products, 200,000 orders and events, and 800,000 lines.
class Shop {
 public:
  enum class Statements { kThreeForEachTable, kOneForEachRow };

  Shop(const std::string& database, double scale);
  // In an empty database that is there already.
  Shop(std::string database, support::Connection connection, double scale);

  support::Connection& connection() { return connection_; }
  const std::string& database() const { return database_; }

  // Statements that insert, update and delete, in equal parts, this share of the rows of every
  // table that the query reads, or of all tables. The twelve regions never change.
  std::string changes(double share, const std::string& query = "",
                      Statements statements = Statements::kThreeForEachTable);

  void create_load(const std::string& target, const Query& query);

  // Vacuums and checkpoints, so that no measurement pays for earlier work.
  void settle();

 private:
  std::string database_;
  support::Connection connection_;
  int64_t customers_;
  std::map<std::string, int64_t> last_ids_;
  int round_ = 0;
};

std::string run_statement(const std::string& target, const std::string& options = "");

// Throws unless two relations hold the same rows: a fast wrong answer must not become a figure.
void require_same_rows(support::Connection& connection, const std::string& left,
                       const std::string& right);

}  // namespace incremental_load::bench
