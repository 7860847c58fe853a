#include "soak/flatness.hpp"

#include <array>
#include <iostream>
#include <stdexcept>

#include "soak/workload.hpp"

namespace incremental_load::soak {
namespace {

using support::Connection;

struct Gauge {
  const char* name;
  const char* query;
  int64_t allowed_growth;
};

// Memory contexts miss the C++ heap, which the process's private memory includes.
constexpr std::array<Gauge, 4> kGauges = {{
    {"kB in memory contexts",
     "SELECT sum(used_bytes)::bigint / 1024 FROM pg_backend_memory_contexts", 1024},
    {"kB of private memory",
     R"(SELECT substring(pg_read_file('/proc/self/status') FROM 'RssAnon:\s*(\d+)'))", 3072},
    {"rows ever written to the catalogs",
     "SELECT sum(n_tup_ins + n_tup_upd) FROM pg_stat_sys_tables "
     "WHERE schemaname = 'pg_catalog' AND relname NOT LIKE 'pg_statistic%'",
     0},
    {"rows in the extension's tables",
     R"(SELECT sum(count_rows(objid)) FROM pg_depend JOIN pg_class ON oid = objid
        WHERE classid = 'pg_class'::regclass AND deptype = 'e' AND relkind = 'r')",
     100},
}};

// Only a superuser can read them. Statistics tell which catalog rows were written, and not only
// which are left.
std::vector<int64_t> read_gauges(Connection& connection) {
  connection.execute("RESET SESSION AUTHORIZATION; SELECT pg_stat_force_next_flush()");
  std::vector<int64_t> readings;
  for (const Gauge& gauge : kGauges) readings.push_back(connection.execute(gauge.query).integer());
  return readings;
}

}  // namespace

void require_flat_use(uint64_t seed, int runs) {
  support::Random random(seed);
  Connection connection(kDatabase);
  connection.execute(R"(
      SET incremental_load.enable_full_fallback = off;
      SET incremental_load.max_runs = 5;
      -- Rare sizes of change go on bringing new plans, so their cache must be full from the start.
      SET incremental_load.plan_cache_size = '2MB';
      CREATE FUNCTION count_rows(relation regclass, OUT total bigint) LANGUAGE plpgsql
          AS 'BEGIN EXECUTE ''SELECT count(*) FROM '' || relation INTO total; END')");
  const std::vector<std::string> names = targets();
  const auto work = [&](int count) {
    connection.execute(std::string("SET SESSION AUTHORIZATION ") + kOwner);
    for (int i = 0; i < count; ++i) {
      connection.execute(random_write(random, random.below(kWriters)));
      run(connection, names[i % names.size()]);
      require_expected_warnings(connection, kOwner);
    }
  };

  // Caches fill during the first runs, and while the gauges are first read.
  read_gauges(connection);
  work(runs / 4);
  const std::vector<int64_t> before = read_gauges(connection);
  work(runs - runs / 4);
  const std::vector<int64_t> after = read_gauges(connection);

  std::string grown;
  for (size_t i = 0; i < kGauges.size(); ++i) {
    std::cout << kGauges.at(i).name << ": " << before[i] << " after " << runs / 4 << " runs, "
              << after[i] << " after " << runs << '\n';
    if (after[i] - before[i] > kGauges.at(i).allowed_growth) grown = kGauges.at(i).name;
  }
  if (!grown.empty()) throw std::runtime_error("there are ever more " + grown);
}

}  // namespace incremental_load::soak
