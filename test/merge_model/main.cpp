// Drives random batches through random combinations of options, and compares merge and diff with a
// model, and an incremental load with a twin that is reloaded.
#include <algorithm>
#include <iostream>
#include <iterator>

#include "merge_model/generator.hpp"
#include "support/connection.hpp"
#include "support/options.hpp"
#include "support/text.hpp"

namespace incremental_load::merge_model {
namespace {

using support::Connection;
using support::Result;

constexpr const char* kDatabase = "merge_model";
constexpr int kBatches = 8;
constexpr size_t kLinesShown = 10;

void expect_equal(const std::string& what, const Lines& expected, const Lines& actual) {
  if (expected == actual) return;
  std::string message = what + " differs";
  const auto list = [&](const Lines& left, const Lines& right, const char* label) {
    std::vector<std::string> only;
    std::ranges::set_difference(left, right, std::back_inserter(only));
    only.resize(std::min(only.size(), kLinesShown));
    for (const std::string& line : only) message += std::string("\n  ") + label + line;
  };
  list(expected, actual, "missing:    ");
  list(actual, expected, "unexpected: ");
  throw std::runtime_error(message);
}

std::string seconds(const std::string& column) { return "extract(epoch FROM " + column + ")::int"; }

class Trial {
 public:
  Trial(Connection& connection, uint64_t seed)
      : connection_(connection), generator_(seed), model_(generator_.mechanics()) {}

  void run() {
    connection_.execute(
        "DROP SCHEMA IF EXISTS trial CASCADE; CREATE SCHEMA trial;"
        "SET search_path = trial, incremental_load; SET lc_monetary = 'C';"
        "SET incremental_load.enable_full_fallback = off;" +
        generator_.settings() + ";" + generator_.create_staging());
    connection_.execute(generator_.create_target("target"));
    for (const std::string name : {"incremental", "reloaded"}) {
      connection_.execute(generator_.create_target(name));
      connection_.execute("SELECT create_load('trial." + name +
                          "', 'TABLE trial.staging', populate => false" + generator_.arguments() +
                          ")");
    }
    for (int i = 0; i < kBatches; ++i) {
      connection_.execute(generator_.advance());
      check_merge();
      check_twins();
    }
  }

  int incremental_runs() const { return incremental_runs_; }

  std::string describe() const {
    return "batch " + std::to_string(generator_.batch().time) + generator_.arguments();
  }

 private:
  // Nothing if it fails because of a bad row.
  std::optional<Result> attempt(const std::string& sql) {
    try {
      return connection_.execute(sql);
    } catch (const support::SqlError& error) {
      const std::set<std::string> bad_row = {"21000", "22P02", "23514"};
      if (!bad_row.contains(error.sqlstate())) throw;
      return std::nullopt;
    }
  }

  static std::string line(const std::vector<std::string>& expressions) {
    return "array_to_string(ARRAY[(" + support::join(expressions, ")::text, (") +
           ")::text], '|', '~')";
  }

  static Lines lines_of(const Result& result) {
    const std::vector<std::string> column = result.column();
    return {column.begin(), column.end()};
  }

  Lines rows_of(const std::string& table, const std::vector<std::string>& more) {
    std::vector<std::string> columns(kColumnNames.begin(), kColumnNames.end());
    columns[kItem] = "item::numeric::int";
    columns.insert(columns.end(), more.begin(), more.end());
    return lines_of(connection_.execute("SELECT " + line(columns) + " FROM " + table));
  }

  Lines target(const std::string& table) {
    const Mechanics& mechanics = generator_.mechanics();
    std::vector<std::string> more;
    if (mechanics.on_missing == "mark") more = {seconds("deleted_at")};
    if (mechanics.history == "scd2") more = {seconds("valid_from"), seconds("valid_to")};
    if (mechanics.history == "satellite") more = {seconds("loaded_at"), "is_deleted"};
    if (mechanics.has_stamp) more.push_back(seconds("stamp"));
    return rows_of(table, more);
  }

  Lines history(const std::string& table) {
    if (connection_.execute("SELECT to_regclass('" + table + "_history')").text().empty())
      return {};
    return rows_of(table + "_history", {seconds("valid_to"), "action"});
  }

  Lines row_versions() {
    return lines_of(connection_.execute("SELECT (tableoid, ctid, xmin)::text FROM target"));
  }

  std::string as_of() const {
    return ", as_of => to_timestamp(" + std::to_string(generator_.batch().time) + ")";
  }

  void check_merge() {
    const Batch& batch = generator_.batch();
    const std::string arguments =
        "'staging', 'target'" + generator_.arguments() + (batch.scope ? ", scope => 'scope'" : "");
    Outcome outcome = model_.merge(batch);
    const auto foretold = attempt(
        "SELECT " + line({"action", "key->>'shop'", "(key->>'item')::money::numeric::int"}) +
        " FROM diff(" + arguments + ")");
    if (foretold.has_value() == outcome.fails_comparing) {
      throw std::runtime_error(foretold ? "diff should have failed" : "diff failed");
    }
    if (foretold) expect_equal("diff", outcome.differences, lines_of(*foretold));

    const std::string merge = "SELECT * FROM merge(" + arguments + as_of() + ", force => true)";
    const auto result = attempt(merge);
    if (result.has_value() == (outcome.fails_comparing || outcome.fails_writing)) {
      throw std::runtime_error(result ? "merge should have failed" : "merge failed");
    }
    expect_equal("the target", model_.target(), target("target"));
    expect_equal("the history", model_.history(), history("target"));
    if (!result) return;
    for (const char* count :
         {"staged", "inserted", "updated", "deleted", "unchanged", "stale", "rejected"}) {
      expect_equal(count, {std::to_string(outcome.counts[count])}, {result->text(0, count)});
    }
    expect_equal("the view rejects", {result->text(0, "rejected")},
                 lines_of(connection_.execute(
                     "SELECT count(*) FROM rejects WHERE run_id = "
                     "(SELECT max(run_id) FROM runs WHERE target = 'target'::regclass)")));
    check_periods();

    const Lines before = row_versions();
    connection_.execute(merge);
    expect_equal("the target after a repeat", before, row_versions());
    expect_equal("the history after a repeat", model_.history(), history("target"));
  }

  void check_periods() {
    if (generator_.mechanics().history != "scd2") return;
    expect_equal("the list of overlapping periods", {}, lines_of(connection_.execute(R"(
        SELECT v::text FROM (
            SELECT *, lead(valid_from) OVER (PARTITION BY shop, item ORDER BY valid_from) AS next
            FROM target) v
        WHERE valid_to <= valid_from OR next < coalesce(valid_to, 'infinity'))")));
  }

  void check_twins() {
    const auto result = attempt("SELECT strategy FROM run('incremental'" + as_of() + ")");
    const bool ran = result.has_value();
    if (ran && result->text() == "incremental") ++incremental_runs_;
    if (ran != attempt("SELECT run('reloaded', reload => true" + as_of() + ")").has_value()) {
      throw std::runtime_error(ran ? "only the reload failed" : "only the incremental run failed");
    }
    expect_equal("the incremental load", target("reloaded"), target("incremental"));
    expect_equal("the incremental load's history", history("reloaded"), history("incremental"));
  }

  Connection& connection_;
  Generator generator_;
  Model model_;
  int incremental_runs_ = 0;
};

bool run(const support::Options& options) {
  support::recreate_database(kDatabase);
  Connection connection(kDatabase);
  connection.execute("CREATE EXTENSION incremental_load");
  const int64_t first = options.integer("seed");
  const int64_t trials = options.integer("trials");
  int failures = 0;
  int incremental_runs = 0;
  for (int64_t seed = first; seed < first + trials; ++seed) {
    Trial trial(connection, seed);
    try {
      trial.run();
    } catch (const std::runtime_error& error) {
      std::cout << "seed " << seed << ", " << trial.describe() << ": " << error.what() << "\n";
      ++failures;
    }
    incremental_runs += trial.incremental_runs();
  }
  std::cout << trials << " trials of " << kBatches << " batches, " << incremental_runs
            << " incremental runs, " << failures << " failed\n";
  // Twins that are always reloaded would prove nothing.
  return failures == 0 && incremental_runs > 0;
}

}  // namespace
}  // namespace incremental_load::merge_model

int main(int argc, char** argv) {
  return incremental_load::support::run_main(
      argc, argv,
      {{"seed", "1", "the first trial's seed; each further trial adds one"},
       {"trials", "200", "how many combinations of options to try"}},
      incremental_load::merge_model::run);
}
