// What tracking costs a source's writers.
#include <algorithm>
#include <array>

#include "bench/benchmarks.hpp"
#include "bench/database.hpp"
#include "bench/pgbench.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using std::to_string;
using support::Connection;
using support::fill;

// The first reads every table that pgbench writes.
constexpr std::array kPgbenchLoads = {
    "SELECT h.aid, h.delta, h.mtime, a.abalance, t.tbalance, b.bbalance FROM pgbench_history h "
    "JOIN pgbench_accounts a USING (aid) JOIN pgbench_tellers t USING (tid) "
    "JOIN pgbench_branches b ON b.bid = h.bid",
    "SELECT bid, sum(abalance) AS balance FROM pgbench_accounts GROUP BY bid",
    "SELECT aid, abalance FROM pgbench_accounts WHERE abalance < 0",
    "SELECT aid, abalance FROM pgbench_accounts WHERE abalance > 4000",
    "SELECT tid, count(*) AS transactions FROM pgbench_history GROUP BY tid",
    "SELECT aid, max(mtime) AS last_used FROM pgbench_history GROUP BY aid",
    "SELECT date_trunc('minute', mtime) AS minute, sum(delta) AS net FROM pgbench_history GROUP BY "
    "1",
    "SELECT tid, tbalance, bbalance FROM pgbench_tellers JOIN pgbench_branches USING (bid)",
    "SELECT bid, max(tbalance) AS highest FROM pgbench_tellers GROUP BY bid",
    "SELECT sum(bbalance) AS balance FROM pgbench_branches",
};

void create_pgbench_database(const std::string& database, int loads, double scale) {
  Connection connection = connect_to_pgbench_tables(database, scale);
  for (int i = 0; i < loads; ++i) {
    connection.execute(fill("SELECT incremental_load.create_load('load_{0}', {1})",
                            {to_string(i), support::quote_literal(kPgbenchLoads.at(i))}));
  }
  connection.execute("CHECKPOINT");
}

}  // namespace

void bulk_writes(Context& context) {
  const std::string rows = to_string(std::max(1, static_cast<int>(200000 * context.scale)));
  const std::vector<std::pair<std::string, std::string>> statements = {
      {"INSERT",
       "INSERT INTO {0} SELECT id, id % 1000, id % 997, md5(id::text) FROM generate_series(1, {1}) "
       "id"},
      {"UPDATE", "UPDATE {0} SET amount = amount + 1"},
      {"DELETE", "DELETE FROM {0}"}};
  Connection connection = connect_to_new("bulk_writes");

  std::map<std::string, std::vector<double>> times;
  for (int round = 0; round < 10; ++round) {
    connection.execute(R"(
        DROP TABLE IF EXISTS target, tracked, untracked CASCADE;
        CREATE TABLE tracked (id bigint PRIMARY KEY, customer_id int, amount numeric(12, 2), note text)
            WITH (autovacuum_enabled = off);
        CREATE TABLE untracked (LIKE tracked INCLUDING ALL) WITH (autovacuum_enabled = off);
        SELECT incremental_load.create_load('target', 'SELECT * FROM tracked'))");
    connection.execute("CHECKPOINT");
    for (const auto& [name, pattern] : statements) {
      for (int turn = round; turn < round + 2; ++turn) {
        const std::string table = turn % 2 == 0 ? "tracked" : "untracked";
        times[name + table].push_back(milliseconds_of(connection, fill(pattern, {table, rows})));
      }
    }
  }
  for (const auto& [name, pattern] : statements) {
    context.report.add(
        {fill("{0} of {1} tracked rows", {name, rows}),
         "an untracked table",
         Comparison::Ratio::kTimesTheirTime,
         {{name, median(times[name + "tracked"]), median(times[name + "untracked"])}}});
  }
}

// Waiting for the disk at commit hides the cost of tracking, so it is also measured without.
void pgbench(Context& context) {
  const int seconds = context.scale < 1 ? 1 : 2;
  const auto database = [](int loads) { return "pgbench_" + to_string(loads); };
  for (const int loads : {0, 1, 10}) create_pgbench_database(database(loads), loads, context.scale);
  for (const char* commit : {"on", "off"}) {
    std::map<int, std::vector<double>> rates;
    std::array turns = {0, 1, 10};
    for (int round = 0; round < 9; ++round) {
      std::rotate(turns.begin(), turns.begin() + 1, turns.end());
      for (const int loads : turns) {
        rates[loads].push_back(transactions_per_second(database(loads), commit, seconds));
      }
    }
    for (const int loads : {1, 10}) {
      context.report.add_line(fill("pgbench, 4 clients, {0}, synchronous_commit {1}",
                                   {loads == 1 ? "1 load" : "10 loads", commit}),
                              "untracked tables",
                              fill("{0}% of its throughput ({1} against {2} a second)",
                                   {rounded(100 * median(rates[loads]) / median(rates[0])),
                                    rounded(median(rates[loads])), rounded(median(rates[0]))}));
    }
  }
}

}  // namespace incremental_load::bench
