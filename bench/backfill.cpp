// A first load in batches, against one in a single transaction.
#include <future>

#include "bench/benchmarks.hpp"
#include "bench/database.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using support::fill;

constexpr const char* kBackfill = "CALL incremental_load.backfill('target')";

// Ends its backend when half the rows are in, and calls it again. Rows are written on both sides of
// the frontier all the while. Returns the number of those transactions.
int kill_halfway(int64_t rows) {
  support::Connection writer = connect("backfill");
  int writes = 0;
  for (const bool is_killed : {true, false}) {
    support::Connection filler = connect("backfill");
    const std::string pid = std::to_string(filler.backend_pid());
    auto filling = std::async(std::launch::async, [&] { filler.execute(kBackfill); });
    while (filling.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
      const int64_t id = ++writes * int64_t{15485863} % rows;
      writer.execute(
          fill("UPDATE sale SET amount = amount + 1 WHERE id = {0};"
               "DELETE FROM sale WHERE id = {0} + 1",
               {std::to_string(id)}));
      if (is_killed &&
          writer.execute("SELECT coalesce(max(id), 0) FROM target").integer() > rows / 2)
        writer.execute("SELECT pg_terminate_backend(" + pid + ")");
    }
    try {
      filling.get();
    } catch (const support::SqlError&) {
      if (!is_killed) throw;
    }
  }
  writer.execute(run_statement("target"));
  return writes;
}

}  // namespace

void backfill(Context& context) {
  const std::string rows = std::to_string(static_cast<int64_t>(20e6 * context.scale));
  const std::string query =
      "SELECT s.id, c.region, s.amount FROM sale s JOIN customer c ON c.id = s.customer_id";
  support::Connection connection = connect_to_new("backfill");
  connection.execute(fill(R"(
      CREATE TABLE customer AS SELECT id, id % 12 AS region FROM generate_series(0, 19999) id;
      CREATE TABLE sale AS SELECT id, (id * 7919 % 20000)::int AS customer_id, id % 997 AS amount
          FROM (SELECT generate_series(1, {0}::bigint) AS id) ids;
      ALTER TABLE customer ADD PRIMARY KEY (id);
      ALTER TABLE sale ADD PRIMARY KEY (id);
      CREATE INDEX ON sale (customer_id))",
                          {rows}));
  connection.execute("VACUUM ANALYZE");
  connection.execute("CHECKPOINT");
  const std::string creation = "SELECT incremental_load.create_load('target', '" + query + "'";
  const double theirs = milliseconds_of(connection, creation + ")");
  connection.execute("DROP TABLE target; CHECKPOINT");

  // A backend of its own, for the peak of its memory.
  connection = connect("backfill");
  double ours = milliseconds_of(connection, creation + ", populate => false)");
  ours += milliseconds_of(connection, kBackfill);
  const std::string peak =
      support::Connection()
          .execute(fill(
              R"(SELECT substring(pg_read_file('/proc/{0}/status') FROM 'VmHWM:\s*(\d+)')::int / 1024)",
              {connection.execute("SELECT pg_backend_pid()").text()}))
          .text();
  const std::string longest =
      connection
          .execute("SELECT round(extract(epoch FROM max(duration)), 2) FROM incremental_load.runs")
          .text();
  require_same_rows(connection, "target", "(" + query + ")");
  connection.execute("DROP TABLE target; " + creation + ", populate => false)");
  const int writes = kill_halfway(std::stoll(rows));
  require_same_rows(connection, "target", "(" + query + ")");
  connection.execute("DROP TABLE target, sale");
  context.report.add({"A backfill of a join of " + rows + " rows",
                      "a plain first load",
                      Comparison::Ratio::kTimesTheirTime,
                      {{"join", ours, theirs}}});
  context.report.add_line(
      "That backfill", "",
      fill("{0} MB at most, with shared buffers; longest transaction {1} s", {peak, longest}));
  context.report.add_line(
      "The same, killed halfway and called again", "",
      fill("equal to its query, after {0} transactions of a writer", {std::to_string(writes)}));
}

}  // namespace incremental_load::bench
