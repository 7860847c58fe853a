// The soak test on Citus: sharded and gathered loads under writers, moves, splits and killed nodes.
#include <atomic>
#include <deque>
#include <iostream>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <thread>

#include "citus_soak/workload.hpp"
#include "support/options.hpp"
#include "support/server.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace incremental_load::citus_soak {
namespace {

using support::Connection;
using support::Random;
using support::SqlError;

void sleep_up_to(Random& random, int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(random.below(milliseconds)));
}

// A split can overtake a statement, and a move can end in a deadlock with one.
bool is_due_to_shards_moving(const SqlError& error) {
  const std::string message = error.what();
  return error.sqlstate() == "40001" || error.sqlstate() == "40P01" ||
         message.find("shard for the given value does not exist") != std::string::npos ||
         message.find("could not find valid entry for shard") != std::string::npos;
}

class Turmoil {
 public:
  Turmoil(const support::Cluster& cluster, std::deque<support::Server>& nodes, uint64_t seed)
      : cluster_(cluster), nodes_(nodes), random_(seed) {}

  void play(double seconds, int kills) {
    std::vector<std::jthread> clients;
    for (int writer = 0; writer < kWriters; ++writer) {
      clients.push_back(start(kOwner, 20, [this, writer](Connection& connection, Random& random) {
        while (wants_rest_) sleep_up_to(random, 10);
        const std::shared_lock writing(rest_);
        connection.execute(random_write(random, writer));
        return "write transactions";
      }));
    }
    clients.push_back(start(kOwner, 60, [](Connection& connection, Random& random) {
      if (random.percent(95)) return run(connection, random.pick(targets())) + " runs";
      connection.execute("CALL incremental_load.run_all()");
      return std::string("calls of run_all");
    }));
    clients.push_back(start(kOwner, 1500, std::bind_front(&Turmoil::check, this)));
    clients.push_back(start("", 8000, rearrange_shards));
    for (int period = 0; period <= kills && !failure(); ++period) {
      for (const support::Stopwatch time; time.seconds() < seconds / (kills + 1) && !failure();)
        sleep_up_to(random_, 50);
      if (period < kills) kill(period % nodes_.size());
    }
    for (std::jthread& client : clients) client.request_stop();
  }

  const std::map<std::string, int>& counts() const { return counts_; }

  std::optional<std::string> failure() {
    const std::scoped_lock lock(mutex_);
    return failure_;
  }

  // A writer's commit that a kill has cut short shows only once Citus has recovered it.
  void await_recovery() const {
    Random random(0);
    for (size_t node = 0; node < nodes_.size(); ++node) {
      Connection connection = cluster_.connect("", node);
      const std::string query = "SELECT FROM pg_prepared_xacts WHERE prepared <= " +
                                support::quote_literal(connection.execute("SELECT now()").text());
      while (connection.execute(query).rows() > 0) sleep_up_to(random, 50);
    }
  }

 private:
  using Task = std::function<std::string(Connection&, Random&)>;

  std::jthread start(const std::string& role, int longest_pause, const Task& task) {
    return std::jthread([=, this, seed = random_.below(1U << 30U)](const std::stop_token& stop) {
      for (Random random(seed); !stop.stop_requested(); sleep_up_to(random, 100))
        serve_one_connection(role, longest_pause, task, random, stop);
    });
  }

  // After a kill it connects anew, since Citus keeps connections to the workers.
  void serve_one_connection(const std::string& role, int longest_pause, const Task& task,
                            Random& random, const std::stop_token& stop) {
    const int era = era_;
    const auto is_undisturbed = [&] { return era % 2 == 0 && era == era_; };
    try {
      Connection connection = cluster_.connect(role);
      connection.execute("SET statement_timeout = '120s'");
      while (!stop.stop_requested() && is_undisturbed()) {
        count(task(connection, random));
        for (const std::string& warning : connection.take_warnings()) {
          if (!role.empty() && is_undisturbed()) fail(warning);
        }
        sleep_up_to(random, longest_pause);
      }
    } catch (const SqlError& error) {
      if (!is_undisturbed()) return count("statements that a kill has ended");
      // What a kill has left of one move can stand in the way of the next.
      if (role.empty() && !error.is_cancel()) return count("moves that Citus gave up");
      if (is_due_to_shards_moving(error)) return count("statements that a move has ended");
      fail(error.what() + ("\nin: " + error.statement()));
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }

  // Checking only at the end would miss the faults that a later full run repairs. Shards share no
  // snapshot, so the writers rest meanwhile.
  std::string check(Connection& connection, Random& /*random*/) {
    const int era = era_;
    wants_rest_ = true;
    const std::scoped_lock resting(rest_);
    wants_rest_ = false;
    await_recovery();
    for (const std::string& target : targets()) {
      run(connection, target);
      const std::string difference = difference_of(connection, target);
      if (era != era_) return "checks that a kill has overtaken";
      if (!difference.empty()) throw std::logic_error(target + " differs:\n" + difference);
    }
    return "checks of all targets";
  }

  void kill(size_t node) {
    ++era_;
    nodes_[node].kill_and_restart();
    ++era_;
    count(node == 0 ? "kills of the coordinator" : "kills of a worker");
  }

  void count(const std::string& what) {
    const std::scoped_lock lock(mutex_);
    ++counts_[what];
  }

  void fail(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = message;
  }

  const support::Cluster& cluster_;
  std::deque<support::Server>& nodes_;
  Random random_;
  std::atomic<int> era_ = 0;  // odd from just before a kill until the node has recovered
  std::atomic<bool> wants_rest_ = false;
  std::shared_mutex rest_;
  std::mutex mutex_;
  std::map<std::string, int> counts_;
  std::optional<std::string> failure_;
};

bool soak(const support::Options& options) {
  std::deque<support::Server> nodes;
  for (const std::string& host : support::split(options.text("cluster"))) {
    std::vector<std::string> command = options.rest();
    command.push_back(host + "/data");
    nodes.emplace_back(command, options.text("logs") + std::to_string(nodes.size()) + ".log", host);
  }
  support::Cluster cluster(options.text("cluster"), "soak");
  cluster.add_all_workers();
  create_workload(cluster);

  Turmoil turmoil(cluster, nodes, options.integer("seed"));
  turmoil.play(options.number("seconds"), static_cast<int>(options.integer("kills")));
  for (const auto& [what, count] : turmoil.counts()) std::cout << count << ' ' << what << '\n';
  if (const auto failure = turmoil.failure()) throw std::runtime_error(*failure);
  for (const std::string needed :
       {"write transactions", "incremental runs", "checks of all targets"}) {
    if (!turmoil.counts().contains(needed)) throw std::runtime_error("there were no " + needed);
  }

  turmoil.await_recovery();
  Connection connection = cluster.connect(kOwner);
  std::string trouble;
  for (const std::string& target : targets()) {
    run(connection, target);
    trouble += difference_of(connection, target);
  }
  for (const support::Server& node : nodes) trouble += node.crash_in_log();
  std::cout << (trouble.empty() ? "Every target equals its query." : trouble) << '\n';
  return trouble.empty();
}

}  // namespace
}  // namespace incremental_load::citus_soak

int main(int argc, char** argv) {
  return incremental_load::support::run_main(
      argc, argv,
      {{"seconds", "30", "how long the clients work, not counting recovery"},
       {"kills", "3", "how often to kill a node; they take turns"},
       {"seed", "1", "for the clients' choices; their timing varies regardless"},
       {"cluster", "", "the nodes' folders, each with a socket and data/, the coordinator first"},
       {"logs", "node-", "how the names of the nodes' logs begin"}},
      incremental_load::citus_soak::soak);
}
