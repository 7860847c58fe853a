// The soak test: loads under concurrent writes, runs, DDL, cancels and crashes, with a full log and
// old snapshots.
#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "soak/flatness.hpp"
#include "soak/freshness.hpp"
#include "soak/turmoil.hpp"
#include "soak/workload.hpp"
#include "support/options.hpp"
#include "support/server.hpp"

namespace incremental_load::soak {
namespace {

void require_log_was_at_limit() {
  support::Connection connection(kDatabase, kOwner);
  run(connection, kForgottenTarget);
  require_fresh(connection, kForgottenTarget);
  if (std::ranges::none_of(connection.take_warnings(), tells_of_log_limit)) {
    throw std::runtime_error("a load that never ran lost no changes: the log never met its limit");
  }
}

bool soak(const support::Options& options) {
  support::Server server(options.rest(), options.text("server-log"));
  create_workload();
  const uint64_t seed = options.integer("seed");
  if (options.integer("flat-runs") > 0) {
    require_flat_use(seed, options.integer("flat-runs"));
  } else {
    create_fresh_loads();
    withstand_turmoil(server, seed, options.number("seconds"), options.integer("kills"));
    require_log_was_at_limit();
  }

  support::Connection connection(kDatabase, kOwner);
  for (const std::string& target : targets()) {
    run(connection, target);
    require_fresh(connection, target);
  }
  require_expected_warnings(connection, kOwner);
  const std::string trouble = server.crash_in_log() + server.deadlock_in_log();
  std::cout << (trouble.empty() ? "Every target equals its query." : trouble) << '\n';
  return trouble.empty();
}

}  // namespace
}  // namespace incremental_load::soak

int main(int argc, char** argv) {
  return incremental_load::support::run_main(
      argc, argv,
      {{"seconds", "20", "how long the clients work, not counting recovery"},
       {"kills", "4", "how often to kill a backend or the server"},
       {"flat-runs", "0", "instead, make this many runs in one connection and watch its growth"},
       {"seed", "1", "for the clients' choices; their timing varies regardless"},
       {"server-log", "soak-server.log", "where the server's output goes"}},
      incremental_load::soak::soak);
}
