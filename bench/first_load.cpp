// create_load, against CREATE TABLE AS with the indexes that the load gave its target.
#include "bench/benchmarks.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {

using support::fill;

void first_load(Context& context) {
  Shop shop("first_load", context.scale);
  support::Connection& connection = shop.connection();
  const auto tables = [&] {
    return connection.execute("SELECT count(*) FROM pg_class WHERE relkind = 'r'").integer();
  };
  const char* against = "CREATE TABLE AS and the same indexes";
  Comparison plain{"The first load", against, Comparison::Ratio::kTimesTheirTime};
  Comparison staged{"The first load, with stages", against, Comparison::Ratio::kTimesTheirTime};

  for (const Query& query : context.queries) {
    // With the sources tracked already, any new table besides the target is a stage.
    connection.execute(
        fill("SELECT incremental_load.create_load('tracker', {0}, populate => false)",
             {support::quote_literal(query.sql)}));
    connection.execute("SELECT count(*) FROM (" + query.sql + ") warm_up");
    const int64_t tables_before = tables();
    const support::Stopwatch stopwatch;
    shop.create_load("target", query);
    const double ours = stopwatch.seconds() * 1000;
    const bool has_stages = tables() > tables_before + 1;

    std::vector<std::string> statements = {"CREATE TABLE target AS " + query.sql};
    support::append(
        statements,
        connection.execute("SELECT indexdef FROM pg_indexes WHERE tablename = 'target'").column());
    connection.execute("DROP TABLE target, tracker");
    const double theirs = milliseconds_of(connection, support::join(statements, ";"));
    connection.execute("DROP TABLE target; CHECKPOINT");
    (has_stages ? staged : plain).measurements.push_back({query.name, ours, theirs});
  }
  context.report.add(plain);
  context.report.add(staged);
}

}  // namespace incremental_load::bench
