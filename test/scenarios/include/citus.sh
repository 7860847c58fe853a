# shellcheck shell=bash
# Makes "main" the coordinator of a cluster with two workers, and has the role "app" do all that
# follows in the schema "shop". Skips the scenario where the server has no Citus.

# shellcheck source=scripts/lib/cluster.sh
source scripts/lib/cluster.sh

require_extension citus

as_admin() {
  PGUSER=postgres "$@"
}

# add_worker NAME
add_worker() {
  node_init "$1"
  server_start "$1"
  as_admin on "$1" sql "CREATE EXTENSION citus"
  as_admin sql "SELECT citus_add_node('$SANDBOX/$1', 5432)" >/dev/null
}

# load TARGET QUERY [MORE_ARGUMENTS]: also makes the view TARGET_is, of the same query.
load() {
  sql "SELECT FROM create_load('$1', \$q\$$2\$q\$${3:+, $3})"
  sql "SET citus.enable_ddl_propagation = off; CREATE VIEW $1_is AS $2"
}

# expect_fresh TARGET: it has the rows that Citus gives for its query.
expect_fresh() {
  local difference
  difference=$(diff <(sql "TABLE $1" | sort) <(sql "TABLE $1_is" | sort)) ||
    die "$1 differs from its query:"$'\n'"$(head <<<"$difference")"
}

# expect_run TARGET STRATEGY
expect_run() {
  local result
  result=$(sql "SELECT strategy, reason FROM run('$1')" 2>&1)
  [[ $result == "$2|"* ]] || die "The run of $1 was not $2: $result"
  expect_fresh "$1"
}

# expect_method TARGET PATTERN: of each source's method and reason.
expect_method() {
  expect "SELECT bool_and(method || ': ' || reason ~ '$2') FROM explain('$1')" t
}

# on_workers QUERY: prints the sum of their numbers.
on_workers() {
  as_admin sql "SELECT sum(result::int) FROM run_command_on_workers(\$q\$$1\$q\$)"
}

server_stop main
mapfile -t settings < <(citus_settings main)
server_configure main "${settings[@]}" "jit = off"
server_start main
sql "CREATE EXTENSION citus; SELECT citus_set_coordinator_host('$SANDBOX/main', 5432)" >/dev/null
add_worker one
add_worker two
sql "CREATE ROLE app LOGIN; CREATE SCHEMA shop AUTHORIZATION app"
export PGUSER=app
export PGOPTIONS="-c search_path=shop,incremental_load -c client_min_messages=warning"
PGOPTIONS+=" -c citus.shard_count=4"

sql >/dev/null <<'SQL'
CREATE TABLE region (id int PRIMARY KEY, name text NOT NULL);
CREATE TABLE orders (id bigint PRIMARY KEY, customer int, region int, status text);
CREATE TABLE line (order_id bigint, n int, product int, amount numeric(9, 2), weight float8,
                   PRIMARY KEY (order_id, n));
CREATE TABLE visit (customer int NOT NULL, day int, page text) PARTITION BY RANGE (day);
CREATE TABLE visit_old PARTITION OF visit FOR VALUES FROM (0) TO (100);
CREATE INDEX ON orders (customer);
CREATE INDEX ON orders (region);
CREATE INDEX ON visit (customer);
SELECT create_reference_table('region');
SELECT create_distributed_table('orders', 'id');
SELECT create_distributed_table('line', 'order_id', colocate_with => 'orders');
SELECT create_distributed_table('visit', 'customer');
INSERT INTO region SELECT i, 'region ' || i FROM generate_series(1, 5) i;
INSERT INTO orders SELECT i, i % 400, nullif(i % 6, 0), 'open' FROM generate_series(1, 4000) i;
INSERT INTO line SELECT i / 3 + 1, i % 3, i % 97, i % 1000 / 7.0, i % 8 / 4.0 FROM generate_series(0, 11999) i;
INSERT INTO visit SELECT i % 500, i % 100, 'page ' || i % 7 FROM generate_series(1, 3000) i;
ANALYZE region, orders, line, visit;
SQL

round=0

# Some rows of each distributed table.
write_sources() {
  round=$((round + 1))
  sql <<SQL
UPDATE line SET amount = amount + 500, weight = weight + 1 WHERE order_id % 900 = $round;
DELETE FROM line WHERE order_id = 100 + $round;
INSERT INTO orders VALUES (5000 + $round, $round, 2, 'new');
INSERT INTO line VALUES (5000 + $round, 0, 3, 12.5, 0.25);
UPDATE orders SET region = 3, customer = customer + 1 WHERE id = 200 + $round;
DELETE FROM visit WHERE customer = $round AND day = $round AND page < 'page 4';
INSERT INTO visit VALUES (30 + $round, 5, 'new'), (30 + $round, 5, 'new');
SQL
}

expect_nothing_left() {
  wait_until "SELECT count(*) = 0 FROM pg_dist_cleanup"
  expect "SELECT count(*) FROM pg_class WHERE relname ~ '_(anchor|staging)'
          AND relnamespace = 'shop'::regnamespace" 0
  local left
  left=$(on_workers "SELECT (SELECT count(*) FROM incremental_load.load_definition)
      + (SELECT count(*) FROM incremental_load.subscription)
      + (SELECT count(*) FROM incremental_load.change_log)
      + (SELECT count(*) FROM pg_trigger WHERE tgname ~ '^(incremental_load|seed)')
      + (SELECT count(*) FROM pg_class WHERE relname ~ '^(piece|stage)_|_query\$'
         AND relnamespace = 'incremental_load'::regnamespace)")
  ((left == 0)) || die "The workers still have $left things of the loads."
}
