#include "fuzz/statistics.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <vector>

namespace incremental_load::fuzz {
namespace {

// Over fewer queries than this, shares are a matter of luck.
constexpr int kQueriesForShares = 400;
constexpr int kRowsOfLargeTarget = 10;

}  // namespace

int Tally::add(const std::string& kind, uint64_t seed) {
  ++total_;
  return ++entries_.try_emplace(kind, Entry{0, seed}).first->second.count;
}

void Tally::print(const char* heading) const {
  if (total_ == 0) return;
  std::vector<std::pair<std::string, Entry>> sorted(entries_.begin(), entries_.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& e) { return e.second.count; });
  std::cout << heading << '\n';
  for (const auto& [kind, entry] : sorted) {
    std::cout << std::setw(8) << entry.count << "  " << kind << " (seed " << entry.seed << ")\n";
  }
}

void Statistics::add(const Trial& trial, const Outcome& outcome) {
  const bool is_skipped = outcome.verdict == Outcome::Verdict::kSkipped;
  played_.add(!is_skipped);
  if (is_skipped) skips_.add(outcome.summary, trial.seed);
  if (!outcome.form.empty()) {
    sharded_.add(outcome.form == "sharded");
    gathered_.add(outcome.form == "gathered");
  }
  for (const bool has_index : outcome.stages_have_index) indexed_.add(has_index);
  if (trial.may_fall_back) return;
  for (const RunReport& run : outcome.runs) {
    if (run.strategy == "idle") continue;
    const bool is_incremental = run.strategy == "incremental";
    incremental_.add(is_incremental);
    writing_.add(run.has_written);
    if (!is_incremental) full_runs_.add(run.reason, trial.seed);
    if (is_incremental && run.target_rows >= kRowsOfLargeTarget) {
      sparing_.add(run.staged_rows < run.target_rows);
    }
  }
}

bool Statistics::print_verdict(double seconds) const {
  full_runs_.print("Full runs:");
  skips_.print("Skipped queries:");
  faults_.print("Faults:");
  std::cout << std::fixed << std::setprecision(1) << queries() << " queries in " << seconds
            << " s: " << faults_.total() << " failed, " << skips_.total() << " were skipped.\n";
  bool has_passed = faults_.total() == 0 && played_.hits > 0;
  for (const Share* share :
       {&played_, &incremental_, &writing_, &sparing_, &indexed_, &sharded_, &gathered_}) {
    if (share->total == 0) continue;
    const double percent = 100.0 * share->hits / share->total;
    const bool is_too_few = queries() >= kQueriesForShares && percent < share->least_percent;
    std::cout << std::setw(7) << percent << "% of " << share->total << ' ' << share->description;
    if (is_too_few) std::cout << ": FAILED, " << share->least_percent << "% must";
    std::cout << '\n';
    has_passed = has_passed && !is_too_few;
  }
  return has_passed;
}

}  // namespace incremental_load::fuzz
