// What all the trials came to, and whether that is enough to pass.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "fuzz/checker.hpp"
#include "fuzz/trial.hpp"

namespace incremental_load::fuzz {

// Outcomes counted by kind, each with the first seed that had it.
class Tally {
 public:
  // Returns how many of this kind there are now.
  int add(const std::string& kind, uint64_t seed);
  int total() const { return total_; }
  void print(const char* heading) const;

 private:
  struct Entry {
    int count;
    uint64_t seed;
  };

  std::map<std::string, Entry> entries_;
  int total_ = 0;
};

// How many of some things have a property, and how many must.
struct Share {
  const char* description;
  int least_percent;
  int hits = 0;
  int total = 0;

  void add(bool is_hit) {
    hits += is_hit ? 1 : 0;
    ++total;
  }
};

class Statistics {
 public:
  void add(const Trial& trial, const Outcome& outcome);

  // Returns how many faults of this kind there are now.
  int add_fault(const Trial& trial, const Outcome& outcome) {
    return faults_.add(outcome.summary, trial.seed);
  }

  int queries() const { return played_.total; }

  // Returns whether there was no fault, and every share is large enough.
  bool print_verdict(double seconds) const;

 private:
  Tally full_runs_;
  Tally skips_;
  Tally faults_;
  Share played_{"queries were played to their end or to a fault", 80};
  Share incremental_{"runs that had work and were not made full by the trial were incremental", 90};
  Share writing_{"of those runs changed their target", 40};
  Share sparing_{"incremental runs of targets with ten rows or more recomputed only some", 60};
  Share indexed_{"stages with several rows had an index", 80};
  Share sharded_{"loads were sharded", 3};
  Share gathered_{"loads were gathered", 50};
};

}  // namespace incremental_load::fuzz
