#!/usr/bin/env bash
# Loads on Citus outlast moves, splits, new workers, newly distributed sources, and failing nodes.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
# shellcheck source=test/scenarios/include/citus.sh
source test/scenarios/include/citus.sh

load by_order "SELECT o.id, r.name, sum(l.amount) AS total FROM orders o JOIN line l ON l.order_id = o.id
               LEFT JOIN region r ON r.id = o.region GROUP BY 1, 2" "history => 'table'"
load by_product "SELECT product, sum(amount), max(amount) FROM line GROUP BY 1"
load amounts "SELECT product, amount FROM line WHERE amount > 100"
targets=(by_order by_product amounts)

# expect_runs STRATEGY [REASON_PATTERN]: after more writes.
expect_runs() {
  write_sources
  for target in "${targets[@]}"; do
    expect "SELECT strategy, coalesce(reason, '') ~ '${2:-}' FROM run('$target')" "$1|t"
    expect_fresh "$target"
  done
}

# first_shard_on NAME
first_shard_on() {
  as_admin sql "SELECT min(shardid) FROM citus_shards
                WHERE table_name = 'orders'::regclass AND nodename = '$SANDBOX/$1'"
}

drop_old_shards() {
  as_admin sql "CALL citus_cleanup_orphaned_resources()"
}

echo "A move costs one full run of its shard group"
expect_runs incremental
history=$(sql "SELECT count(*) FROM by_order_history")
shard=$(first_shard_on one)
as_admin sql "SELECT citus_move_shard_placement($shard, '$SANDBOX/one', 5432, '$SANDBOX/two', 5432,
                                                'block_writes')"
expect "SELECT count(*) FROM by_order_history" "$history"
expect_runs full "on 1 of 4 shards"
drop_old_shards
expect_runs incremental
[[ $(on_workers "SELECT count(*) FROM pg_class WHERE relname ~ '^piece_' AND relkind = 'r'") == 8 ]] ||
  die "The moved shard has left a piece behind."

echo "So does one that lets writes go on, and a split"
as_admin sql "SELECT citus_move_shard_placement($shard, '$SANDBOX/two', 5432, '$SANDBOX/one', 5432)"
expect_runs full "on 1 of 4 shards"
as_admin sql "SELECT citus_split_shard_by_split_points(shardid, ARRAY[(shardminvalue::int + 500000000)::text],
                  ARRAY(SELECT nodeid FROM pg_dist_node WHERE groupid > 0), 'block_writes')
              FROM pg_dist_shard WHERE shardid = $shard"
expect_runs full "on 2 of 5 shards"
expect_runs incremental

echo "A new worker"
add_worker three
as_admin sql "SELECT FROM rebalance_table_shards(shard_transfer_mode => 'block_writes',
                                                 rebalance_strategy => 'by_shard_count')"
[[ -n $(first_shard_on three) ]] || die "No shard has moved to the new worker."
write_sources
sql "CALL run_all()"
for target in "${targets[@]}"; do expect_fresh "$target"; done
expect_runs incremental

echo "A source that is distributed later"
sql "CREATE TABLE late AS SELECT i::bigint AS id, i % 5 AS kind FROM generate_series(1, 100) i"
load kinds "SELECT kind, count(*) FROM late GROUP BY 1"
load odd "SELECT id, kind FROM late WHERE id % 2 = 1"
sql "SET citus.enable_unsafe_triggers = on;
     SELECT FROM create_distributed_table('late', 'id', colocate_with => 'orders')"
for strategy in full incremental; do
  sql "UPDATE late SET kind = kind + 1 WHERE id < 10"
  expect_run kinds $strategy
  expect_run odd $strategy
done
expect_method odd '^gathered: .*its target is not distributed'
sql "SET citus.enable_unsafe_triggers = on;
     SELECT FROM create_distributed_table('odd', 'id', colocate_with => 'orders')"
for strategy in full incremental; do
  sql "UPDATE late SET kind = kind + 1 WHERE id < 10"
  expect_run odd $strategy
done
expect_method odd '^sharded'

echo "A stopped worker fails the run, which changes nothing"
write_sources
before=$(sql "TABLE by_order" | sort | cksum)
server_stop two immediate
for target in "${targets[@]}"; do expect_error "SELECT run('$target')" "08006.*connection to the remote node"; done
expect "SELECT count(*) FROM loads WHERE pending_changes IS NULL AND lag > '0'" 5
server_start two
[[ $(sql "TABLE by_order" | sort | cksum) == "$before" ]] || die "A failed run has written rows."
expect_runs incremental

echo "A worker that has lost a run sends all its rows again"
server_stop one
as_server_user cp -a "$SANDBOX/one/data" "$SANDBOX/one/copy"
server_start one
expect_runs incremental
server_stop one
as_server_user rm -r "$SANDBOX/one/data"
as_server_user mv "$SANDBOX/one/copy" "$SANDBOX/one/data"
server_start one
expect_run by_product full
expect_run amounts full
sql "SELECT FROM run('by_order')"
expect_fresh by_order

# A node that waits for a standby, which never comes, holds a run between its two phases.
echo "A coordinator that is killed before its commit changes nothing"
write_sources
before=$(sql "TABLE by_order" | sort | cksum)
as_admin on two sql "ALTER SYSTEM SET synchronous_standby_names = 'nobody'"
as_admin on two sql "SELECT FROM pg_reload_conf()"
sql "SELECT FROM run('by_order')" 2>/dev/null &
as_admin on one wait_until "SELECT count(*) > 0 FROM pg_prepared_xacts"
server_stop main immediate
wait
as_admin on two sql "ALTER SYSTEM RESET synchronous_standby_names"
as_admin on two sql "SELECT FROM pg_reload_conf()"
server_start main
for node in one two; do as_admin on $node wait_until "SELECT count(*) = 0 FROM pg_prepared_xacts"; done
[[ $(sql "TABLE by_order" | sort | cksum) == "$before" ]] || die "Half a run has been committed."
expect_runs incremental

echo "One that is killed just after it changes everything"
for target in by_order by_product; do
  write_sources
  as_admin sql "ALTER SYSTEM SET synchronous_standby_names = 'nobody'"
  as_admin sql "SELECT FROM pg_reload_conf()"
  sql "SELECT FROM run('$target')" 2>/dev/null &
  as_admin wait_until "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND usename = 'app'"
  as_admin sql "ALTER SYSTEM RESET synchronous_standby_names"
  server_stop main immediate
  wait
  server_start main
  expect_run "$target" idle
done
expect_runs incremental

sql "DROP SCHEMA shop CASCADE"
as_admin sql "CREATE SCHEMA shop AUTHORIZATION app"
drop_old_shards
expect_nothing_left
as_admin sql "DROP EXTENSION incremental_load"
