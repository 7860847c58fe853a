// The checks of one trial. Each throws Stop or SqlError when it finds something.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "fuzz/bag.hpp"
#include "fuzz/checker.hpp"
#include "fuzz/trial.hpp"
#include "support/connection.hpp"

namespace incremental_load::fuzz {

// Ends a trial early.
class Stop : public std::runtime_error {
 public:
  Stop(Outcome::Verdict verdict, const std::string& summary, std::string details = "")
      : std::runtime_error(summary), verdict(verdict), details(std::move(details)) {}

  Outcome::Verdict verdict;
  std::string details;
};

// A message's first line, without the names and numbers that differ from trial to trial.
std::string gist(const std::string& message);

// Throws if a warning has come since the last look.
void require_no_warning(support::Connection& connection);

class Player {
 public:
  Player(const Trial& trial, support::Connection& connection, Outcome& outcome);

  void execute(const Step& step);
  void create_load(const Step& step);
  void run(const Step& step);
  void run_idle(const Step& step);
  void inspect(const Step& step);

  // Whether Citus gives this error without any load: for the plain query, or in copying rows.
  bool citus_fails_alike(const support::SqlError& error);

  // In place of create_load, where the generator itself is tested.
  void check_determinism();

 private:
  void learn_spellings();
  Bag plain_rows();
  support::Result query_twins();
  void require_one_answer(const Bag& expected);
  support::Result call(const Step& step);
  support::Result load(const Step& step);
  void require_target(const Bag& expected, const std::string& summary);
  void require_spellings_in_use();
  bool may_read_clock() const;

  const Trial& trial_;
  std::string query_;
  support::Connection& connection_;
  Outcome& outcome_;
  Respelling respelling_;
  std::optional<int64_t> previewed_;
  bool has_truncated_ = false;
  bool has_replaced_ = false;
};

}  // namespace incremental_load::fuzz
