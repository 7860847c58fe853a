#!/usr/bin/env bash
# merge and diff give a distributed target what they give its local twin.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
# shellcheck source=test/scenarios/include/citus.sh
source test/scenarios/include/citus.sh

sql >/dev/null <<'SQL'
CREATE TABLE stock (id bigint PRIMARY KEY, status text CHECK (status <> 'bad'), customer int);
CREATE TABLE stock_is (LIKE stock INCLUDING ALL);
SELECT create_distributed_table('stock', 'id', colocate_with => 'orders');
CREATE TABLE typed ("ID" text, status text, customer text);
CREATE TABLE few (id bigint);
INSERT INTO few VALUES (1), (2), (3);
CREATE TABLE few_spread (id bigint);
SELECT create_distributed_table('few_spread', 'id', colocate_with => 'orders');
INSERT INTO few_spread VALUES (4), (5);
SQL

# both STAGING ARGUMENTS COUNTS
both() {
  local counts="staged, inserted, updated, deleted, rejected" differences="d::text FROM diff('$1'"
  expect "SELECT $differences, 'stock', $2) d ORDER BY 1" \
    "$(sql "SELECT $differences, 'stock_is', $2) d ORDER BY 1")"
  expect "SELECT $counts FROM merge('$1', 'stock_is', $2)" "$3"
  expect "SELECT $counts FROM merge('$1', 'stock', $2)" "$3"
  expect_fresh stock
}

echo "From co-located shards"
both orders "key => '{id}'" "4000|4000|0|0|0"
sql "UPDATE orders SET status = 'paid' WHERE id <= 20; DELETE FROM orders WHERE id > 3990"
expect_error "SELECT merge('orders', 'stock', max_updates => 19)" "23514.*would update 20 rows"
expect_error "SELECT merge('orders', 'stock', on_missing => 'delete', max_deletes => '0.2%')" \
  "would delete 10 rows of 4000"
expect_fresh stock
both orders "on_missing => 'delete', history => 'table'" "3990|0|20|10|0"
expect "SELECT count(*), count(DISTINCT valid_to) FROM stock_history" "30|1"

echo "From a local table, as people type it"
expect_error "SELECT merge('typed', 'stock', on_missing => 'delete')" "staging is empty.*3990 rows"
sql "INSERT INTO typed VALUES (' 1 ', 'new', '7'), ('9000', 'new', ' 8'), ('9001', 'bad', '1'), ('9002', 'new', 'x')"
both typed "on_bad_row => 'reject'" "4|1|1|0|2"
expect "SELECT count(*) FROM rejects WHERE target = 'stock'::regclass" 2
sql "DELETE FROM typed WHERE \"ID\" > '9'"
both typed "on_missing => 'delete', scope => 'few'" "1|0|0|2|0"
both typed "on_missing => 'delete', scope => 'few_spread'" "1|0|0|2|0"

echo "Whatever the client's encoding"
sql "UPDATE typed SET status = chr(252); UPDATE orders SET status = chr(228) WHERE id = 1"
for staging in typed orders; do
  PGCLIENTENCODING=LATIN1 sql "SELECT FROM merge('$staging', 'stock')"
  expect "SELECT status FROM stock WHERE id = 1" "$(sql "SELECT status FROM $staging ORDER BY $staging LIMIT 1")"
done

echo "What cannot be done is refused"
expect_error "SELECT merge('orders', 'stock', key => '{customer}')" '0A000.*"id", which is not in the key'
expect_error "SELECT merge('region', 'region')" "0A000.*distributed by Citus"
sql "INSERT INTO typed VALUES ('seven', 'new', '1')"
expect_error "SELECT merge('typed', 'stock')" '22P02.*"seven"'
as_admin sql "CREATE ROLE guest LOGIN; GRANT USAGE ON SCHEMA shop TO guest; GRANT ALL ON stock, orders TO guest"
PGUSER=guest expect_error "SELECT merge('orders', 'stock')" "42501.*must be owner"

sql "DROP TABLE stock"
expect_nothing_left
