// pg_ivm does its work inside the writing statements, so both sides are timed with the writes.
#include "bench/benchmarks.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using support::fill;

constexpr const char* kWork = "Writing 0.01% of the sources, and the run";

// False if pg_ivm does not support the query.
bool create_immv(support::Connection& connection, const Query& query) {
  try {
    connection.execute(
        fill("SELECT create_immv('target', {0})", {support::quote_literal(query.sql)}));
  } catch (const support::SqlError& error) {
    if (error.sqlstate() == "0A000") return false;
    throw;
  }
  for (const std::string& column : query.join_columns) {
    connection.execute("CREATE INDEX ON target (" + column + ")");
  }
  return true;
}

// Times the writes and what follows them, and drops the target.
double time_upkeep(Shop& shop, const Query& query, const std::string& afterwards) {
  support::Connection& connection = shop.connection();
  shop.settle();
  std::vector<double> times(9);
  for (double& time : times) {
    time = milliseconds_of(connection, shop.changes(kSmallShare, query.sql));
    if (!afterwards.empty()) time += milliseconds_of(connection, afterwards);
  }
  connection.execute("DROP TABLE target");
  return median(times);
}

}  // namespace

void against_pg_ivm(Context& context) {
  if (support::Connection()
          .execute("SELECT FROM pg_available_extensions WHERE name = 'pg_ivm'")
          .rows() == 0) {
    context.report.add_line(kWork, "pg_ivm", "skipped: pg_ivm is not installed");
    return;
  }
  Shop shop("ivm", context.scale);
  shop.connection().execute(
      "CREATE EXTENSION pg_ivm; LOAD 'pg_ivm'; SET search_path = public, pgivm");
  Comparison comparison{kWork, "pg_ivm", Comparison::Ratio::kTimesFaster};
  for (const Query& query : context.queries) {
    if (!create_immv(shop.connection(), query)) continue;
    const double theirs = time_upkeep(shop, query, "");
    shop.create_load("target", query);
    comparison.measurements.push_back(
        {query.name, time_upkeep(shop, query, run_statement("target")), theirs});
  }
  context.report.add(comparison);
  context.report.add_line("Queries that pg_ivm keeps", "",
                          fill("{0} of {1}", {std::to_string(comparison.measurements.size()),
                                              std::to_string(context.queries.size())}));
}

}  // namespace incremental_load::bench
