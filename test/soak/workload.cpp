#include "soak/workload.hpp"

#include <array>
#include <stdexcept>

#include "support/text.hpp"

namespace incremental_load::soak {
namespace {

using std::to_string;
using support::fill;

// Writers never insert into event_past, so it can always be attached again.
constexpr const char* kSources = R"(
    CREATE TABLE customer (id int PRIMARY KEY, region int, label text, spare int, remark text);
    CREATE TABLE orders (id int PRIMARY KEY, customer_id int, amount numeric(8, 2), note text,
                         remark text);
    CREATE TABLE event (customer_id int, day int, value int) PARTITION BY RANGE (day);
    CREATE TABLE event_past PARTITION OF event FOR VALUES FROM (MINVALUE) TO (0);
    CREATE TABLE event_early PARTITION OF event FOR VALUES FROM (0) TO (5);
    CREATE TABLE event_late PARTITION OF event FOR VALUES FROM (5) TO (MAXVALUE);
    CREATE TABLE attaching ();
    CREATE TABLE tariff (region int PRIMARY KEY, rate int);
    CREATE TABLE planet (region int PRIMARY KEY, name varchar(20));
    INSERT INTO tariff SELECT i, i FROM generate_series(1, 7) i;
    INSERT INTO planet SELECT i, 'planet ' || i FROM generate_series(1, 7) i;
    CREATE TABLE gauge (day int NOT NULL, value int) PARTITION BY RANGE (day);
    CREATE TABLE gauge_0 PARTITION OF gauge FOR VALUES FROM (0) TO (1);
    CREATE TABLE gauge_leaving PARTITION OF gauge FOR VALUES FROM (-5) TO (0);
    INSERT INTO gauge SELECT i % 6 - 5, i FROM generate_series(1, 600) i;
    CREATE INDEX ON orders (customer_id);
    CREATE INDEX ON event (customer_id);
    INSERT INTO customer SELECT i, nullif(i % 8, 0), 'customer ' || i FROM generate_series(0, 299) i;
    INSERT INTO orders SELECT i, i * 7 % 300, i % 100 FROM generate_series(0, 2999) i;
    INSERT INTO event SELECT i % 300, i % 13 - 3, i % 50 FROM generate_series(0, 1999) i;
    ANALYZE customer, orders, event;
    CREATE TABLE ledger_0 (account int, entry text);
    CREATE TABLE ledger_1 (LIKE ledger_0);
    CREATE TABLE ledger_2 (LIKE ledger_0);
    CREATE TABLE ledger_3 (LIKE ledger_0);
    CREATE VIEW ledger AS
        TABLE ledger_0 UNION ALL TABLE ledger_1 UNION ALL TABLE ledger_2 UNION ALL TABLE ledger_3)";

constexpr const char* kLowLimit = "512kB";

struct Load {
  const char* target;
  const char* query;
  const char* options = "";
  // In a view, the query would stand in the way of swaps and of new types.
  bool is_checked_as_text = false;
};

constexpr std::array<Load, 14> kLoads = {{
    {"large_order", "SELECT id, customer_id, amount, note FROM orders WHERE amount > 60"},
    {"labelled_order",
     "SELECT o.id, c.label, c.region, o.amount FROM orders o JOIN customer c ON c.id = "
     "o.customer_id"},
    {"spend",
     "SELECT c.id, count(o.id) AS orders, sum(o.amount) AS spent "
     "FROM customer c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id"},
    {"regional_total",
     "SELECT c.region, count(*) AS orders, sum(o.amount) AS total, max(o.amount) AS largest "
     "FROM orders o JOIN customer c ON c.id = o.customer_id GROUP BY c.region"},
    {"quiet_customer",
     "SELECT id FROM customer c "
     "WHERE NOT EXISTS (SELECT FROM event e WHERE e.customer_id = c.id AND e.value > 40)"},
    {"event_copy", "SELECT customer_id, day FROM event WHERE value % 3 = 0"},
    {"balance", "SELECT account, count(*), sum(length(entry)) FROM ledger GROUP BY account"},
    {"daily_event", "SELECT day, count(*), sum(value), max(value) FROM event GROUP BY day"},
    {"daily_gauge", "SELECT day, count(*), sum(value) FROM gauge GROUP BY day"},
    {"gauge_total", "SELECT count(*), sum(value) FROM gauge"},
    {"rated", "SELECT c.id, t.rate FROM customer c JOIN tariff t USING (region)", "", true},
    {"settled", "SELECT c.id, p.name FROM customer c JOIN planet p USING (region)",
     ", bind => 'name'", true},
    {"top_spender", "SELECT id, spent FROM spend ORDER BY spent DESC NULLS LAST, id LIMIT 10"},
    {"quiet_spend", "SELECT s.id, s.spent FROM spend s JOIN quiet_customer q ON q.id = s.id"},
}};

// Does the first statement if the query has a row, else the second.
std::string toggle(const std::string& query, const std::string& if_so, const std::string& if_not) {
  return fill("DO $$ BEGIN IF EXISTS ({0}) THEN {1}; ELSE {2}; END IF; END $$",
              {query, if_so, if_not});
}

std::string has_column(const char* table, const char* column) {
  return fill("SELECT FROM pg_attribute WHERE attrelid = '{0}'::regclass AND attname = '{1}'",
              {table, column});
}

std::string deployment(const Load& load, const std::string& more_options = "") {
  return fill("SELECT incremental_load.create_load('{0}', {1}, replace => true{2}{3})",
              {load.target, support::quote_literal(load.query), load.options, more_options});
}

// A view stands for each query, because it follows renames.
void create_load(support::Connection& connection, const Load& load) {
  connection.execute(deployment(load));
  if (!load.is_checked_as_text)
    connection.execute(fill("CREATE VIEW {0}_query AS {1}", {load.target, load.query}));
}

const Load* find_load(std::string_view target) {
  const auto* load = std::ranges::find(kLoads, target, &Load::target);
  return load != kLoads.end() ? load : nullptr;
}

// Of a size that is logged row by row, or of one that is not.
std::string with_any_copy_size(support::Random& random, const std::string& statement) {
  return "SET LOCAL incremental_load.max_copy_size = " + random.word({"0", "8192"}) + "; " +
         statement;
}

std::string partition_life(support::Random& random) {
  const std::string day = to_string(random.between(1, 3));
  const std::string create =
      fill(random.word(
               {"CREATE TABLE gauge_{0} PARTITION OF gauge FOR VALUES FROM ({0}) TO ({0} + 1); "
                "INSERT INTO gauge SELECT {0}, i FROM generate_series(1, 50) i",
                "CREATE TABLE gauge_{0} (LIKE gauge); "
                "INSERT INTO gauge_{0} SELECT {0}, i FROM generate_series(1, 50) i; "
                "LOCK attaching; "
                "ALTER TABLE gauge ATTACH PARTITION gauge_{0} FOR VALUES FROM ({0}) TO ({0} + 1)"}),
           {day});
  return with_any_copy_size(random,
                            toggle("SELECT FROM pg_class WHERE relname = 'gauge_" + day + "'",
                                   "DROP TABLE gauge_" + day, create));
}

std::string swap_of_planets(support::Random& random) {
  return fill(
      "CREATE TABLE new_planet (LIKE planet INCLUDING ALL); "
      "INSERT INTO new_planet SELECT region, CASE region WHEN {0} THEN 'moon {1}' ELSE name END "
      "FROM "
      "planet; DROP TABLE planet; ALTER TABLE new_planet RENAME TO planet",
      {to_string(random.between(1, 7)), to_string(random.below(100))});
}

}  // namespace

void create_workload() {
  support::recreate_database(kDatabase);
  support::Connection superuser(kDatabase);
  superuser.execute(
      fill("CREATE EXTENSION incremental_load; {0}; {1}; GRANT CREATE ON SCHEMA public TO {2}",
           {support::role_creation(kOwner), support::role_creation(kWriter), kOwner}));
  limit_log(superuser, LogLimit::kDefault);

  support::Connection owner(kDatabase, kOwner);
  owner.execute(kSources);
  owner.execute(fill("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {0}",
                     {kWriter}));
  for (const Load& load : kLoads) create_load(owner, load);
  create_load(owner, {kForgottenTarget, "SELECT account, max(entry) FROM ledger GROUP BY account"});
  owner.execute(
      fill("SELECT incremental_load.alter_load('{0}', paused => true)", {kForgottenTarget}));
  require_expected_warnings(owner, kOwner);
}

std::vector<std::string> targets() {
  std::vector<std::string> names;
  for (const Load& load : kLoads) names.emplace_back(load.target);
  return names;
}

std::string random_write(support::Random& random, int writer) {
  const auto own_id = [&](int bound) {
    return to_string(random.below(bound / kWriters) * kWriters + writer);
  };
  return fill(
      random.word(
          {"INSERT INTO orders VALUES ({1}, {3}, {2}) ON CONFLICT (id) DO UPDATE SET amount = {2}",
           "INSERT INTO orders VALUES ({1}, {3}, {2}) ON CONFLICT DO NOTHING",
           "UPDATE orders SET customer_id = {3} WHERE id = {1}",
           ("UPDATE orders SET note = (SELECT string_agg(md5(i::text), '') "
            "FROM generate_series(0, {2} * 3) i) WHERE id = {1}"),
           "DELETE FROM orders WHERE id = {1}",
           "INSERT INTO customer VALUES ({0}, {2} % 8, 'new {2}') ON CONFLICT DO NOTHING",
           "UPDATE customer SET region = nullif({2} % 8, 0) WHERE id = {0}",
           "DELETE FROM customer WHERE id = {0} AND {2} < 20",
           "INSERT INTO event SELECT {0}, {2} % 10, {2} % 50 FROM generate_series(0, {2} % 3)",
           "UPDATE event SET value = (value + {2}) % 50 WHERE customer_id = {0}",
           "UPDATE event SET day = (day + 3) % 10 WHERE customer_id = {0} AND day >= 0",
           "INSERT INTO gauge VALUES (0, {2})",
           "DELETE FROM event WHERE customer_id = {0} AND day >= {2} % 10"}),
      {own_id(300), own_id(3000), to_string(random.below(100)), to_string(random.below(300))});
}

std::string ledger_insertion(support::Random& random, int ledger) {
  return fill(
      "INSERT INTO ledger_{0} SELECT {1}, repeat(md5('{1}' || i), 12) FROM generate_series(1, {2}) "
      "i",
      {to_string(ledger), to_string(random.below(50)), random.word({"1", "1", "3", "25"})});
}

LogLimit log_limit(support::Connection& connection) {
  connection.execute("LOAD 'incremental_load'");
  const bool is_low = connection.execute("SHOW incremental_load.max_log_size").text() == kLowLimit;
  return is_low ? LogLimit::kLow : LogLimit::kDefault;
}

void limit_log(support::Connection& connection, LogLimit limit) {
  connection.execute("LOAD 'incremental_load'");
  connection.execute(
      fill("ALTER SYSTEM SET incremental_load.max_log_size = {0}",
           {limit == LogLimit::kLow ? support::quote_literal(kLowLimit) : "DEFAULT"}));
  connection.execute("SELECT pg_reload_conf()");
}

std::string random_ddl(support::Random& random) {
  return random.pick<std::string>({
      toggle(has_column("customer", "label"), "ALTER TABLE customer RENAME label TO title",
             "ALTER TABLE customer RENAME title TO label"),
      toggle(has_column("orders", "extra"), "ALTER TABLE orders DROP extra",
             "ALTER TABLE orders ADD extra int DEFAULT 1"),
      toggle("SELECT FROM pg_inherits WHERE inhrelid = 'event_past'::regclass",
             "ALTER TABLE event DETACH PARTITION event_past",
             "LOCK attaching; ALTER TABLE event ATTACH PARTITION event_past FOR VALUES FROM "
             "(MINVALUE) TO (0)"),
      toggle("SELECT FROM pg_class WHERE relname = 'by_region'", "DROP INDEX by_region",
             "CREATE INDEX by_region ON customer (region)"),
      toggle("SELECT FROM pg_class WHERE relname = 'passing'", "DROP TABLE passing",
             "PERFORM incremental_load.create_load('passing', 'SELECT id, amount FROM orders')"),
      toggle("SELECT FROM pg_class WHERE relname = 'late_copy'", "DROP TABLE late_copy",
             "PERFORM incremental_load.create_load('late_copy', 'TABLE event_late', populate => "
             "false)"),
      toggle("SELECT FROM pg_class WHERE relname = 'remarks'", "DROP TABLE remarks",
             "PERFORM incremental_load.create_load('remarks', 'SELECT o.id, o.remark || c.remark "
             "FROM orders o JOIN customer c ON c.id = o.customer_id')"),
      "DELETE FROM ledger_" + to_string(random.below(kLedgers)),
      "ALTER TABLE customer ALTER spare TYPE int USING spare + 1",
      ("ALTER TABLE orders DISABLE TRIGGER ALL; UPDATE orders SET amount = 99 - amount WHERE id % "
       "500 = 0; "
       "ALTER TABLE orders ENABLE TRIGGER ALL"),
      with_any_copy_size(random, "TRUNCATE event_late"),
      partition_life(random),
      partition_life(random),
      swap_of_planets(random),
      "TRUNCATE tariff; INSERT INTO tariff SELECT i, i * (i <> " + to_string(random.below(8)) +
          ")::int FROM generate_series(1, 7) i",
      "ALTER TABLE tariff ALTER rate TYPE " + random.word({"int", "bigint"}),
      deployment(*find_load(random.word({"rated", "settled", "daily_gauge"})),
                 ", max_rejects => " + to_string(random.below(9))),
      "VACUUM FULL " + random.word({"orders", "spend"}),
      "CLUSTER customer USING customer_pkey",
  });
}

// A kill can leave it half done.
void detach_or_attach(support::Connection& connection) {
  const std::vector<std::string> is_pending =
      connection
          .execute(
              "SELECT inhdetachpending FROM pg_inherits WHERE inhrelid = 'gauge_leaving'::regclass")
          .column();
  if (is_pending.empty()) {
    connection.execute(
        "LOCK attaching; ALTER TABLE gauge ATTACH PARTITION gauge_leaving FOR VALUES FROM (-5) TO "
        "(0)");
    return;
  }
  connection.execute("ALTER TABLE gauge DETACH PARTITION gauge_leaving " +
                     std::string(is_pending.front() == "t" ? "FINALIZE" : "CONCURRENTLY"));
}

// No lock of a reader keeps a partition from being attached, and its next query would see it.
std::string lock_sources() {
  return "LOCK attaching, customer, orders, event, gauge, tariff, planet, ledger IN ACCESS SHARE "
         "MODE";
}

std::string run(support::Connection& connection, const std::string& target) {
  const support::Result result =
      connection.execute("SELECT strategy, reason FROM incremental_load.run('" + target + "')");
  const std::string reason = result.text(0, "reason");
  if (reason.find("SQLSTATE") != std::string::npos)
    throw std::runtime_error(target + ": " + reason);
  return result.text(0, "strategy");
}

void require_expected_warnings(support::Connection& connection, const std::string& role) {
  for (const std::string& warning : connection.take_warnings()) {
    // The next statement will find that the connection is lost.
    if (warning.find("terminating connection") != std::string::npos) continue;
    if (role != kOwner || !tells_of_log_limit(warning)) throw std::runtime_error(warning);
  }
}

bool tells_of_log_limit(const std::string& warning) {
  return warning.find("incremental_load.max_log_size") != std::string::npos;
}

void require_fresh(support::Connection& connection, const std::string& target) {
  const Load* load = find_load(target);
  const std::string query = load != nullptr && load->is_checked_as_text
                                ? "(" + std::string(load->query) + ")"
                                : target + "_query";
  const std::vector<std::string> rows = connection
                                            .execute(fill(R"(
              WITH expected AS (SELECT r::text FROM {1} r), actual AS (SELECT r::text FROM {0} r)
              SELECT 'missing ' || left(r, 80) FROM (TABLE expected EXCEPT ALL TABLE actual) d UNION ALL
              SELECT 'extra ' || left(r, 80) FROM (TABLE actual EXCEPT ALL TABLE expected) d LIMIT 10)",
                                                          {target, query}))
                                            .column();
  if (rows.empty()) return;
  throw std::runtime_error(target + " differs from its query:\n" + support::join(rows, "\n"));
}

}  // namespace incremental_load::soak
