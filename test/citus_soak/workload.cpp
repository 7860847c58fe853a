#include "citus_soak/workload.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "support/text.hpp"

namespace incremental_load::citus_soak {
namespace {

using std::to_string;
using support::fill;

constexpr int kMostShards = 9;

constexpr const char* kSources = R"(
    SET citus.shard_count = 4;
    CREATE TABLE region (id int PRIMARY KEY, name text);
    CREATE TABLE orders (id int PRIMARY KEY, customer int, region int);
    CREATE TABLE line (order_id int, n int, amount numeric(8, 2), PRIMARY KEY (order_id, n));
    CREATE TABLE visit (customer int, order_id int, page int);
    ALTER TABLE visit REPLICA IDENTITY FULL;
    CREATE INDEX ON orders (region);
    SELECT create_reference_table('region'), create_distributed_table('orders', 'id'),
        create_distributed_table('line', 'order_id'), create_distributed_table('visit', 'customer');
    INSERT INTO region SELECT i, 'region ' || i FROM generate_series(0, 7) i;
    INSERT INTO orders SELECT i, i * 7 % 200, i % 9 FROM generate_series(0, 999) i;
    INSERT INTO line SELECT i / 3, i % 3, i % 100 FROM generate_series(0, 2999) i;
    INSERT INTO visit SELECT i % 150, i, i % 5 FROM generate_series(0, 999) i)";

struct Load {
  const char* target;
  const char* query;
  const char* options = "";
  const char* current_rows = "";
};

constexpr std::array<Load, 9> kLoads = {{
    {"order_total",
     "SELECT o.id, r.name, sum(l.amount) AS total FROM orders o JOIN line l ON l.order_id = o.id "
     "LEFT JOIN region r ON r.id = o.region GROUP BY 1, 2",
     ", history => 'table'"},
    {"version", "SELECT id, customer FROM orders", ", history => 'scd2'",
     "SELECT id, customer FROM version WHERE valid_to IS NULL"},
    {"pages", "SELECT customer, page FROM visit WHERE page > 1"},
    {"regional_total",
     "SELECT r.name, count(*), sum(l.amount), max(l.amount) FROM orders o "
     "JOIN line l ON l.order_id = o.id JOIN region r ON r.id = o.region GROUP BY 1"},
    {"top_ten", "SELECT order_id, n, amount FROM line ORDER BY amount DESC, 1, 2 LIMIT 10"},
    {"visited",
     "SELECT o.id, v.visits FROM orders o JOIN (SELECT customer, count(*) AS visits FROM visit "
     "GROUP BY 1) v USING (customer)"},
    {"page_copy", "SELECT page, order_id % 10 AS digit FROM visit"},
    {"large_total", "SELECT id, total FROM order_total WHERE total > 150"},
    {"buyers", "SELECT region, count(DISTINCT customer) FROM orders GROUP BY 1",
     ", target_lag => '1 s'"},
}};

std::vector<std::string> sorted_rows(support::Connection& connection, const std::string& query) {
  const support::Result result = connection.execute(query);
  std::vector<std::string> rows(result.rows());
  for (int row = 0; row < result.rows(); ++row) {
    for (int column = 0; column < result.columns(); ++column)
      rows[row] += result.text(row, column) + " ";
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

void create_workload(const support::Cluster& cluster) {
  support::Connection superuser = cluster.connect();
  superuser.execute("CREATE EXTENSION incremental_load");
  superuser.execute(support::role_creation(kOwner));
  superuser.execute(fill("GRANT CREATE ON SCHEMA public TO {0}", {kOwner}));
  support::Connection owner = cluster.connect(kOwner);
  owner.execute(kSources);
  for (const Load& load : kLoads) {
    owner.execute(fill("SELECT incremental_load.create_load('{0}', {1}{2})",
                       {load.target, support::quote_literal(load.query), load.options}));
  }
}

std::vector<std::string> targets() {
  std::vector<std::string> names;
  for (const Load& load : kLoads) names.emplace_back(load.target);
  return names;
}

std::string random_write(support::Random& random, int writer) {
  std::string sql;
  for (int statements = random.between(1, 3); statements > 0; --statements) {
    sql +=
        fill(random.word(
                 {("INSERT INTO orders VALUES ({0}, {1}, {1} % 9) ON CONFLICT (id) DO UPDATE SET "
                   "customer = {1}"),
                  "UPDATE orders SET region = {1} % 9 WHERE id = {0}",
                  "DELETE FROM orders WHERE id = {0} AND {1} < 50",
                  "INSERT INTO line VALUES ({0}, {1} % 4, {1}) ON CONFLICT DO NOTHING",
                  "UPDATE line SET amount = {1} + n WHERE order_id = {0}",
                  "DELETE FROM line WHERE order_id = {0} AND n = {1} % 4",
                  "INSERT INTO visit VALUES ({0} % 150, {0}, {1} % 5), ({0} % 150, {0}, {1} % 5)",
                  "DELETE FROM visit WHERE customer = {0} % 150 AND order_id = {0}"}) +
                 "; ",
             {to_string(random.below(1000 / kWriters) * kWriters + writer),
              to_string(random.below(200))});
  }
  if (!random.percent(2)) return sql;
  return fill("UPDATE region SET name = 'region {0}' WHERE id = {1}",
              {to_string(random.below(12)), to_string(random.below(8))});
}

std::string rearrange_shards(support::Connection& connection, support::Random& random) {
  const support::Result shards = connection.execute(
      "SELECT shardid, shardminvalue::bigint / 2 + shardmaxvalue::bigint / 2, nodeid, "
      "(SELECT min(nodeid) FROM pg_dist_node other WHERE other.groupid NOT IN (0, own.groupid)) "
      "FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) JOIN pg_dist_node own USING "
      "(groupid) "
      "WHERE logicalrelid = 'orders'::regclass ORDER BY 1");
  const int row = random.below(shards.rows());
  const std::vector<std::string> chosen = {shards.text(row, 0), shards.text(row, 1),
                                           shards.text(row, 2), shards.text(row, 3),
                                           random.word({"block_writes", "block_writes", "auto"})};
  if (shards.rows() < kMostShards && random.percent(10)) {
    connection.execute(
        fill("SELECT citus_split_shard_by_split_points({0}, '{{1}}', '{{2}, {3}}', 'block_writes')",
             chosen));
    return "splits";
  }
  if (random.percent(25)) {
    connection.execute(
        fill("SELECT rebalance_table_shards(shard_transfer_mode => '{4}', "
             "rebalance_strategy => 'by_shard_count')",
             chosen));
    return "rebalancings";
  }
  connection.execute(fill("SELECT citus_move_shard_placement({0}, {2}, {3}, '{4}')", chosen));
  return "moves";
}

std::string run(support::Connection& connection, const std::string& target) {
  const support::Result result =
      connection.execute("SELECT strategy, reason FROM incremental_load.run('" + target + "')");
  const std::string reason = result.text(0, "reason");
  if (reason.find("SQLSTATE") != std::string::npos) throw std::logic_error(target + ": " + reason);
  return result.text(0, "strategy");
}

std::string difference_of(support::Connection& connection, const std::string& target) {
  const Load& load = *std::ranges::find(kLoads, target, &Load::target);
  const std::string stored = *load.current_rows != '\0' ? load.current_rows : "TABLE " + target;
  std::vector<std::string> rows;
  std::ranges::set_symmetric_difference(sorted_rows(connection, load.query),
                                        sorted_rows(connection, stored), std::back_inserter(rows));
  rows.resize(std::min<size_t>(rows.size(), 10));
  return support::join(rows, "\n");
}

}  // namespace incremental_load::citus_soak
