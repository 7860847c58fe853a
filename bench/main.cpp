// The benchmark. It prints Markdown.
#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <thread>

#include "bench/benchmarks.hpp"
#include "support/options.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

struct Benchmark {
  std::string name;
  void (*measure)(Context&);
};

// Those that share a shop come in the order of the wear that they leave on it.
std::vector<Benchmark> all_benchmarks() {
  return {{"idle", idle_run},
          {"small", small_run},
          {"scans", sequential_reads},
          {"new-backend", new_backend},
          {"growth", growth},
          {"medium", medium_run},
          {"reload", reload},
          {"chart", chart},
          {"large", large_run},
          {"first-load", first_load},
          {"joins", many_joins},
          {"many-loads", many_loads},
          {"pg_ivm", against_pg_ivm},
          {"on-commit", on_commit},
          {"target-lag", target_lag},
          {"backfill", backfill},
          {"bulk-writes", bulk_writes},
          {"pgbench", pgbench},
          {"merge", merge},
          {"time-series", time_series},
          {"first-load-of-history", first_load_of_history},
          {"citus-rows", citus_rows},
          {"citus-run", citus_run}};
}

template <typename T>
std::string names_of(const std::vector<T>& items) {
  std::vector<std::string> names;
  for (const T& item : items) names.push_back(item.name);
  return support::join(names, ",");
}

// The items that a comma-separated list names, in their own order.
template <typename T>
std::vector<T> chosen(std::vector<T> items, const std::string& list) {
  const std::vector<std::string> names = support::split(list);
  for (const std::string& name : names) {
    if (std::ranges::count(items, name, &T::name) == 0) {
      throw std::invalid_argument("\"" + name + "\" is not one of " + names_of(items));
    }
  }
  std::erase_if(items, [&](const T& item) { return std::ranges::count(names, item.name) == 0; });
  if (items.empty()) throw std::invalid_argument("a list of names is empty");
  return items;
}

bool measure(const support::Options& options) {
  const std::vector<Benchmark> benchmarks = chosen(all_benchmarks(), options.text("only"));
  Context context{options.number("scale"), chosen(shop_queries(), options.text("queries")),
                  options.text("chart"), options.text("cluster")};
  std::cout << "PostgreSQL " << support::Connection().execute("SHOW server_version").text()
            << " with default settings, " << std::thread::hardware_concurrency() << " cores, scale "
            << context.scale << ".\n";
  const support::Stopwatch stopwatch;
  for (const Benchmark& benchmark : benchmarks) benchmark.measure(context);
  context.report.print_summary();
  std::cout << "\nThe benchmark took " << rounded(stopwatch.seconds()) << " s.\n";
  return true;
}

}  // namespace
}  // namespace incremental_load::bench

int main(int argc, char** argv) {
  namespace bench = incremental_load::bench;
  return incremental_load::support::run_main(
      argc, argv,
      {{"scale", "1", "multiplies every table; at 1, the shop has 800,000 order lines"},
       {"only", bench::names_of(bench::all_benchmarks()), "the benchmarks to run"},
       {"queries", bench::names_of(bench::shop_queries()), "the shop's queries to use"},
       {"chart", "build/run-time.svg", "where to write the chart"},
       {"cluster", "", "the hosts of five servers with Citus, the coordinator first"}},
      bench::measure);
}
