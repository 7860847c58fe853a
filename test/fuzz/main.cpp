// The differential fuzzer: generated loads, changes and runs, each held against the plain query.
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "fuzz/checker.hpp"
#include "fuzz/shrinker.hpp"
#include "fuzz/statistics.hpp"
#include "fuzz/trial.hpp"
#include "support/options.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

using Verdict = Outcome::Verdict;

constexpr int kDefaultQueries = 400;

void report(Checker& checker, Failure failure, const support::Options& options) {
  failure =
      shrink(checker, failure, std::chrono::duration<double>(options.number("shrink-seconds")));
  const std::string seed = std::to_string(failure.trial.seed);
  const std::string heading =
      "Seed " + seed + ": " + failure.outcome.summary + "\n" + failure.outcome.details;
  const std::string script = "-- " + support::replace_all(heading, "\n", "\n-- ") + "\n" +
                             script_of(failure.trial, failure.outcome.steps_played);
  const std::filesystem::path folder = options.text("output");
  std::filesystem::create_directories(folder);
  std::ofstream(folder / (seed + ".sql")) << script;
  std::cout << script << "-- Saved as " << (folder / (seed + ".sql")).string() << "\n\n";
}

bool fuzz(const support::Options& options) {
  const uint64_t first_seed = options.integer("seed");
  const std::string& cluster = options.text("cluster");
  if (options.flag("print")) {
    const Trial trial = generate_trial(first_seed, !cluster.empty());
    std::cout << script_of(trial, trial.steps.size() - 1);
    return true;
  }
  const double seconds = options.number("seconds");
  const int64_t queries = options.integer("queries") == 0 && seconds == 0
                              ? kDefaultQueries
                              : options.integer("queries");

  Checker checker(!options.flag("plain"), !options.flag("no-inspection"), cluster);
  Statistics statistics;
  const support::Stopwatch stopwatch;
  uint64_t seed = first_seed;
  while ((queries == 0 || statistics.queries() < queries) &&
         (seconds == 0 || stopwatch.seconds() < seconds)) {
    const Trial trial = generate_trial(seed++, !cluster.empty());
    const Outcome outcome = checker.play(trial);
    if (outcome.verdict == Verdict::kNotWorthPlaying) continue;
    statistics.add(trial, outcome);
    if (outcome.verdict != Verdict::kFailed) continue;
    if (statistics.add_fault(trial, outcome) <= options.integer("scripts")) {
      report(checker, {trial, outcome}, options);
    } else {
      std::cout << "-- Seed " << trial.seed << ": " << outcome.summary << '\n';
    }
    if (!options.flag("keep-going")) break;
  }
  checker.drop_database();
  const bool has_passed = statistics.print_verdict(stopwatch.seconds());
  std::cout << "The next seed is " << seed << ".\n";
  return has_passed;
}

}  // namespace
}  // namespace incremental_load::fuzz

int main(int argc, char** argv) {
  using incremental_load::support::kFlag;
  return incremental_load::support::run_main(
      argc, argv,
      {{"seed", "1", "the first query's seed; each further query takes the next"},
       {"queries", "0", "stop after this many queries; 0 means 400, or no limit with --seconds"},
       {"seconds", "0", "stop after this long; 0 sets no limit"},
       {"keep-going", kFlag, "go on after a fault"},
       {"scripts", "3", "how many faults of each kind to shrink to a script"},
       {"shrink-seconds", "20", "the most time to spend on shrinking one fault"},
       {"output", "build/fuzz", "the folder for the scripts"},
       {"no-inspection", kFlag, "do not call verify, preview, drivers and explain"},
       {"plain", kFlag, "test the generator alone: are its queries valid and deterministic?"},
       {"cluster", "", "the hosts of a Citus cluster to play on, the coordinator first"},
       {"print", kFlag, "print the seed's script instead of running it"}},
      incremental_load::fuzz::fuzz);
}
