#include "fuzz/player.hpp"

#include <algorithm>
#include <regex>

#include "fuzz/data/settings.hpp"
#include "fuzz/data/twins.hpp"
#include "fuzz/marks.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

using Verdict = Outcome::Verdict;
using support::fill;
using support::Result;

constexpr int kMostRows = 1500;
constexpr const char* kQueryTimeout = "SET statement_timeout = '300ms'; ";
constexpr const char* kLoadTimeout = "SET statement_timeout = '20s'; ";

constexpr const char* kRowsAndPlaces = "SELECT in_full(t.*), ROW(ctid, xmin)::text FROM target t";
constexpr const char* kStagesHaveIndex = R"(
    WITH stage AS MATERIALIZED (
        SELECT oid, relhasindex FROM pg_class
        WHERE relnamespace = 'incremental_load'::regnamespace AND relkind = 'r'
          AND starts_with(relname, 'stage_' || 'target'::regclass::oid || '_'))
    SELECT relhasindex FROM stage WHERE row_count(oid) > 1)";

constexpr const char* kForm =
    "SELECT coalesce(max(method) FILTER (WHERE method IN ('sharded', 'gathered')), 'neither') "
    "FROM incremental_load.explain('target')";

constexpr const char* kConvertsNames =
    "SELECT count(*) FROM incremental_load.explain('target') "
    "WHERE reason ~ 'the query (converts |uses stable function reg[a-z]+out[(])'";

bool contains(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

// Generated expressions fail on no values, whether or not those ever stood in one row. So the data
// is to blame only if old and new rows together give a scalar subquery more than one.
bool tells_of_own_fault(const std::string& reason) {
  return (reason.starts_with("the incremental query failed") ||
          reason.starts_with("a stage could not be computed")) &&
         !contains(reason, "(SQLSTATE 21000)");
}

}  // namespace

std::string gist(const std::string& message) {
  static const std::regex kParticulars(R"("[^"]*"|\b[a-z_.]+[0-9]+\w*|\b[0-9]{1,4}\b)");
  return std::regex_replace(message.substr(0, message.find('\n')), kParticulars, "_");
}

void require_no_warning(support::Connection& connection) {
  const std::vector<std::string> warnings = connection.take_warnings();
  if (!warnings.empty()) throw Stop(Verdict::kFailed, gist(warnings[0]), warnings[0]);
}

Player::Player(const Trial& trial, support::Connection& connection, Outcome& outcome)
    : trial_(trial),
      query_(unmarked(trial.query.sql)),
      connection_(connection),
      outcome_(outcome),
      respelling_{trial.query.loose_columns, {}} {}

void Player::execute(const Step& step) {
  has_truncated_ = has_truncated_ || step.kind == Step::Kind::kTruncation;
  has_replaced_ = has_replaced_ || step.kind == Step::Kind::kReplacement;
  connection_.execute(kLoadTimeout + unmarked(step.detour.there + step.sql + step.detour.back));
}

void Player::create_load(const Step& step) {
  learn_spellings();
  const Bag expected = plain_rows();
  if (expected.empty() && !trial_.may_start_empty) throw Stop(Verdict::kNotWorthPlaying, "");
  load(step);
  if (trial_.has_twins) outcome_.form = connection_.execute(kForm).text();
  require_target(expected, "wrong rows after create_load");
  for (const std::string& has_index : connection_.execute(kStagesHaveIndex).column()) {
    outcome_.stages_have_index.push_back(has_index == "t");
  }
}

void Player::run(const Step& step) {
  const Bag expected = plain_rows();
  const Result before = connection_.execute(kRowsAndPlaces);
  const Result result = load(step);
  require_target(expected, "wrong rows after a run");
  const Result after = connection_.execute(kRowsAndPlaces);

  const auto added = std::ssize(minus(bag_of_column(after, 0), bag_of_column(before, 0)));
  const auto removed = std::ssize(minus(bag_of_column(before, 0), bag_of_column(after, 0)));
  const auto written = std::ssize(minus(bag_of_column(after, 1), bag_of_column(before, 1)));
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

  const std::string reason = result.text(0, "reason");
  if (contains(step.sql, "reload") || (has_truncated_ && contains(reason, "truncated"))) return;
  if (has_replaced_ && contains(reason, "function or type that it uses, has changed")) return;
  outcome_.runs.push_back({result.text(0, "strategy"), gist(reason), added + removed > 0,
                           result.integer(0, "staged"), after.rows()});
}

bool Player::may_read_clock() const {
  const auto has_clock = [](const std::string& sql) { return contains(sql, "current_date"); };
  return has_clock(query_) || std::ranges::any_of(trial_.steps, has_clock, &Step::sql);
}

void Player::run_idle(const Step& step) {
  const Result result = load(step);
  if (result.text(0, "strategy") == "idle" || trial_.query.is_never_idle) return;
  // A load with no incremental form cannot tell when the clock has moved its rows.
  if (result.text(0, "reason").starts_with("the query ") && may_read_clock()) return;
  // A new body may need more captured, and under an old snapshot the next run cannot rely on that.
  if (has_replaced_ && result.text(0, "reason").starts_with("tracking began after")) return;
  // Nor on the keys of new pieces.
  if (has_replaced_ && result.text(0, "reason").starts_with("the gathered rows") &&
      connection_.execute("SHOW transaction_isolation").text() != "read committed")
    return;
  if (contains(result.text(0, "reason"), "read where its shards cannot follow")) return;
  // No load can tell when a name that it prints has changed.
  if (connection_.execute(kConvertsNames).integer() > 0) return;
  throw Stop(Verdict::kFailed, "a repeated run is not idle",
             result.text(0, "strategy") + " " + result.text(0, "reason"));
}

// Two computations may choose differently among equal values, which both routines would show.
void Player::inspect(const Step& step) {
  const Bag expected = plain_rows();
  const int64_t rows = call(step).integer();
  if (!trial_.query.loose_columns.empty()) return;
  if (contains(step.sql, "preview")) previewed_ = rows;
  if (contains(step.sql, "verify") && rows > 0) {
    require_one_answer(expected);
    throw Stop(Verdict::kFailed, "verify finds a difference");
  }
}

Result Player::query_twins() {
  return connection_.execute(fill("SET search_path = {0}, {1}; ", {kTwinSchema, kSearchPath}) +
                             query_);
}

bool Player::citus_fails_alike(const support::SqlError& error) {
  if (contains(error.what(), "copy_to_twin")) return true;
  if (error.is_connection_loss() || error.is_cancel()) return false;
  connection_.roll_back_if_open();
  try {
    query_twins();
    return false;
  } catch (const support::SqlError& plain) {
    return gist(plain.what()) == gist(error.what());
  }
}

void Player::check_determinism() {
  learn_spellings();
  const Bag expected = plain_rows();
  for (const Table& table : trial_.query.tables) {
    connection_.execute(
        fill("WITH old AS (DELETE FROM ONLY {0} RETURNING *) "
             "INSERT INTO {0} SELECT * FROM old ORDER BY md5(old::text)",
             {table.name}));
  }
  const Bag shuffled = plain_rows();
  if (shuffled != expected) {
    throw Stop(Verdict::kFailed, "the query depends on the order of rows",
               describe_difference(expected, shuffled));
  }
  require_one_answer(expected);
}

void Player::learn_spellings() {
  if (trial_.spellings.empty()) return;
  const Result pairs = connection_.execute(trial_.spellings);
  for (int row = 0; row < pairs.rows(); ++row) {
    respelling_.first_spellings[pairs.text(row, 0)] = pairs.text(row, 1);
  }
}

Bag Player::plain_rows() {
  try {
    const Result result = connection_.execute(kQueryTimeout + query_);
    connection_.execute(kLoadTimeout);
    if (result.rows() > kMostRows) throw Stop(Verdict::kSkipped, "the query has too many rows");
    return bag_of(result, respelling_);
  } catch (const support::SqlError& error) {
    throw Stop(Verdict::kSkipped, "the query fails: " + gist(error.what()), error.what());
  }
}

// The server has faults of its own. Where its plans disagree, there is nothing to compare with.
void Player::require_one_answer(const Bag& expected) {
  for (const char* setting :
       {"enable_hashagg", "enable_hashjoin", "enable_sort", "enable_nestloop"}) {
    connection_.execute(fill("SET {0} = off", {setting}));
    const Bag rows = plain_rows();
    connection_.execute(fill("RESET {0}", {setting}));
    if (rows != expected) throw Stop(Verdict::kSkipped, "the query depends on its plan");
  }
}

Result Player::call(const Step& step) {
  const std::string settings = settings_query();
  const Bag before =
      bag_of(connection_.execute(kLoadTimeout + unmarked(step.detour.there) + settings));
  Result result = connection_.execute(statement_of(trial_, step));
  const Bag after = bag_of(connection_.execute(settings));
  if (after != before) {
    throw Stop(Verdict::kFailed, "a call changed its caller's settings",
               describe_difference(before, after));
  }
  if (const std::string back = unmarked(step.detour.back); !back.empty()) connection_.execute(back);
  require_no_warning(connection_);
  return result;
}

Result Player::load(const Step& step) {
  Result result = call(step);
  const std::string reason = result.text(0, "reason");
  if (tells_of_own_fault(reason)) throw Stop(Verdict::kFailed, gist(reason), reason);
  return result;
}

void Player::require_target(const Bag& expected, const std::string& summary) {
  const Bag actual = bag_of(connection_.execute("TABLE target"), respelling_);
  if (actual != expected) {
    require_one_answer(expected);
    // Such a load has Citus run its query, under the workers' settings.
    if (outcome_.form == "neither" && bag_of(query_twins(), respelling_) == actual)
      throw Stop(Verdict::kSkipped, "Citus gives other rows for the query");
    throw Stop(Verdict::kFailed, summary, describe_difference(expected, actual));
  }
  if (!trial_.query.spellings_in_use.empty()) require_spellings_in_use();
}

void Player::require_spellings_in_use() {
  const Bag in_use = bag_of(connection_.execute(trial_.query.spellings_in_use));
  for (const auto& [column, type] : trial_.query.loose_columns) {
    const std::string shown = fill("SELECT {0} FROM target WHERE num_nulls({0}) = 0", {column});
    for (const std::string& spelling : bag_of(connection_.execute(shown))) {
      if (std::ranges::binary_search(in_use, spelling)) continue;
      throw Stop(Verdict::kFailed, "the target has a spelling that no source has", spelling);
    }
  }
}

}  // namespace incremental_load::fuzz
