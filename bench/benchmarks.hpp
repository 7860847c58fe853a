// Each benchmark times incremental_load and its alternative in turn, on the same data.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace incremental_load::bench {

inline constexpr double kSmallShare = 0.0001;

struct Context {
  double scale;
  std::vector<Query> queries;
  std::string chart_path;
  // The hosts of a coordinator and four workers. Empty without Citus.
  std::string cluster;
  Report report = {};

  // Made by the first benchmark that needs them.
  std::optional<Shop> loaded_shop = {};
  std::map<double, std::vector<Measurement>> runs_by_share = {};
};

// runs.cpp
void idle_run(Context& context);
void small_run(Context& context);
void sequential_reads(Context& context);
void new_backend(Context& context);
void growth(Context& context);
void medium_run(Context& context);
void reload(Context& context);
void large_run(Context& context);
void chart(Context& context);

void first_load(Context& context);
void many_joins(Context& context);
void many_loads(Context& context);
void target_lag(Context& context);
void backfill(Context& context);

// citus.cpp
void citus_rows(Context& context);
void citus_run(Context& context);

// pg_ivm.cpp
void against_pg_ivm(Context& context);
void on_commit(Context& context);

// time_series.cpp
void time_series(Context& context);
void first_load_of_history(Context& context);

// writers.cpp
void bulk_writes(Context& context);
void pgbench(Context& context);

void merge(Context& context);

}  // namespace incremental_load::bench
