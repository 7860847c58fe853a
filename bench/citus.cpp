// Loads on Citus: who reads what as workers are added, and a small run against recomputing.
#include <iostream>

#include "bench/benchmarks.hpp"
#include "bench/database.hpp"
#include "support/cluster.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using support::Cluster;
using support::Connection;
using support::fill;

constexpr int kShardCount = 8;
constexpr double kCountedShare = 0.01;

constexpr const char* kDistribution = R"(
    SET citus.shard_count = {0};
    ALTER TABLE line DROP CONSTRAINT line_pkey, ADD PRIMARY KEY (order_id, id);
    CREATE INDEX ON line (id);
    ALTER TABLE event DROP CONSTRAINT event_pkey, ADD PRIMARY KEY (customer_id, id);
    CREATE INDEX ON event (id);
    SELECT create_reference_table(name), truncate_local_data_after_distributing_table(name)
    FROM unnest('{region, customer, product}'::regclass[]) name;
    SELECT create_distributed_table(name::regclass, key), truncate_local_data_after_distributing_table(name)
    FROM (VALUES ('orders', 'id'), ('line', 'order_id'), ('event', 'customer_id')) each (name, key))";

// Of users' tables, shards and the extension's own tables, and of their indexes.
constexpr const char* kRowsRead = R"(
    SET citus.show_shards_for_app_name_prefixes = '*';
    SELECT coalesce(sum(pg_stat_get_tuples_returned(oid)), 0) FROM pg_class
    WHERE relnamespace::regnamespace::text IN ('public', 'incremental_load'))";

constexpr const char* kRowsReturned = R"(
    SELECT coalesce(sum(rows), 0) FROM pg_stat_statements
    WHERE userid = '{0}'::regrole AND query ~* '^select' AND query !~ 'assign_distributed_transaction_id')";

struct ShopOnCitus {
  ShopOnCitus(const Context& context, double scale)
      : cluster(context.cluster, "citus"), shop("citus", prepared(cluster), scale) {
    shop.connection().execute(fill(kDistribution, {std::to_string(kShardCount)}));
    shop.connection().execute("VACUUM ANALYZE region, customer, product, orders, line, event");
  }

  static Connection prepared(Cluster& cluster) {
    cluster.grow_to(1);
    Connection superuser = cluster.connect();
    superuser.execute("CREATE EXTENSION incremental_load; CREATE EXTENSION pg_stat_statements");
    superuser.execute(support::role_creation(kRole));
    superuser.execute(
        fill("GRANT pg_checkpoint TO {0}; GRANT CREATE ON SCHEMA public TO {0}", {kRole}));
    return cluster.connect(kRole);
  }

  void grow_to(size_t workers) {
    cluster.grow_to(workers);
    cluster.connect().execute(
        "SELECT rebalance_table_shards(shard_transfer_mode => 'block_writes', "
        "rebalance_strategy => 'by_shard_count')");
    cluster.connect().execute("CALL citus_cleanup_orphaned_resources()");
    shop.connection().execute("VACUUM ANALYZE region, customer, product, orders, line, event");
    shop.connection().execute("CALL incremental_load.run_all()");
  }

  Cluster cluster;
  Shop shop;
};

struct Traffic {
  // By node, the coordinator first.
  std::vector<int64_t> read;
  int64_t sent = 0;
};

// A backend reports its counts when it ends, at the latest.
Traffic traffic_so_far(const Cluster& cluster, size_t workers) {
  Traffic traffic;
  for (size_t node = 0; node <= workers; ++node) {
    Connection connection = cluster.connect("", node);
    connection.execute(
        fill("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = '{0}'",
             {kRole}));
    traffic.read.push_back(connection.execute(kRowsRead).integer());
    if (node > 0) traffic.sent += connection.execute(fill(kRowsReturned, {kRole})).integer();
  }
  return traffic;
}

std::string form_of(Connection& connection, const std::string& target) {
  return connection
      .execute(fill("SELECT max(method) FROM incremental_load.explain('{0}')", {target}))
      .text();
}

// The shop's own connection is ended, and made anew.
void count_rows(ShopOnCitus& on, const std::vector<Query>& queries, size_t workers, double scale) {
  on.shop.connection().execute(on.shop.changes(kCountedShare));
  for (const Query& query : queries) {
    const Traffic before = traffic_so_far(on.cluster, workers);
    on.cluster.connect(kRole).execute(run_statement(query.name));
    const Traffic after = traffic_so_far(on.cluster, workers);
    on.shop.connection() = on.cluster.connect(kRole);
    int64_t busiest = 0;
    for (size_t node = 1; node <= workers; ++node)
      busiest = std::max(busiest, after.read[node] - before.read[node]);
    std::cout << fill(
        "| {0} | {1} | {2} | {3} | {4} | {5} | {6} |\n",
        {query.name, form_of(on.shop.connection(), query.name), rounded(scale),
         std::to_string(workers), std::to_string(busiest),
         std::to_string(after.read[0] - before.read[0]), std::to_string(after.sent - before.sent)});
  }
}

// Into a table that is distributed like the target, and has no index. None if Citus cannot.
std::optional<double> time_recomputing(Connection& connection, const Query& query) {
  connection.execute(fill(
      "CREATE TABLE recomputed (LIKE {0}); "
      "SELECT create_distributed_table('recomputed', distribution_column, colocate_with => '{0}') "
      "FROM citus_tables WHERE table_name = '{0}'::regclass",
      {query.name}));
  std::optional<double> time;
  try {
    std::vector<double> times(3);
    for (double& each : times)
      each =
          milliseconds_of(connection, "TRUNCATE recomputed; INSERT INTO recomputed " + query.sql);
    time = median(times);
  } catch (const support::SqlError& error) {
    if (error.sqlstate() != "0A000") throw;
  }
  if (time) require_same_rows(connection, query.name, "recomputed");
  connection.execute("DROP TABLE recomputed");
  return time;
}

void time_small_runs(Shop& shop, Context& context) {
  Connection& connection = shop.connection();
  std::map<std::string, std::vector<double>> times;
  for (int round = 0; round < 9; ++round) {
    connection.execute(shop.changes(kSmallShare));
    for (const Query& query : context.queries)
      times[query.name].push_back(milliseconds_of(connection, run_statement(query.name)));
  }
  Comparison comparison{"A run on two workers after 0.01% changed", "recomputing through Citus",
                        Comparison::Ratio::kTimesFaster};
  for (const Query& query : context.queries) {
    if (const std::optional<double> theirs = time_recomputing(connection, query)) {
      comparison.measurements.push_back(
          {query.name, median(times[query.name]), *theirs, form_of(connection, query.name)});
    } else {
      std::cout << "\nCitus cannot run " << query.name << ".\n";
    }
  }
  context.report.add(comparison);
}

}  // namespace

void citus_rows(Context& context) {
  if (context.cluster.empty()) return context.report.add_line("Rows on Citus", "", "not installed");
  std::cout << "\n## Rows that a run reads and sends on Citus, after 1% changed\n\n"
               "| | Form | Scale | Workers | Busiest worker | Coordinator | Sent |\n"
               "|---|---|--:|--:|--:|--:|--:|\n";
  std::vector<Query> queries = context.queries;
  std::erase_if(queries, [](const Query& query) {
    return query.name != "order_lines" && query.name != "few_large_groups" &&
           query.name != "top_ten";
  });
  for (const double scale : {context.scale / 10, context.scale}) {
    ShopOnCitus on(context, scale);
    for (const Query& query : queries) on.shop.create_load(query.name, query);
    for (const size_t workers : {1, 2, 4}) {
      on.grow_to(workers);
      count_rows(on, queries, workers, scale);
    }
  }
}

void citus_run(Context& context) {
  if (context.cluster.empty())
    return context.report.add_line("A run on Citus", "", "not installed");
  ShopOnCitus on(context, context.scale);
  on.grow_to(2);
  for (const Query& query : context.queries) on.shop.create_load(query.name, query);
  for (size_t node = 0; node <= 2; ++node) {
    on.cluster.connect("", node).execute("VACUUM ANALYZE");
    on.cluster.connect("", node).execute("CHECKPOINT");
  }
  time_small_runs(on.shop, context);
}

}  // namespace incremental_load::bench
