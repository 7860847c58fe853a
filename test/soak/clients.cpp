#include "soak/clients.hpp"

#include <chrono>
#include <thread>

#include "soak/freshness.hpp"
#include "soak/workload.hpp"
#include "support/text.hpp"

namespace incremental_load::soak {
namespace {

using support::Connection;
using support::Random;

// Some transactions stay open for a while, so that runs pass them by.
std::string write(Connection& connection, Random& random, int writer) {
  connection.execute("BEGIN");
  for (int statements = random.between(1, 4); statements > 0; --statements) {
    const bool is_undone = random.percent(15);
    const std::string sql = random_write(random, writer);
    connection.execute(is_undone ? "SAVEPOINT s; " + sql + "; ROLLBACK TO s" : sql);
  }
  if (random.percent(10)) sleep_up_to(random, 60);
  connection.execute(random.percent(92) ? "COMMIT" : "ROLLBACK");
  return "write transactions";
}

// These read nothing, so that they have no reason to fail at any isolation level.
std::string write_serializably(Connection& connection, Random& random, int ledger) {
  connection.execute("BEGIN ISOLATION LEVEL SERIALIZABLE");
  for (int statements = random.between(1, 3); statements > 0; --statements) {
    connection.execute(ledger_insertion(random, ledger));
    sleep_up_to(random, 10);
  }
  connection.execute("COMMIT");
  return "serializable transactions";
}

std::string run_something(Connection& connection, Random& random) {
  if (random.percent(90)) return run(connection, random.pick(targets())) + " runs";
  connection.execute("CALL incremental_load.run_all(workers => " + random.word({"1", "2"}) + ")");
  return "calls of run_all";
}

// Checking only at the end would miss the faults that a later full run repairs.
std::string check_a_target(Connection& connection, Random& random) {
  const std::string target = random.pick(targets());
  connection.execute("BEGIN ISOLATION LEVEL " + random.word({"REPEATABLE READ", "SERIALIZABLE"}) +
                     "; " + lock_sources());
  try {
    run(connection, target);
    require_fresh(connection, target);
    connection.execute(random.percent(70) ? "COMMIT" : "ROLLBACK");
  } catch (const support::SqlError& error) {
    if (error.sqlstate() != "40001") throw;
    connection.roll_back_if_open();
    return "checks overtaken by another run";
  }
  return "checks";
}

std::string change_schema(Connection& connection, Random& random) {
  if (random.percent(10)) {
    detach_or_attach(connection);
    return "concurrent detaches and their undoing";
  }
  if (random.percent(85)) {
    connection.execute(random_ddl(random));
    return "schema changes";
  }
  const std::vector<std::string> sources =
      random.shuffled<std::string>({"customer", "orders", random.word({"event", "ledger_0"})});
  for (const std::string& source : sources) {
    connection.execute("ALTER TABLE " + source + " DISABLE TRIGGER ALL");
  }
  sleep_up_to(random, 50);
  for (const std::string& source : sources) {
    connection.execute("ALTER TABLE " + source + " ENABLE TRIGGER ALL");
  }
  return "times that triggers were turned off and on";
}

std::string vacuum(Connection& connection, Random& /*random*/) {
  connection.execute("VACUUM ANALYZE");
  return "vacuums";
}

std::string cancel_a_run(Connection& connection, Random& /*random*/) {
  connection.execute(
      "SELECT pg_cancel_backend(pid) FROM (SELECT pid FROM pg_stat_activity "
      "WHERE application_name = 'runner' AND backend_type = 'client backend' "
      "AND state = 'active' ORDER BY random() LIMIT 1) victim");
  return "attempts to cancel";
}

// The snapshot stays until the next call. With a transaction id, it holds back other snapshots too.
std::string take_a_snapshot(Connection& connection, Random& random) {
  connection.roll_back_if_open();
  if (random.percent(30)) return "spells without an old snapshot";
  connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT " +
                     random.word({"1", "1", "pg_current_xact_id()"}));
  return "old snapshots";
}

// With the limit always low, too few runs would be incremental.
std::string move_log_limit(Connection& connection, Random& /*random*/) {
  const bool is_low = log_limit(connection) == LogLimit::kLow;
  limit_log(connection, is_low ? LogLimit::kDefault : LogLimit::kLow);
  return is_low ? "times that the log's limit was raised"
                : "times that the log's limit was lowered";
}

}  // namespace

void sleep_up_to(Random& random, int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(random.below(milliseconds)));
}

std::vector<Client> all_clients(double seconds) {
  const int long_pause = static_cast<int>(seconds * 1000 / 4) + 1;
  std::vector<Client> clients = {
      {"runner", kOwner, 10, run_something},    {"runner", kOwner, 30, run_something},
      {"checker", kOwner, 30, check_a_target},  {"ddl", kOwner, 500, change_schema},
      {"canceller", kOwner, 300, cancel_a_run}, {"idler", kWriter, long_pause, take_a_snapshot},
      {"limiter", "", 6000, move_log_limit},    {"vacuum", "", 15000, vacuum}};
  support::append(clients, freshness_clients());
  for (int writer = 0; writer < kWriters; ++writer) {
    clients.push_back({"writer", kWriter, 20, [writer](Connection& connection, Random& random) {
                         return write(connection, random, writer);
                       }});
  }
  for (int ledger = 0; ledger < kLedgers; ++ledger) {
    clients.push_back({"writer", kWriter, 40, [ledger](Connection& connection, Random& random) {
                         return write_serializably(connection, random, ledger);
                       }});
  }
  return clients;
}

const std::vector<std::string>& needed_counts() {
  static const std::vector<std::string> kNeeded = {
      "write transactions",        "serializable transactions",
      "incremental runs",          "checks",
      "transfers under on_commit", "looks at on_commit targets",
      "waits for the worker",      "backfills"};
  return kNeeded;
}

}  // namespace incremental_load::soak
