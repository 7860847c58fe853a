// The differential fuzzer: generated loads, changes and runs, each held against the plain query.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>

#include "fuzz/checker.hpp"
#include "fuzz/shrinker.hpp"
#include "fuzz/trial.hpp"
#include "support/options.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

using Verdict = Outcome::Verdict;

// Outcomes counted by kind, each with the first seed that had it.
class Tally {
 public:
  int add(const std::string& kind, uint64_t seed) {
    ++total_;
    return ++entries_.try_emplace(kind, Entry{0, seed}).first->second.count;
  }

  int total() const { return total_; }

  void print(const char* heading) const {
    if (total_ == 0) return;
    std::vector<std::pair<std::string, Entry>> sorted(entries_.begin(), entries_.end());
    std::ranges::stable_sort(sorted, std::greater(), [](const auto& e) { return e.second.count; });
    std::cout << heading << '\n';
    for (const auto& [kind, entry] : sorted) {
      std::cout << std::setw(8) << entry.count << "  " << kind << " (seed " << entry.seed << ")\n";
    }
  }

 private:
  struct Entry {
    int count;
    uint64_t seed;
  };

  std::map<std::string, Entry> entries_;
  int total_ = 0;
};

struct Statistics {
  int queries = 0;
  int incremental_runs = 0;
  int idle_runs = 0;
  int writing_runs = 0;
  Tally full_runs;
  Tally skips;
  Tally faults;

  void add_runs(const Trial& trial, const Outcome& outcome) {
    if (trial.may_fall_back) return;
    for (const RunReport& run : outcome.runs) {
      if (run.strategy == "full") full_runs.add(run.reason, trial.seed);
      incremental_runs += run.strategy == "incremental" ? 1 : 0;
      idle_runs += run.strategy == "idle" ? 1 : 0;
      writing_runs += run.has_written ? 1 : 0;
    }
  }

  void print(double seconds) const {
    const int working_runs = incremental_runs + full_runs.total();
    full_runs.print("Full runs:");
    skips.print("Skipped queries:");
    faults.print("Faults:");
    std::cout << std::fixed << std::setprecision(1) << queries << " queries in " << seconds
              << " s: " << faults.total() << " failed, " << skips.total() << " were skipped.\n";
    if (working_runs == 0) return;
    std::cout << "With the fallback off, " << idle_runs << " runs were idle. Of the other "
              << working_runs << ", " << 100.0 * incremental_runs / working_runs
              << "% were incremental and " << 100.0 * writing_runs / working_runs
              << "% changed their target.\n";
  }
};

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
  if (options.flag("print")) {
    const Trial trial = generate_trial(first_seed);
    std::cout << script_of(trial, trial.steps.size() - 1);
    return true;
  }
  const int64_t queries = options.integer("queries");
  const double seconds = options.number("seconds") > 0 ? options.number("seconds")
                         : queries > 0                 ? 1e9
                                                       : 50;

  Checker checker(!options.flag("plain"), !options.flag("no-inspection"));
  Statistics statistics;
  const support::Stopwatch stopwatch;
  uint64_t seed = first_seed;
  while ((queries == 0 || statistics.queries < queries) && stopwatch.seconds() < seconds) {
    const Trial trial = generate_trial(seed++);
    const Outcome outcome = checker.play(trial);
    if (outcome.verdict == Verdict::kNotWorthPlaying) continue;
    ++statistics.queries;
    statistics.add_runs(trial, outcome);
    if (outcome.verdict == Verdict::kSkipped) statistics.skips.add(outcome.summary, trial.seed);
    if (outcome.verdict != Verdict::kFailed) continue;
    if (statistics.faults.add(outcome.summary, trial.seed) <= options.integer("scripts")) {
      report(checker, {trial, outcome}, options);
    } else {
      std::cout << "-- Seed " << trial.seed << ": " << outcome.summary << '\n';
    }
    if (!options.flag("keep-going")) break;
  }
  checker.drop_database();
  statistics.print(stopwatch.seconds());
  std::cout << "The next seed is " << seed << ".\n";

  // A fuzzer that skips most of its queries proves nothing.
  return statistics.faults.total() == 0 && statistics.skips.total() * 2 <= statistics.queries;
}

}  // namespace
}  // namespace incremental_load::fuzz

int main(int argc, char** argv) {
  using incremental_load::support::kFlag;
  return incremental_load::support::run_main(
      argc, argv,
      {{"seed", "1", "the first query's seed; each further query takes the next"},
       {"queries", "0", "stop after this many queries; 0 sets no limit"},
       {"seconds", "0", "stop after this long; 0 means 50, or no limit with --queries"},
       {"keep-going", kFlag, "go on after a fault"},
       {"scripts", "3", "how many faults of each kind to shrink to a script"},
       {"shrink-seconds", "20", "the most time to spend on shrinking one fault"},
       {"output", "build/fuzz", "the folder for the scripts"},
       {"no-inspection", kFlag, "do not call verify, preview, drivers and explain"},
       {"plain", kFlag, "test the generator alone: are its queries valid and deterministic?"},
       {"print", kFlag, "print the seed's script instead of running it"}},
      incremental_load::fuzz::fuzz);
}
