#include "soak/turmoil.hpp"

#include <atomic>
#include <chrono>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "soak/workload.hpp"
#include "support/stopwatch.hpp"

namespace incremental_load::soak {
namespace {

using support::Connection;
using support::Random;
using support::SqlError;

void sleep_up_to(Random& random, int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(random.below(milliseconds)));
}

// A client does its task over and over, and the task says what to count it as.
struct Client {
  std::string name;
  int longest_pause;  // milliseconds
  std::function<std::string(Connection&, Random&)> task;
};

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

std::string run_something(Connection& connection, Random& random) {
  if (random.percent(90)) return run(connection, random.pick(targets())) + " runs";
  connection.execute("CALL incremental_load.run_all()");
  return "calls of run_all";
}

// Checking only at the end would miss the faults that a later full run repairs.
std::string check_a_target(Connection& connection, Random& random) {
  const std::string target = random.pick(targets());
  connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; " + lock_sources());
  try {
    run(connection, target);
  } catch (const SqlError& error) {
    if (error.sqlstate() != "40001") throw;
    connection.execute("ROLLBACK");
    return "checks overtaken by another run";
  }
  require_fresh(connection, target);
  connection.execute(random.percent(70) ? "COMMIT" : "ROLLBACK");
  return "checks";
}

std::string change_schema(Connection& connection, Random& random) {
  connection.execute(random_ddl(random));
  return "schema changes";
}

std::string cancel_a_run(Connection& connection, Random& /*random*/) {
  connection.execute(
      "SELECT pg_cancel_backend(pid) FROM (SELECT pid FROM pg_stat_activity "
      "WHERE application_name = 'runner' AND state = 'active' ORDER BY random() LIMIT 1) victim");
  return "attempts to cancel";
}

std::vector<Client> all_clients() {
  std::vector<Client> clients = {{"runner", 10, run_something},
                                 {"runner", 30, run_something},
                                 {"checker", 30, check_a_target},
                                 {"ddl", 1000, change_schema},
                                 {"canceller", 300, cancel_a_run}};
  for (int writer = 0; writer < kWriters; ++writer) {
    clients.push_back({"writer", 20, [writer](Connection& connection, Random& random) {
                         return write(connection, random, writer);
                       }});
  }
  return clients;
}

class Turmoil {
 public:
  Turmoil(Server& server, uint64_t seed) : server_(server), random_(seed) {}

  void play(double seconds, int kills) {
    std::vector<std::jthread> threads;
    for (const Client& client : all_clients()) {
      threads.emplace_back(
          [this, client, seed = random_.below(1U << 30U)](const std::stop_token& stop) {
            Random random(seed);
            while (!stop.stop_requested()) serve_one_connection(client, random, stop);
          });
    }
    for (int period = 0; period <= kills; ++period) {
      const support::Stopwatch stopwatch;
      while (stopwatch.seconds() < seconds / (kills + 1)) {
        sleep_up_to(random_, 50);
        require_no_failure();
      }
      if (period < kills) kill_something(period % 2 == 1);
    }
    for (std::jthread& thread : threads) thread.request_stop();
    threads.clear();
    require_no_failure();
  }

  const std::map<std::string, int>& counts() const { return counts_; }

 private:
  void serve_one_connection(const Client& client, Random& random, const std::stop_token& stop) {
    const int era = era_;
    try {
      Connection connection(kDatabase);
      connection.execute("SET lock_timeout = '60s'; SET application_name = " + client.name);
      connection.execute("SET incremental_load.enable_full_fallback = " +
                         random.word({"off", "off", "on"}));
      while (!stop.stop_requested()) {
        try {
          count(client.task(connection, random));
        } catch (const SqlError& error) {
          if (!error.is_cancel() || client.name != "runner") throw;
          count("cancelled runs");
        }
        sleep_up_to(random, client.longest_pause);
      }
    } catch (const SqlError& error) {
      const bool was_killed = error.is_connection_loss() && (era % 2 == 1 || era != era_);
      if (!was_killed) fail(client.name + ": " + error.what() + "\nin: " + error.statement());
    } catch (const std::exception& error) {
      fail(error.what());
    }
    sleep_up_to(random, 100);
  }

  void kill_something(bool is_whole_server) {
    const std::vector<std::string> backends =
        Connection()
            .execute(
                "SELECT pid FROM pg_stat_activity WHERE application_name IN ('runner', 'writer')")
            .column();
    ++era_;
    if (is_whole_server || backends.empty()) {
      server_.kill_and_restart();
      count("kills of the server");
    } else {
      server_.kill_backend(std::stoi(random_.pick(backends)));
      count("kills of a backend");
    }
    ++era_;
  }

  void count(const std::string& what) {
    const std::scoped_lock lock(mutex_);
    ++counts_[what];
  }

  void fail(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = message;
  }

  void require_no_failure() {
    const std::scoped_lock lock(mutex_);
    if (failure_) throw std::runtime_error(*failure_);
  }

  Server& server_;
  Random random_;
  std::atomic<int> era_ = 0;  // odd from just before a kill until the server has recovered
  std::mutex mutex_;
  std::map<std::string, int> counts_;
  std::optional<std::string> failure_;
};

}  // namespace

void withstand_turmoil(Server& server, uint64_t seed, double seconds, int kills) {
  Turmoil turmoil(server, seed);
  turmoil.play(seconds, kills);
  for (const auto& [what, count] : turmoil.counts()) std::cout << count << ' ' << what << '\n';
  for (const char* needed : {"write transactions", "incremental runs", "checks"}) {
    if (!turmoil.counts().contains(needed))
      throw std::runtime_error(std::string("there were no ") + needed);
  }
}

}  // namespace incremental_load::soak
