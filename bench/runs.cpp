// Runs after changes of every size. They share one shop, with a load and a materialized view for
// each query.
#include <fstream>
#include <iostream>

#include "bench/benchmarks.hpp"
#include "bench/chart.hpp"
#include "bench/database.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using Ratio = Comparison::Ratio;
using support::Connection;
using support::fill;

constexpr const char* kRefresh = "REFRESH MATERIALIZED VIEW";

void run_all(Shop& shop, const Context& context) {
  for (const Query& query : context.queries) shop.connection().execute(run_statement(query.name));
}

void create_loads(Shop& shop, const Context& context) {
  for (const Query& query : context.queries) shop.create_load(query.name, query);
  shop.settle();
  shop.connection().execute(shop.changes(kSmallShare));
  run_all(shop, context);
}

Shop& loaded_shop(Context& context) {
  if (context.loaded_shop) return *context.loaded_shop;
  Shop& shop = context.loaded_shop.emplace("shop", context.scale);
  for (const Query& query : context.queries) {
    shop.connection().execute(
        fill("CREATE MATERIALIZED VIEW {0}_view AS {1} WITH NO DATA", {query.name, query.sql}));
  }
  create_loads(shop, context);
  return shop;
}

// For each query, the median time of a run after a change, and the last run's strategy.
std::vector<Measurement> time_runs(Shop& shop, const Context& context, double share, int rounds) {
  std::vector<std::vector<double>> times(context.queries.size());
  std::vector<Measurement> measurements(context.queries.size());
  for (int round = 0; round < rounds; ++round) {
    shop.connection().execute(shop.changes(share));
    if (share > 0.01) shop.settle();
    for (size_t i = 0; i < times.size(); ++i) {
      const std::string& name = context.queries[i].name;
      const support::Stopwatch stopwatch;
      const std::string strategy = shop.connection().execute(run_statement(name)).text();
      times[i].push_back(stopwatch.seconds() * 1000);
      measurements[i] = {name, median(times[i]), 0, strategy};
    }
  }
  return measurements;
}

// The views have no index, which is the quickest that a refresh can be.
const std::vector<Measurement>& runs_and_refreshes(Context& context, double share) {
  std::vector<Measurement>& measurements = context.runs_by_share[share];
  if (!measurements.empty()) return measurements;
  Shop& shop = loaded_shop(context);
  measurements = time_runs(shop, context, share, share < 0.01 ? 9 : share == 0.01 ? 5 : 1);
  for (Measurement& row : measurements) {
    std::vector<double> times(share <= 0.01 ? 3 : 1);
    for (double& time : times) {
      time = milliseconds_of(shop.connection(), fill("{0} {1}_view", {kRefresh, row.name}));
    }
    row.theirs = median(times);
    require_same_rows(shop.connection(), row.name, row.name + "_view");
  }
  return measurements;
}

}  // namespace

void idle_run(Context& context) {
  Connection& connection = loaded_shop(context).connection();
  Comparison comparison{"An idle run", "SELECT 1", Ratio::kTimesTheirTime};
  for (const Query& query : context.queries) {
    std::vector<double> runs;
    std::vector<double> round_trips;
    for (int round = 0; round < 300; ++round) {
      runs.push_back(milliseconds_of(connection, run_statement(query.name)));
      round_trips.push_back(milliseconds_of(connection, "SELECT 1"));
    }
    comparison.measurements.push_back({query.name, median(runs), median(round_trips),
                                       connection.execute(run_statement(query.name)).text()});
  }
  context.report.add(comparison);
}

void small_run(Context& context) {
  context.report.add({"A run after 0.01% changed", kRefresh, Ratio::kTimesFaster,
                      runs_and_refreshes(context, kSmallShare)});
}

void medium_run(Context& context) {
  context.report.add(
      {"A run after 1% changed", kRefresh, Ratio::kTimesFaster, runs_and_refreshes(context, 0.01)});
}

void sequential_reads(Context& context) {
  Shop& shop = loaded_shop(context);
  Connection& connection = shop.connection();
  const auto rows_read = [&] {
    return connection.execute("SELECT sum(seq_tup_read) FROM pg_stat_xact_user_tables").integer();
  };
  connection.execute(shop.changes(kSmallShare));
  std::vector<std::string> counts;
  for (const Query& query : context.queries) {
    connection.execute("BEGIN");
    const int64_t before = rows_read();
    connection.execute(run_statement(query.name));
    counts.push_back(query.name + " " + std::to_string(rows_read() - before));
    connection.execute("COMMIT");
  }
  context.report.add_line("Rows read by sequential scans after 0.01% changed", "",
                          support::join(counts));
}

// pg_cron connects anew for each job. The time to connect is left out on both sides.
void new_backend(Context& context) {
  Shop& shop = loaded_shop(context);
  const auto first_time = [&](const std::string& sql) {
    Connection connection = connect(shop.database());
    return milliseconds_of(connection, sql);
  };
  Comparison working{"A new backend's first run, after 0.01% changed", kRefresh,
                     Ratio::kTimesFaster};
  Comparison idle{"A new backend's first run, idle", "its first SELECT 1", Ratio::kTimesTheirTime};
  for (const Query& query : context.queries) {
    std::vector<double> runs;
    std::vector<double> idle_runs;
    std::vector<double> round_trips;
    for (int round = 0; round < 5; ++round) {
      shop.connection().execute(shop.changes(kSmallShare));
      runs.push_back(first_time(run_statement(query.name)));
      idle_runs.push_back(first_time(run_statement(query.name)));
      round_trips.push_back(first_time("SELECT 1"));
    }
    working.measurements.push_back(
        {query.name, median(runs), first_time(fill("{0} {1}_view", {kRefresh, query.name}))});
    idle.measurements.push_back({query.name, median(idle_runs), median(round_trips)});
    run_all(shop, context);
  }
  context.report.add(working);
  context.report.add(idle);
}

void growth(Context& context) {
  Shop tenth("shop_tenth", context.scale / 10);
  create_loads(tenth, context);
  const std::vector<Measurement> before = time_runs(tenth, context, kSmallShare * 10, 9);
  std::vector<Measurement> after = time_runs(loaded_shop(context), context, kSmallShare, 9);
  for (size_t i = 0; i < after.size(); ++i) after[i].theirs = before[i].ours;
  context.report.add({"A run after as many changes, at ten times the data", "a tenth of the data",
                      Ratio::kTimesTheirTime, after});
}

void reload(Context& context) {
  Shop& shop = loaded_shop(context);
  Connection& connection = shop.connection();
  Comparison comparison{"A reload after 0.01% changed", "REFRESH ... CONCURRENTLY",
                        Ratio::kTimesFaster};
  for (const Query& query : context.queries) {
    connection.execute(fill("{0} {1}_view; CREATE UNIQUE INDEX {1}_view_key ON {1}_view ({2})",
                            {kRefresh, query.name, query.key}));
  }
  shop.settle();
  connection.execute(shop.changes(kSmallShare));
  for (const Query& query : context.queries) {
    comparison.measurements.push_back(
        {query.name, milliseconds_of(connection, run_statement(query.name, "reload => true")),
         milliseconds_of(connection, fill("{0} CONCURRENTLY {1}_view", {kRefresh, query.name}))});
    connection.execute(fill("DROP INDEX {0}_view_key", {query.name}));
  }
  context.report.add(comparison);
}

// Each load has a twin with the same changes pending, which reloads. They take turns to go first.
void large_run(Context& context) {
  Shop shop("large", context.scale / 4);
  Connection& connection = shop.connection();
  for (const Query& query : context.queries) shop.create_load(query.name + "_twin", query);
  create_loads(shop, context);
  for (const int percent : {3, 10, 30, 100}) {
    std::map<std::string, std::vector<double>> times;
    std::map<std::string, std::string> strategies;
    for (int round = 0; round < 2; ++round) {
      connection.execute(shop.changes(percent / 100.0));
      shop.settle();
      for (const Query& query : context.queries) {
        for (int turn = round; turn < round + 2; ++turn) {
          const bool reloads = turn % 2 == 1;
          const std::string target = query.name + (reloads ? "_twin" : "");
          const support::Stopwatch stopwatch;
          strategies[target] =
              connection.execute(run_statement(target, reloads ? "reload => true" : "")).text();
          times[target].push_back(stopwatch.seconds() * 1000);
        }
      }
    }
    Comparison comparison{fill("A run after {0}% changed", {std::to_string(percent)}),
                          "reload => true", Ratio::kTimesTheirTime};
    for (const Query& query : context.queries) {
      require_same_rows(connection, query.name, query.name + "_twin");
      comparison.measurements.push_back({query.name, median(times[query.name]),
                                         median(times[query.name + "_twin"]),
                                         strategies[query.name]});
    }
    context.report.add(comparison);
  }
}

void chart(Context& context) {
  std::vector<ChartPoint> points;
  std::cout << "\n## Run time by share changed\n\n| % | run, ms | refresh, ms |\n|--:|--:|--:|\n";
  for (const double share : {kSmallShare, 0.001, 0.01, 0.1, 0.3}) {
    std::vector<double> runs;
    std::vector<double> refreshes;
    for (const Measurement& row : runs_and_refreshes(context, share)) {
      runs.push_back(row.ours);
      refreshes.push_back(row.theirs);
    }
    points.push_back({share, geometric_mean(runs), geometric_mean(refreshes)});
    std::cout << fill("| {0} | {1} | {2} |\n", {rounded(share * 100), rounded(points.back().run),
                                                rounded(points.back().refresh)});
  }
  std::ofstream file(context.chart_path);
  file << chart_svg(points, fill("Time to bring a table up to date: geometric mean of {0} queries",
                                 {std::to_string(context.queries.size())}));
  if (!file.flush()) throw std::runtime_error("cannot write " + context.chart_path);
  std::cout << "\nThe chart is in " << context.chart_path << ".\n";
}

}  // namespace incremental_load::bench
