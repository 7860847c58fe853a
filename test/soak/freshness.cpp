#include "soak/freshness.hpp"

#include <stdexcept>

#include "soak/workload.hpp"
#include "support/text.hpp"

namespace incremental_load::soak {
namespace {

using std::to_string;
using support::Connection;
using support::fill;
using support::Random;

constexpr int kTellers = 3;

// The views have the names under which require_fresh() looks for the queries.
constexpr const char* kFreshLoads = R"(
    CREATE TABLE branch (id int PRIMARY KEY, city int);
    CREATE TABLE deposit (id int PRIMARY KEY, branch int, amount int);
    CREATE INDEX ON deposit (branch);
    CREATE TABLE posting (id serial PRIMARY KEY);
    INSERT INTO branch SELECT i, i % 7 FROM generate_series(0, 59) i;
    INSERT INTO deposit SELECT i, i % 60, i % 10 FROM generate_series(0, 2999) i;
    ANALYZE branch, deposit;
    CREATE VIEW city_total_query AS SELECT city, sum(amount), max(amount)
        FROM deposit JOIN branch b ON b.id = branch GROUP BY city;
    SELECT incremental_load.create_load('city_total', 'TABLE city_total_query', on_commit => true);
    CREATE VIEW rich_branch_query AS SELECT id FROM branch
        WHERE city = (SELECT city FROM city_total ORDER BY sum DESC, city LIMIT 1);
    SELECT incremental_load.create_load('rich_branch', 'TABLE rich_branch_query', on_commit => true);
    CREATE VIEW refilled_query AS SELECT d.id, city, amount - mean AS excess
        FROM deposit d JOIN branch b ON b.id = branch
        JOIN (SELECT branch, avg(amount) AS mean FROM deposit GROUP BY 1) m USING (branch);
    SELECT incremental_load.create_load('refilled', 'TABLE refilled_query', populate => false);
    SELECT incremental_load.alter_load('refilled', paused => true);
    SELECT incremental_load.create_load('posting_copy', 'TABLE posting');
    SELECT incremental_load.create_load('last_posting', 'SELECT max(id) FROM posting_copy',
                                        target_lag => '5 s');
    SELECT incremental_load.alter_load(target, target_lag => '300 ms')
    FROM unnest('{top_spender,daily_gauge,rated,settled}'::regclass[]) target)";

std::string transfer(Connection& connection, Random& random, int teller) {
  const auto own_id = [&](int bound) {
    return to_string(random.below(bound / kTellers) * kTellers + teller);
  };
  connection.execute("BEGIN");
  for (int statements = random.between(1, 3); statements > 0; --statements) {
    const std::string sql =
        fill(random.word({"UPDATE deposit SET amount = {2}, branch = {2} % 60 WHERE id = {0}",
                          "DELETE FROM deposit WHERE id = {0}",
                          "INSERT INTO deposit VALUES ({0}, {1}, {2}) ON CONFLICT DO NOTHING",
                          "UPDATE branch SET city = {2} % 7 WHERE id = {1}"}),
             {own_id(3000), own_id(60), to_string(random.below(100))});
    connection.execute(random.percent(15) ? "SAVEPOINT s; " + sql + "; ROLLBACK TO s" : sql);
  }
  connection.execute(random.percent(92) ? "COMMIT" : "ROLLBACK");
  // It has run the loads, and may hear what their owner would.
  require_expected_warnings(connection, kOwner);
  return "transfers under on_commit";
}

std::string look_at_targets(Connection& connection, Random& random) {
  require_fresh(connection, random.word({"city_total", "rich_branch"}));
  return "looks at on_commit targets";
}

std::string read_own_write(Connection& connection, Random& /*random*/) {
  const int64_t id =
      connection.execute("INSERT INTO posting DEFAULT VALUES RETURNING id").integer();
  if (connection.execute("SELECT incremental_load.wait_for('last_posting', '60 s')").text() != "t")
    throw std::runtime_error("the worker did not come");
  if (connection.execute("TABLE last_posting").integer() < id)
    throw std::runtime_error("wait_for returned before the target had posting " + to_string(id));
  return "waits for the worker";
}

// The first call ends a backfill that a kill has left unfinished.
std::string refill(Connection& connection, Random& random) {
  try {
    connection.execute("CALL incremental_load.backfill('refilled', 400)");
  } catch (const support::SqlError& error) {
    // While the log is at its limit, every batch can lose changes.
    if (error.sqlstate() != "55000" ||
        std::string(error.what()).find("were discarded") == std::string::npos)
      throw;
    return "backfills that a full log kept starting over";
  }
  connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ");
  run(connection, "refilled");
  require_fresh(connection, "refilled");
  connection.execute("COMMIT");
  connection.execute(
      random.word({"TRUNCATE refilled", "UPDATE refilled SET city = 9 WHERE id % 50 = 0"}));
  return "backfills";
}

std::string end_the_worker(Connection& connection, Random& random) {
  connection.execute(
      fill("SELECT {0}(pid) FROM pg_stat_activity "
           "WHERE backend_type = 'incremental_load worker'",
           {random.word({"pg_cancel_backend", "pg_terminate_backend"})}));
  return "attempts to stop the worker";
}

}  // namespace

void create_fresh_loads() {
  Connection owner(kDatabase, kOwner);
  owner.execute(kFreshLoads);
  owner.execute(fill("GRANT ALL ON branch, deposit TO {0}", {kWriter}));
}

std::vector<Client> freshness_clients() {
  std::vector<Client> clients = {{"auditor", kOwner, 60, look_at_targets},
                                 {"waiter", kOwner, 200, read_own_write},
                                 {"filler", kOwner, 1500, refill},
                                 {"stopper", "", 10000, end_the_worker}};
  for (int teller = 0; teller < kTellers; ++teller) {
    clients.push_back({"writer", kWriter, 120, [teller](Connection& connection, Random& random) {
                         return transfer(connection, random, teller);
                       }});
  }
  return clients;
}

}  // namespace incremental_load::soak
