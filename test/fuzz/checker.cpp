#include "fuzz/checker.hpp"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <regex>

#include "fuzz/marks.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

using Kind = Step::Kind;
using Verdict = Outcome::Verdict;
using Bag = std::vector<std::string>;  // sorted
using support::Connection;
using support::fill;
using support::join;
using support::Result;
using support::SqlError;

constexpr int kMostRows = 1500;
constexpr int kTrialsPerDatabase = 500;
constexpr const char* kQueryTimeout = "SET statement_timeout = '300ms'; ";
constexpr const char* kLoadTimeout = "SET statement_timeout = '20s'; ";

// Ends a trial early.
class Stop : public std::runtime_error {
 public:
  Stop(Verdict verdict, const std::string& summary, std::string details = "")
      : std::runtime_error(summary), verdict(verdict), details(std::move(details)) {}

  Verdict verdict;
  std::string details;
};

// A message's first line, without the names and numbers that differ from trial to trial.
std::string gist(const std::string& message) {
  static const std::regex kParticulars(R"("[^"]*"|\b[a-z_.]+[0-9]+\w*|\b[0-9]{1,4}\b)");
  return std::regex_replace(message.substr(0, message.find('\n')), kParticulars, "_");
}

std::string without_trailing_zeros(std::string number) {
  if (number.find('.') == std::string::npos) return number;
  number.erase(number.find_last_not_of('0') + 1);
  if (number.back() == '.') number.pop_back();
  return number;
}

Bag bag_of(const Result& result, const std::set<std::string>& loose_columns = {}) {
  Bag rows(result.rows());
  for (int column = 0; column < result.columns(); ++column) {
    const bool is_loose = loose_columns.contains(result.column_name(column));
    for (int row = 0; row < result.rows(); ++row) {
      const std::string text = result.text(row, column);
      rows[row] += column == 0 ? "" : " | ";
      rows[row] += result.is_null(row, column) ? "<null>"
                   : is_loose                  ? without_trailing_zeros(text)
                                               : text;
    }
  }
  std::ranges::sort(rows);
  return rows;
}

Bag minus(const Bag& left, const Bag& right) {
  Bag rest;
  std::ranges::set_difference(left, right, std::back_inserter(rest));
  return rest;
}

std::string describe_difference(const Bag& expected, const Bag& actual) {
  std::vector<std::string> lines;
  const auto list = [&](const char* label, const Bag& rows) {
    for (size_t i = 0; i < std::min<size_t>(rows.size(), 8); ++i) lines.push_back(label + rows[i]);
  };
  list("missing: ", minus(expected, actual));
  list("extra:   ", minus(actual, expected));
  return join(lines, "\n");
}

// The checks of one trial. Each throws Stop or SqlError when it finds something.
class Player {
 public:
  Player(const Trial& trial, Connection& connection, Outcome& outcome)
      : trial_(trial), query_(unmarked(trial.query)), connection_(connection), outcome_(outcome) {}

  void create_load(const std::string& call) {
    const Bag expected = plain_rows();
    if (expected.empty() && !trial_.may_start_empty) throw Stop(Verdict::kNotWorthPlaying, "");
    load(call);
    require_target(expected, "wrong rows after create_load");
  }

  void run(const std::string& call) {
    const Bag expected = plain_rows();
    const Bag before = bag_of(connection_.execute("TABLE target"));
    const Bag places_before = row_places();
    const Result result = load(call);
    const Bag after = bag_of(require_target(expected, "wrong rows after a run"));

    const auto added = std::ssize(minus(after, before));
    const auto removed = std::ssize(minus(before, after));
    const auto written = std::ssize(minus(row_places(), places_before));
    const int64_t inserted = result.integer(0, "inserted");
    const int64_t updated = result.integer(0, "updated");
    const int64_t deleted = result.integer(0, "deleted");
    const std::string figures = fill(
        "{0} rows came, {1} went and {2} were written; reported: {3} inserted, {4} updated, {5} "
        "deleted",
        {std::to_string(added), std::to_string(removed), std::to_string(written),
         std::to_string(inserted), std::to_string(updated), std::to_string(deleted)});
    if (written != added) throw Stop(Verdict::kFailed, "needless writes", figures);
    if (inserted + updated != added || deleted + updated != removed) {
      throw Stop(Verdict::kFailed, "false counts", figures);
    }
    if (previewed_ && *previewed_ != inserted + updated + deleted) {
      throw Stop(Verdict::kFailed, "preview differs from the run",
                 figures + "; previewed: " + std::to_string(*previewed_));
    }
    previewed_.reset();
    if (call.find("reload") == std::string::npos) {
      outcome_.runs.push_back(
          {result.text(0, "strategy"), gist(result.text(0, "reason")), added + removed > 0});
    }
  }

  bool may_read_clock() const {
    const auto has_clock = [](const std::string& sql) {
      return sql.find("current_date") != std::string::npos;
    };
    return has_clock(query_) || std::ranges::any_of(trial_.steps, has_clock, &Step::sql);
  }

  void run_idle(const std::string& call) {
    const Result result = load(call);
    if (result.text(0, "strategy") == "idle") return;
    // A load with no incremental form cannot tell when the clock has moved its rows.
    if (result.text(0, "reason").starts_with("the query ") && may_read_clock()) return;
    throw Stop(Verdict::kFailed, "a repeated run is not idle",
               result.text(0, "strategy") + " " + result.text(0, "reason"));
  }

  // Two computations may choose differently among equal values, which both routines would show.
  void inspect(const std::string& call) {
    plain_rows();
    const Result result = connection_.execute(kLoadTimeout + call);
    if (!trial_.loose_columns.empty()) return;
    if (call.find("preview") != std::string::npos) previewed_ = result.rows();
    if (call.find("verify") != std::string::npos && result.rows() > 0) {
      require_one_answer(plain_rows());
      throw Stop(Verdict::kFailed, "verify finds a difference",
                 describe_difference({}, bag_of(result)));
    }
  }

  void check_determinism() {
    const Bag expected = plain_rows();
    for (const std::string& table : trial_.tables) {
      connection_.execute(
          fill("WITH old AS (DELETE FROM ONLY {0} RETURNING *) "
               "INSERT INTO {0} SELECT * FROM old ORDER BY md5(old::text)",
               {table}));
    }
    const Bag shuffled = plain_rows();
    if (shuffled != expected) {
      throw Stop(Verdict::kFailed, "the query depends on the order of rows",
                 describe_difference(expected, shuffled));
    }
    require_one_answer(expected);
  }

 private:
  Bag plain_rows() {
    try {
      const Result result = connection_.execute(kQueryTimeout + query_);
      if (result.rows() > kMostRows) throw Stop(Verdict::kSkipped, "the query has too many rows");
      return bag_of(result, trial_.loose_columns);
    } catch (const SqlError& error) {
      throw Stop(Verdict::kSkipped, "the query fails: " + gist(error.what()), error.what());
    }
  }

  // The server has faults of its own. Where its plans disagree, there is nothing to compare with.
  void require_one_answer(const Bag& expected) {
    for (const char* setting :
         {"enable_hashagg", "enable_hashjoin", "enable_sort", "enable_nestloop"}) {
      connection_.execute(fill("SET {0} = off", {setting}));
      const Bag rows = plain_rows();
      connection_.execute(fill("RESET {0}", {setting}));
      if (rows != expected) throw Stop(Verdict::kSkipped, "the query depends on its plan");
    }
  }

  // A run recovers from a failed incremental query; but one that is not valid SQL is our fault.
  Result load(const std::string& call) {
    static const std::regex kOwnFault(
        R"(^the incremental query failed[\s\S]*\b(42|0A|XX)[0-9A-Z]{3}\b)");
    Result result = connection_.execute(kLoadTimeout + call);
    const std::string reason = result.text(0, "reason");
    if (std::regex_search(reason, kOwnFault)) throw Stop(Verdict::kFailed, gist(reason), reason);
    return result;
  }

  Result require_target(const Bag& expected, const std::string& summary) {
    Result target = connection_.execute("TABLE target");
    const Bag actual = bag_of(target, trial_.loose_columns);
    if (actual == expected) return target;
    require_one_answer(expected);
    throw Stop(Verdict::kFailed, summary, describe_difference(expected, actual));
  }

  Bag row_places() { return bag_of(connection_.execute("SELECT ctid, xmin FROM target")); }

  const Trial& trial_;
  std::string query_;
  Connection& connection_;
  Outcome& outcome_;
  std::optional<int64_t> previewed_;
};

}  // namespace

Checker::Checker(bool uses_extension, bool inspects)
    : uses_extension_(uses_extension),
      inspects_(inspects),
      database_("fuzz_" + std::to_string(getpid())) {
  start_afresh();
}

void Checker::start_afresh() {
  support::recreate_database(database_);
  main_.emplace(database_);
  late_.emplace(database_);
  late_->execute("SET lock_timeout = '2s'");
  if (uses_extension_) main_->execute("CREATE EXTENSION incremental_load");
  trials_in_database_ = 0;
}

void Checker::drop_database() {
  main_.reset();
  late_.reset();
  support::connect_patiently().execute("DROP DATABASE " + database_ + " WITH (FORCE)");
}

void Checker::clean_up() {
  try {
    late_->roll_back_if_open();
    main_->roll_back_if_open();
    main_->execute(fill("RESET ALL; DROP SCHEMA IF EXISTS {0} CASCADE", {kSchema}));
  } catch (const SqlError&) {
    start_afresh();
  }
}

Outcome Checker::play(const Trial& trial) {
  if (++trials_in_database_ > kTrialsPerDatabase) start_afresh();
  Outcome outcome;
  Player player(trial, *main_, outcome);
  bool has_load = false;
  try {
    main_->execute("SET lock_timeout = '2s'");
    for (const Step& step : trial.steps) {
      ++outcome.steps_played;
      const std::string sql = statement_of(trial, step);
      if (sql.empty()) continue;
      if (!uses_extension_ && sql.find("incremental_load.") != std::string::npos) {
        if (step.kind != Kind::kCreateLoad) continue;
        player.check_determinism();
        break;
      }
      has_load = has_load || step.kind == Kind::kCreateLoad;
      switch (step.kind) {
        case Kind::kStatement:
          main_->execute(kLoadTimeout + sql);
          break;
        case Kind::kLateStatement:
          late_->execute(sql);
          break;
        case Kind::kCreateLoad:
          player.create_load(sql);
          break;
        case Kind::kRun:
          player.run(sql);
          break;
        case Kind::kIdleRun:
          player.run_idle(sql);
          break;
        case Kind::kInspection:
          if (inspects_) player.inspect(sql);
      }
    }
  } catch (const Stop& stop) {
    outcome.verdict = stop.verdict;
    outcome.summary = stop.what();
    outcome.details = stop.details;
  } catch (const SqlError& error) {
    const bool is_ours =
        has_load || error.statement().find("incremental_load.") != std::string::npos;
    outcome.verdict = is_ours ? Verdict::kFailed : Verdict::kSkipped;
    outcome.summary = error.is_connection_loss() ? "the connection was lost" : gist(error.what());
    outcome.details = error.what();
  }
  clean_up();
  return outcome;
}

}  // namespace incremental_load::fuzz
