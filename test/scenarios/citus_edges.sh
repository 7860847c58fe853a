#!/usr/bin/env bash
# Where loads meet Citus's own commands and its rules for transactions, they work or say what to do.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
# shellcheck source=test/scenarios/include/citus.sh
source test/scenarios/include/citus.sh

# beside_orders NAME COLUMNS
beside_orders() {
  sql "CREATE TABLE $1 ($2); SELECT FROM create_distributed_table('$1', 'id', colocate_with => 'orders')"
}

echo "Shards lack defaults that come from a sequence"
sql "CREATE SEQUENCE keys"
for column in "bigserial" "bigint GENERATED ALWAYS AS IDENTITY" "text DEFAULT 'k' || nextval('keys')"; do
  beside_orders numbered "sk $column, id bigint PRIMARY KEY"
  expect_error "SELECT create_load('numbered', 'SELECT id FROM orders')" '0A000.*"sk".*sequence'
  expect_error "SELECT merge('orders', 'numbered')" '0A000.*"sk".*sequence'
  sql "DROP TABLE numbered"
done
beside_orders numbered "sk uuid DEFAULT gen_random_uuid(), id bigserial PRIMARY KEY"
expect "SELECT inserted FROM merge('orders', 'numbered')" 4000
expect "SELECT count(DISTINCT sk) FROM numbered" 4000

echo "After a parallel query"
sql "CREATE TABLE few AS SELECT 5001::bigint AS id"
beside_orders fresh "id bigint PRIMARY KEY"
expect "BEGIN; SELECT count(*) FROM fresh; SELECT inserted FROM merge('few', 'fresh'); COMMIT" $'0\n1'
expect "TABLE fresh" 5001
creation="SELECT inserted FROM create_load('by_status', 'SELECT status, count(*) FROM orders GROUP BY 1')"
expect_error "BEGIN; SELECT count(*) FROM orders; $creation" "HINT.*multi_shard_modify_mode = sequential"
expect "BEGIN; SET LOCAL citus.multi_shard_modify_mode = sequential; SELECT count(*) FROM orders;
        $creation; COMMIT" $'4000\n1'
sql "INSERT INTO few VALUES (NULL)"
expect_error "SELECT merge('few', 'fresh', on_bad_row => 'reject')" '22004.*"id" of staging is NULL'

echo "Roles"
load early "SELECT id, status FROM orders WHERE id < 100" "history => 'table'"
as_admin sql "CREATE ROLE member LOGIN IN ROLE app; CREATE ROLE team; GRANT team TO app;
              GRANT ALL ON SCHEMA shop TO team; GRANT SELECT, TRIGGER ON orders TO team"
write_and_run="UPDATE orders SET status = 'seen' WHERE id = 1; SELECT updated FROM run('early'); COMMIT"
PGUSER=member expect_error "BEGIN; $write_and_run" "HINT.*SET LOCAL ROLE app"
PGUSER=member expect "BEGIN; SET LOCAL ROLE app; $write_and_run" 1
sql "ALTER TABLE early OWNER TO team"
expect "SELECT pending_changes IS NULL FROM loads WHERE target = 'early'::regclass" t
expect_error "SELECT run('early')" "HINT.*ALTER ROLE team LOGIN"
as_admin sql "ALTER ROLE team LOGIN"
expect_run early full
sql "REVOKE SELECT ON orders FROM team"
expect_error "SELECT run('early')" "HINT.*GRANT SELECT"
sql "ALTER TABLE early OWNER TO app"
expect_run early full

echo "verify"
expect "SELECT count(*) FROM verify('early', 'id IN (TABLE few)')" 0
sql "CREATE TABLE timed (id int, at timestamptz); SELECT FROM create_distributed_table('timed', 'id');
     INSERT INTO timed VALUES (1, '2025-01-01 20:00+00')"
sql "SET TimeZone = 'Asia/Tokyo'; SELECT FROM create_load('days', 'SELECT DISTINCT at::date FROM timed')"
expect "SELECT at, (SELECT count(*) FROM verify('days')) FROM days" "2025-01-02|0"
sql "DROP TABLE days, timed"

echo "A distributed schema takes no target"
as_admin sql "CREATE SCHEMA tenant AUTHORIZATION app; SELECT FROM citus_schema_distribute('tenant')"
expect_error "SELECT create_load('tenant.t', 'SELECT id FROM orders')" "0A000.*schema that Citus"

echo "Changing the number of shards"
reshard="SELECT FROM alter_distributed_table('orders', shard_count => 3, cascade_to_colocated => true)"
sql "DROP VIEW early_is"
expect_error "$reshard" '2BP01.*cannot rebuild "shop.orders".*load "shop.by_status" and load "shop.early"'
expect_error "SELECT undistribute_table('early')" '2BP01.*load "shop.early"'
expect_error "SELECT undistribute_table('fresh')" "HINT.*DROP TABLE shop.fresh_anchor"
saved=$(sql "SELECT sql FROM definitions()")
sql "SELECT drop_load(target) FROM loads; DROP TABLE fresh_anchor, numbered_anchor" >/dev/null
sql "$reshard"
sql "$saved" >/dev/null
expect "SELECT count(*) FROM early_history WHERE id = 1" 1
sql "UPDATE orders SET status = 'later' WHERE id = 2"
expect "SELECT strategy, updated FROM run('early')" "incremental|1"
expect "SELECT strategy, inserted FROM run('by_status')" "incremental|1"

echo "With shards on the coordinator"
as_admin sql "SELECT FROM citus_set_node_property('$SANDBOX/main', 5432, 'shouldhaveshards', true)"
as_admin sql "SELECT FROM rebalance_table_shards(shard_transfer_mode => 'block_writes',
                                                 rebalance_strategy => 'by_shard_count')"
sql "CALL run_all()"
sql "UPDATE orders SET status = 'last' WHERE id < 50"
expect "SELECT strategy, updated FROM run('early')" "incremental|49"
expect "SELECT string_agg(name, ' ' ORDER BY name) FROM bookmarks" "by_status early"
as_admin sql "DROP EXTENSION incremental_load CASCADE"
expect "SELECT count(*) FROM early WHERE status = 'last'" 49
