#include "soak/turmoil.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <iostream>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "soak/clients.hpp"
#include "soak/workload.hpp"
#include "support/stopwatch.hpp"

namespace incremental_load::soak {
namespace {

using support::Connection;
using support::Random;
using support::SqlError;

void pause_up_to(Random& random, int milliseconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(
      lock, stop, std::chrono::milliseconds(random.below(milliseconds)), [] { return false; });
}

class Turmoil {
 public:
  Turmoil(support::Server& server, uint64_t seed) : server_(server), random_(seed) {}

  void play(double seconds, int kills) {
    std::vector<std::jthread> threads;
    for (const Client& client : all_clients(seconds)) {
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
      Connection connection(kDatabase, client.role);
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
        require_expected_warnings(connection, client.role);
        pause_up_to(random, client.longest_pause, stop);
      }
    } catch (const SqlError& error) {
      const bool was_killed = error.is_connection_loss() && (era % 2 == 1 || era != era_);
      if (!was_killed) fail(client.name + ": " + error.what() + "\nin: " + error.statement());
    } catch (const std::exception& error) {
      fail(client.name + ": " + error.what());
    }
    sleep_up_to(random, 100);
  }

  void kill_something(bool is_whole_server) {
    const std::string chosen = random_.percent(50)
                                   ? "backend_type = 'incremental_load worker'"
                                   : "backend_type = 'client backend' AND application_name IN "
                                     "('runner', 'writer', 'filler')";
    const std::vector<std::string> backends =
        Connection().execute("SELECT pid FROM pg_stat_activity WHERE " + chosen).column();
    ++era_;
    if (is_whole_server || backends.empty()) {
      server_.kill_and_restart();
      count("kills of the server");
    } else {
      server_.kill_backend(std::stoi(random_.pick(backends)));
      count(chosen.ends_with("worker'") ? "kills of the worker" : "kills of a backend");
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

  support::Server& server_;
  Random random_;
  std::atomic<int> era_ = 0;  // odd from just before a kill until the server has recovered
  std::mutex mutex_;
  std::map<std::string, int> counts_;
  std::optional<std::string> failure_;
};

}  // namespace

void withstand_turmoil(support::Server& server, uint64_t seed, double seconds, int kills) {
  Turmoil turmoil(server, seed);
  turmoil.play(seconds, kills);
  for (const auto& [what, count] : turmoil.counts()) std::cout << count << ' ' << what << '\n';
  for (const std::string& needed : needed_counts()) {
    if (!turmoil.counts().contains(needed)) throw std::runtime_error("there were no " + needed);
  }
}

}  // namespace incremental_load::soak
