// Plays a trial on the server, and holds each run against the plain query.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/trial.hpp"
#include "support/cluster.hpp"
#include "support/connection.hpp"

namespace incremental_load::fuzz {

struct RunReport {
  std::string strategy;
  std::string reason;
  bool has_written = false;
  int64_t staged_rows = 0;
  int64_t target_rows = 0;
};

struct Outcome {
  enum class Verdict { kPassed, kNotWorthPlaying, kSkipped, kFailed };

  Verdict verdict = Verdict::kPassed;
  std::string summary;  // the same for faults of one kind
  std::string details;
  size_t steps_played = 0;
  std::vector<RunReport> runs;          // but for the full ones that the trial itself brought about
  std::string form;                     // on Citus: sharded, gathered or neither
  std::vector<bool> stages_have_index;  // of those with several rows
};

class Checker {
 public:
  // Works as an ordinary role in a database of its own. Without the extension, it checks only that
  // queries give the same rows under other plans and with their tables in another order.
  // With `hosts`, it plays on that cluster.
  Checker(bool uses_extension, bool inspects, std::string hosts);

  Outcome play(const Trial& trial);
  void drop_database();

 private:
  void start_afresh();
  void connect();
  void clean_up();

  bool uses_extension_;
  bool inspects_;
  std::string hosts_;
  std::string database_;
  std::optional<support::Cluster> cluster_;
  int trials_in_database_ = 0;
  std::optional<support::Connection> main_;
  std::optional<support::Connection> late_;
};

}  // namespace incremental_load::fuzz
