// How soon commits show under target_lag, and what the worker costs.
#include <algorithm>
#include <deque>
#include <future>
#include <thread>

#include "bench/benchmarks.hpp"
#include "bench/pgbench.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using support::Connection;
using support::fill;

constexpr const char* kJoin =
    "SELECT hid, h.bid, delta, abalance FROM pgbench_history h JOIN pgbench_accounts USING (aid)";
constexpr const char* kTotal = "SELECT bid, count(*), sum(delta) FROM pgbench_history GROUP BY bid";

Connection prepare_tables(const std::string& database, double scale) {
  Connection connection = connect_to_pgbench_tables(database, scale);
  connection.execute(
      "ALTER TABLE pgbench_history ADD hid serial PRIMARY KEY; CREATE INDEX ON pgbench_history "
      "(aid)");
  return connection;
}

// Commits a row of branch 0, which pgbench does not use, fifty times a second. Returns the
// milliseconds after which both targets were seen to have each.
std::vector<double> probe(Connection& connection, int seconds) {
  const auto shown = [&] {
    return connection
        .execute(
            "SELECT least((SELECT count(*) FROM joined WHERE bid = 0), "
            "coalesce((SELECT count FROM total WHERE bid = 0), 0))")
        .integer();
  };
  const support::Stopwatch clock;
  std::deque<double> committed_at;
  std::vector<double> delays;
  for (int64_t seen = shown(); clock.seconds() < seconds || !committed_at.empty();) {
    if (clock.seconds() < seconds) {
      connection.execute("INSERT INTO pgbench_history (bid, aid, delta) VALUES (0, 1, 0)");
      committed_at.push_back(clock.seconds());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    for (const int64_t now = shown(); seen < now; ++seen, committed_at.pop_front())
      delays.push_back((clock.seconds() - committed_at.front()) * 1000);
  }
  return delays;
}

void measure_rest(Context& context, Connection& connection) {
  const std::string pid =
      connection.execute("SELECT max(worker_pid) FROM incremental_load.loads").text();
  Connection superuser;
  const auto used = [&] {
    return std::pair(
        superuser
            .execute(fill("SELECT split_part(pg_read_file('/proc/{0}/schedstat'), ' ', 1)", {pid}))
            .integer(),
        superuser.execute("SELECT pg_current_wal_insert_lsn() - '0/0'").integer());
  };
  // The first call may prune pages of the catalogs.
  used();
  connection.execute("VACUUM ANALYZE");
  // The server logs its running transactions once more, up to 15 s after the last write.
  std::this_thread::sleep_for(std::chrono::seconds(context.scale < 1 ? 1 : 16));
  const auto before = used();
  std::this_thread::sleep_for(std::chrono::seconds(context.scale < 1 ? 1 : 5));
  const auto after = used();
  context.report.add_line("An idle worker", "",
                          fill("{0} ms of CPU; the server wrote {1} bytes of WAL",
                               {rounded(static_cast<double>(after.first - before.first) / 1e6),
                                std::to_string(after.second - before.second)}));
}

}  // namespace

void target_lag(Context& context) {
  const int seconds = context.scale < 1 ? 1 : 4;
  prepare_tables("lag_untracked", context.scale);
  Connection connection = prepare_tables("lag_tracked", context.scale);
  for (const auto& [target, query] : {std::pair("joined", kJoin), std::pair("total", kTotal)}) {
    connection.execute(
        fill("SELECT incremental_load.create_load('{0}', '{1}', target_lag => '200 ms')",
             {target, query}));
  }
  connection.execute("CREATE INDEX ON joined (bid) WHERE bid = 0; CHECKPOINT");
  // With two cores, half of what the writers can do leaves one free.
  const int half = static_cast<int>(transactions_per_second("lag_untracked", "on", seconds) / 2);
  for (const int rate : {half, 0}) {
    std::vector<double> ours;
    std::vector<double> theirs;
    std::vector<double> delays;
    for (int round = 0; round < 3; ++round) {
      theirs.push_back(transactions_per_second("lag_untracked", "on", seconds, rate));
      auto writers = std::async(std::launch::async, transactions_per_second, "lag_tracked", "on",
                                seconds, rate);
      support::append(delays, probe(connection, seconds));
      ours.push_back(writers.get());
    }
    std::ranges::sort(delays);
    context.report.add_line(
        std::string("pgbench, 4 clients, target_lag of 200 ms on a join and a total, ") +
            (rate > 0 ? "at half speed" : "at full speed"),
        "untracked tables",
        fill("{0}% of its throughput ({1} a second); half of the commits show in {2} ms, 99% in "
             "{3} ms",
             {rounded(100 * median(ours) / median(theirs)), rounded(median(ours)),
              rounded(median(delays)), rounded(delays.at(delays.size() * 99 / 100))}));
  }
  measure_rest(context, connection);
  require_same_rows(connection, "joined", fill("({0})", {kJoin}));
  require_same_rows(connection, "total", fill("({0})", {kTotal}));
  connection.execute("DROP TABLE joined, total");
}

}  // namespace incremental_load::bench
