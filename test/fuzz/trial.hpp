// One seed's test: tables, a load on a query, and a history of changes and runs.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace incremental_load::fuzz {

struct Step {
  enum class Kind {
    kStatement,
    kLateStatement,  // on a second connection
    kCreateLoad,     // `sql` is a call that takes the query as $1
    kRun,            // `sql` is a call whose result is checked
    kIdleRun,        // the same, with nothing to do
    kInspection,     // `sql` calls verify, preview or the like, just before a run
  };

  Kind kind;
  std::string sql;  // marked; a step that has shrunk to nothing is left out
};

struct Trial {
  uint64_t seed = 0;
  std::string query;  // marked
  std::vector<Step> steps;
  std::vector<std::string> tables;
  std::set<std::string> loose_columns;
  bool may_fall_back = false;
  bool may_start_empty = false;  // a query that starts without rows seldom gains any
};

// Every trial works in this schema, which its first step makes and its last step drops.
inline constexpr const char* kSchema = "fuzz";

Trial generate_trial(uint64_t seed);

// The step as a statement that the server can run.
std::string statement_of(const Trial& trial, const Step& step);

}  // namespace incremental_load::fuzz
