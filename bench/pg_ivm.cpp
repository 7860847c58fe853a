// pg_ivm does its work inside the writing statements, so both sides are charged what they add to
// the same writes on untracked tables. The run is in the writers' transaction, so each commits
// once.
#include <array>
#include <sstream>

#include "bench/benchmarks.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using support::fill;

constexpr size_t kRounds = 33;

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

bool has_pg_ivm(Context& context, const std::string& work) {
  if (support::Connection()
          .execute("SELECT FROM pg_available_extensions WHERE name = 'pg_ivm'")
          .rows() > 0)
    return true;
  context.report.add_line(work + "skipped", "pg_ivm", "pg_ivm is not installed");
  return false;
}

// Only a superuser can load its library.
void load_pg_ivm(Shop& shop) {
  shop.connection() = support::Connection(shop.database());
  shop.connection().execute(
      "CREATE EXTENSION pg_ivm; LOAD 'pg_ivm'; SET search_path = public, pgivm");
}

// Of one transaction, on average. Each statement writes one row, and each table gets its share.
double time_transactions(Shop& shop, const Query& query, size_t statements) {
  std::vector<std::string> transactions;
  std::istringstream script(shop.changes(kSmallShare, query.sql, Shop::Statements::kOneForEachRow));
  size_t count = 0;
  for (std::string statement; std::getline(script, statement, ';');) {
    if (statement.find_first_not_of(" \n") == std::string::npos) continue;
    if (count++ % statements == 0) transactions.emplace_back();
    transactions.back() += statement + ";";
  }
  double time = 0;
  for (const std::string& each : transactions) time += milliseconds_of(shop.connection(), each);
  return time / static_cast<double>(transactions.size());
}

// Three shops with the same rows, which get the same writes.
struct Shops {
  Shop untracked;
  Shop ours;
  Shop theirs;

  std::array<Shop*, 3> all() { return {&untracked, &ours, &theirs}; }

  Measurement time_upkeep(const Query& query, Shop::Statements statements) {
    const std::array turns = all();
    std::vector<double> our_times;
    std::vector<double> their_times;
    for (size_t round = 0; round < kRounds; ++round) {
      std::map<Shop*, double> times;
      for (size_t turn = round; turn < round + turns.size(); ++turn) {
        Shop* shop = turns.at(turn % turns.size());
        times[shop] =
            milliseconds_of(shop->connection(), shop->changes(kSmallShare, query.sql, statements) +
                                                    (shop == &ours ? run_statement("target") : ""));
      }
      our_times.push_back(times[&ours] - times[&untracked]);
      their_times.push_back(times[&theirs] - times[&untracked]);
    }
    return {query.name, median(our_times), median(their_times)};
  }
};

}  // namespace

void against_pg_ivm(Context& context) {
  const std::string work = "Writes to 0.01% of the sources, and the run: ";
  if (!has_pg_ivm(context, work)) return;
  Shops shops{{"untracked", context.scale}, {"tracked", context.scale}, {"ivm", context.scale}};
  load_pg_ivm(shops.theirs);
  const auto ratio = Comparison::Ratio::kTimesFaster;
  Comparison in_bulk{work + "three statements a table", "pg_ivm", ratio};
  Comparison by_row{work + "a statement a row", "pg_ivm", ratio};
  for (const Query& query : context.queries) {
    if (!create_immv(shops.theirs.connection(), query)) continue;
    shops.ours.create_load("target", query);
    // Or its backend alone would have yet to touch the sources' pages.
    shops.untracked.connection().execute("CREATE TABLE target AS " + query.sql);
    for (Shop* shop : shops.all()) shop->settle();
    in_bulk.measurements.push_back(shops.time_upkeep(query, Shop::Statements::kThreeForEachTable));
    by_row.measurements.push_back(shops.time_upkeep(query, Shop::Statements::kOneForEachRow));
    require_same_rows(shops.ours.connection(), "target", "(" + query.sql + ")");
    for (Shop* shop : shops.all()) shop->connection().execute("DROP TABLE target");
  }
  context.report.add(in_bulk);
  context.report.add(by_row);
  context.report.add_line("Queries that pg_ivm keeps", "",
                          fill("{0} of {1}", {std::to_string(in_bulk.measurements.size()),
                                              std::to_string(context.queries.size())}));
}

void on_commit(Context& context) {
  const std::string work = "Transactions under on_commit: ";
  if (!has_pg_ivm(context, work)) return;
  Shop ours("tracked", context.scale);
  Shop theirs("ivm", context.scale);
  load_pg_ivm(theirs);
  const auto ratio = Comparison::Ratio::kTimesFaster;
  std::map<size_t, Comparison> comparisons = {
      {1, {work + "one statement each", "pg_ivm", ratio}},
      {10, {work + "ten statements each", "pg_ivm", ratio}}};
  for (const Query& query : context.queries) {
    if (!create_immv(theirs.connection(), query)) continue;
    ours.create_load("target", query);
    ours.connection().execute("SELECT incremental_load.alter_load('target', on_commit => true)");
    for (Shop* shop : {&ours, &theirs}) shop->settle();
    for (auto& [statements, comparison] : comparisons) {
      std::map<Shop*, std::vector<double>> times;
      for (int round = 0; round < 9; ++round) {
        for (Shop* shop : {&ours, &theirs})
          times[shop].push_back(time_transactions(*shop, query, statements));
      }
      comparison.measurements.push_back({query.name, median(times[&ours]), median(times[&theirs])});
    }
    require_same_rows(ours.connection(), "target", "(" + query.sql + ")");
    for (Shop* shop : {&ours, &theirs}) shop->connection().execute("DROP TABLE target");
  }
  for (const auto& [statements, comparison] : comparisons) context.report.add(comparison);
}

}  // namespace incremental_load::bench
