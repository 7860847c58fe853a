// One seed's test: tables, a load on a query, and a history of changes and runs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/data/settings.hpp"
#include "fuzz/query/query.hpp"

namespace incremental_load::fuzz {

struct Step {
  enum class Kind {
    kStatement,
    kTruncation,     // which makes the next run full, unless it is rolled back
    kReplacement,    // of a function, which does the same
    kLateStatement,  // on a second connection
    kCreateLoad,     // `sql` is a call that takes the query as $1
    kRun,            // `sql` is a call whose result is checked
    kIdleRun,        // the same, with nothing to do
    kInspection,     // `sql` calls verify, preview or the like, just before a run
  };

  Kind kind;
  std::string sql;  // marked; a step that has shrunk to nothing is left out
  Detour detour;
};

struct Trial {
  uint64_t seed = 0;
  Query query;
  std::vector<Step> steps;
  std::string spellings;   // selects each value of Type::kSpelled, and its first spelling
  bool has_twins = false;  // see data/twins.hpp
  bool may_fall_back = false;
  bool may_start_empty = false;  // a query that starts without rows seldom gains any
};

Trial generate_trial(uint64_t seed, bool has_twins);

// The step as a statement that the server can run, without its detour.
std::string statement_of(const Trial& trial, const Step& step);

}  // namespace incremental_load::fuzz
