// merge() of a full extract, against the SQL that a careful user would write for it.
#include <algorithm>

#include "bench/benchmarks.hpp"
#include "bench/database.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using std::to_string;
using support::fill;

constexpr const char* kRows = R"(
    SELECT id, 'name ' || id AS name, md5(id::text) AS token, id % 1000 AS shop,
           nullif(id % 7, 0) AS grade, (id % 9973)::numeric(12, 2) AS amount,
           (id % 97)::numeric(6, 2) AS rate, DATE '2024-01-01' + id % 730 AS day,
           TIMESTAMPTZ '2024-01-01 00:00+00' + id * interval '1 second' AS modified,
           id % 2 = 0 AS is_active, 'city ' || id % 500 AS city, id * 31::bigint AS reference
    FROM generate_series({0}, {1}) id)";

std::string hand_written_merge() {
  const std::string columns =
      "{0}name, {0}token, {0}shop, {0}grade, {0}amount, {0}rate, {0}day, "
      "{0}modified, {0}is_active, {0}city, {0}reference";
  return fill(R"(
      MERGE INTO theirs t USING staging s ON s.id = t.id
      WHEN MATCHED AND ({1}) IS DISTINCT FROM ({2}) THEN UPDATE SET ({0}) = ({2})
      WHEN NOT MATCHED THEN INSERT VALUES (s.id, {2});
      DELETE FROM theirs t WHERE NOT EXISTS (SELECT FROM staging s WHERE s.id = t.id))",
              {fill(columns, {""}), fill(columns, {"t."}), fill(columns, {"s."})});
}

// Each round has a new extract, in the given order.
Measurement time_merges(int rows, const std::string& order) {
  support::Connection connection = connect_to_new("merge");
  connection.execute("CREATE UNLOGGED TABLE source AS " + fill(kRows, {"1", to_string(rows)}));
  for (const char* table : {"ours", "theirs"}) {
    connection.execute(
        fill("CREATE TABLE {0} AS TABLE source; ALTER TABLE {0} ADD PRIMARY KEY (id)", {table}));
  }
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < 2; ++round) {
    const int last_id = rows + round * (rows / 300);
    connection.execute(
        fill("UPDATE source SET amount = amount + 1 WHERE id % 300 = {0};"
             "DELETE FROM source WHERE id % 300 = 150 + {0}; INSERT INTO source {1};"
             "CREATE TABLE staging AS TABLE source ORDER BY {2}",
             {to_string(round),
              fill(kRows, {to_string(last_id + 1), to_string(last_id + rows / 300)}), order}));
    connection.execute("VACUUM ANALYZE staging, ours, theirs");
    connection.execute("CHECKPOINT");
    theirs.push_back(milliseconds_of(connection, hand_written_merge()));
    ours.push_back(milliseconds_of(
        connection, "SELECT incremental_load.merge('staging', 'ours', on_missing => 'delete')"));
    connection.execute("DROP TABLE staging");
  }
  require_same_rows(connection, "ours", "theirs");
  connection.execute("DROP TABLE source, ours, theirs");
  return {"12 columns", median(ours), median(theirs)};
}

}  // namespace

void merge(Context& context) {
  const int rows = std::max(300, static_cast<int>(1000000 * context.scale));
  for (const auto& [name, order] : {std::pair("key", "id"), std::pair("shuffled", "random()")}) {
    context.report.add({fill("merge of {0} rows in {1} order, 1% changed", {to_string(rows), name}),
                        "a guarded MERGE and DELETE",
                        Comparison::Ratio::kTimesFaster,
                        {time_merges(rows, order)}});
  }
}

}  // namespace incremental_load::bench
