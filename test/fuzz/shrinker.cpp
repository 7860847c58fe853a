#include "fuzz/shrinker.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "fuzz/data/twins.hpp"
#include "fuzz/database.hpp"
#include "fuzz/marks.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

// The latest steps come first, and the query before the tables, which can go once it is small.
std::string all_sql(const Trial& trial) {
  std::string sql;
  for (auto step = trial.steps.rbegin(); step != trial.steps.rend(); ++step) {
    sql += step->kind == Step::Kind::kCreateLoad ? trial.query.sql : step->sql;
    sql += step->detour.there;
  }
  return sql;
}

Trial simplified(Trial trial, const Simplification& simplification) {
  trial.query.sql = simplified(trial.query.sql, simplification);
  for (Step& step : trial.steps) {
    for (std::string* sql : {&step.sql, &step.detour.there, &step.detour.back}) {
      *sql = simplified(*sql, simplification);
    }
  }
  return trial;
}

}  // namespace

Failure shrink(Checker& checker, Failure failure, std::chrono::duration<double> patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  failure.trial.may_start_empty = true;
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
    failure.trial.steps.resize(failure.outcome.steps_played);
    for (const int serial : serials_in(all_sql(failure.trial))) {
      for (const Simplification& simplification : simplifications(all_sql(failure.trial), serial)) {
        if (std::chrono::steady_clock::now() > deadline) return failure;
        Trial trial = simplified(failure.trial, simplification);
        Outcome outcome = checker.play(trial);
        if (outcome.verdict != failure.outcome.verdict) continue;
        if (outcome.summary != failure.outcome.summary) continue;
        failure = {std::move(trial), std::move(outcome)};
        has_shrunk = true;
        break;
      }
    }
  }
  return failure;
}

std::string script_of(const Trial& trial, size_t steps) {
  std::string script;
  bool needs_connection = false;
  for (const Step& step : std::span(trial.steps).first(steps)) {
    const std::string sql = statement_of(trial, step);
    if (sql.empty()) continue;
    if (step.kind == Step::Kind::kLateStatement) {
      needs_connection = true;
      script += "SELECT public.dblink_exec('late', $late$" + sql + "$late$);\n";
    } else {
      script += unmarked(step.detour.there) + sql + unmarked(step.detour.back) + ";\n";
    }
  }
  const std::string connection =
      "CREATE EXTENSION IF NOT EXISTS dblink SCHEMA public;\n"
      "SELECT public.dblink_connect('late', format('host=%s port=%s user={0} dbname=%s',\n"
      "    :'HOST', :'PORT', :'DBNAME'));\n";
  script = database_setup(true) + ";\n" + (trial.has_twins ? twin_setup() + ";\n" : "") +
           support::fill((needs_connection ? connection : "") + "SET SESSION AUTHORIZATION {0};\n",
                         {kRole}) +
           script;
  return script +
         support::fill(
             "WITH expected AS (SELECT q::text FROM (\n{0}\n) q), "
             "actual AS (SELECT t::text FROM target t)\n"
             "SELECT 'missing', * FROM (TABLE expected EXCEPT ALL TABLE actual) d UNION ALL\n"
             "SELECT 'extra', * FROM (TABLE actual EXCEPT ALL TABLE expected) d;\n",
             {unmarked(trial.query.sql)});
}

}  // namespace incremental_load::fuzz
