#include "bench/shop.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "bench/database.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {
namespace {

using std::to_string;
using support::fill;

// In `row` and `update`, {0} is the number of customers and {1} differs from round to round.
// Citus wants the expressions of an update to be immutable.
struct Table {
  const char* name;
  int rows_per_customer;
  const char* columns;
  const char* row;
  const char* update;
};

constexpr std::array<Table, 5> kTables = {{
    {"customer", 1, "name text NOT NULL, segment text, region_id int, credit numeric(12, 2)",
     "'customer ' || id, (ARRAY['retail', 'trade', 'public', NULL])[pick(id, 1, 4)], "
     "nullif(pick(id, 2, 13), 13), pick(id, 3, 1000) * 10.25",
     "name = 'customer ' || id::text || '.{1}', region_id = pick(id, {1}, 12)"},
    {"product", 1, "name text NOT NULL, category text, price numeric(10, 2) NOT NULL",
     "'product ' || id, 'category ' || nullif(pick(id, 4, 21), 21), pick(id, 5, 20000) / 100.0",
     "name = 'product ' || id::text || '.{1}', category = 'category ' || pick(id, {1}, 20)::text"},
    {"orders", 10, "customer_id bigint, ordered_on date NOT NULL, status text NOT NULL, note text",
     "pick(id, 6, {0}), DATE '2024-01-01' + (id * 73 / {0})::int, "
     "(ARRAY['open', 'paid', 'paid', 'shipped', 'cancelled'])[pick(id, 7, 5)], md5(id::text)",
     "status = CASE status WHEN 'open' THEN 'paid' ELSE 'open' END, ordered_on = ordered_on + 1"},
    {"line", 40,
     "order_id bigint NOT NULL, product_id bigint NOT NULL, quantity int NOT NULL, amount "
     "numeric(12, 2)",
     "(id + 3) / 4, pick(id, 8, {0}), pick(id, 9, 10), pick(id, 10, 50000) / 100.0",
     "amount = pick(id, {1}, 50000) / 100.0"},
    {"event", 10, "customer_id bigint, at timestamptz NOT NULL, kind text, value int",
     "pick(id, 11, {0}), TIMESTAMPTZ '2024-01-01 00:00+00' + pick(id, 12, 17520) * interval '1 "
     "hour', "
     "(ARRAY['view', 'view', 'cart', 'refund', NULL])[pick(id, 13, 5)], pick(id, 14, 100)",
     "value = value % 100 + 1, at = timezone('UTC', timezone('UTC', at) + interval '1 hour')"},
}};

constexpr const char* kPreamble = R"(
    CREATE FUNCTION pick(id bigint, salt int, choices bigint) RETURNS bigint IMMUTABLE
        RETURN 1 + abs(hashint8extended(id, salt) % choices);
    CREATE TABLE region (id int PRIMARY KEY, name text NOT NULL);
    INSERT INTO region SELECT id, 'region ' || id FROM generate_series(1, 12) id)";

constexpr const char* kIndexes = R"(
    CREATE INDEX ON customer (region_id);
    CREATE INDEX ON product (category);
    CREATE INDEX ON orders (customer_id);
    CREATE INDEX ON orders (ordered_on);
    CREATE INDEX ON line (order_id);
    CREATE INDEX ON line (product_id);
    CREATE INDEX ON event (customer_id))";

std::string insertion(const Table& table, int64_t customers, int64_t after_id, int64_t rows) {
  return fill("INSERT INTO {0} SELECT id, {1} FROM generate_series({2}::bigint, {3}) id;",
              {table.name, fill(table.row, {to_string(customers)}), to_string(after_id + 1),
               to_string(after_id + rows)});
}

// Ids scattered over the table: stepping by a prime visits none twice.
std::string scattered_ids(int64_t first_step, int64_t count, int64_t last_id) {
  return fill(
      "id = ANY (ARRAY(SELECT 1 + step * 15485863 % {2} FROM generate_series({0}::bigint, {1}) "
      "step))",
      {to_string(first_step), to_string(first_step + count - 1), to_string(last_id)});
}

}  // namespace

Shop::Shop(const std::string& database, double scale)
    : Shop(database, connect_to_new(database), scale) {}

Shop::Shop(std::string database, support::Connection connection, double scale)
    : database_(std::move(database)),
      connection_(std::move(connection)),
      customers_(std::max<int64_t>(10, std::llround(20000 * scale))) {
  connection_.execute(kPreamble);
  for (const Table& table : kTables) {
    last_ids_[table.name] = customers_ * table.rows_per_customer;
    connection_.execute(
        fill("CREATE TABLE {0} (id bigint, {1}); {2} ALTER TABLE {0} ADD PRIMARY KEY (id)",
             {table.name, table.columns, insertion(table, customers_, 0, last_ids_[table.name])}));
  }
  connection_.execute(kIndexes);
  settle();
}

std::string Shop::changes(double share, const std::string& query, Statements statements) {
  std::string sql;
  ++round_;
  for (const Table& table : kTables) {
    if (!query.empty() && query.find(std::string(" ") + table.name + " ") == std::string::npos)
      continue;
    const double wanted = share * static_cast<double>(customers_ * table.rows_per_customer) / 3;
    const int64_t rows = std::max<int64_t>(1, std::llround(wanted));
    int64_t& last_id = last_ids_[table.name];
    const int64_t first_step = int64_t{round_} * 1299709;
    const int64_t batch = statements == Statements::kOneForEachRow ? 1 : rows;
    for (int64_t done = 0; done < rows; done += batch) {
      sql += fill("UPDATE {0} SET {1} WHERE {2}; DELETE FROM {0} WHERE {3}; {4}",
                  {table.name, fill(table.update, {"", to_string(100 + round_)}),
                   scattered_ids(first_step + done, batch, last_id),
                   scattered_ids(first_step + rows + done, batch, last_id),
                   insertion(table, customers_, last_id + done, batch)});
    }
    last_id += rows;
  }
  return sql;
}

void Shop::create_load(const std::string& target, const Query& query) {
  connection_.execute(fill("SELECT incremental_load.create_load('{0}', {1})",
                           {target, support::quote_literal(query.sql)}));
}

void Shop::settle() {
  connection_.execute("VACUUM ANALYZE");
  connection_.execute("CHECKPOINT");
}

std::string run_statement(const std::string& target, const std::string& options) {
  return fill("SELECT strategy FROM incremental_load.run('{0}'{1})",
              {target, options.empty() ? "" : ", " + options});
}

void require_same_rows(support::Connection& connection, const std::string& left,
                       const std::string& right) {
  const auto digest = [&](const std::string& relation) {
    return connection.execute("SELECT sum(hashtextextended(r::text, 0)) FROM " + relation + " r")
        .text();
  };
  if (digest(left) != digest(right)) throw std::runtime_error(left + " differs from " + right);
}

}  // namespace incremental_load::bench
