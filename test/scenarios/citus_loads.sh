#!/usr/bin/env bash
# Sharded and gathered loads on Citus, with their options and the routines around them.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
# shellcheck source=test/scenarios/include/citus.sh
source test/scenarios/include/citus.sh

echo "The query decides the form"
totals="SELECT o.id, r.name, sum(l.amount) AS total FROM orders o JOIN line l ON l.order_id = o.id
        LEFT JOIN region r ON r.id = o.region GROUP BY 1, 2"
expect "SELECT DISTINCT method FROM explain_query(\$\$$totals\$\$)" sharded
load by_order "$totals"
load pages "SELECT customer, page FROM visit WHERE day < 50"
load by_region "SELECT r.name, count(*), avg(l.amount), sum(l.weight), count(DISTINCT o.customer) AS buyers
                FROM orders o JOIN line l ON l.order_id = o.id JOIN region r ON r.id = o.region GROUP BY 1"
load top_ten "SELECT order_id, n, amount FROM line ORDER BY amount DESC, order_id, n LIMIT 10"
load quiet "SELECT id FROM orders WHERE customer NOT IN (SELECT customer FROM visit WHERE page = 'new')"
load regions "SELECT upper(name) FROM region"
sql "CREATE TABLE goal (region int PRIMARY KEY, goal int); INSERT INTO goal VALUES (1, 5), (2, 7)"
load to_goal "SELECT region, goal, n FROM goal JOIN (SELECT region, count(*) n FROM orders GROUP BY 1) o USING (region)"
load large "SELECT id, total FROM by_order WHERE total > 400"
load names "SELECT name, max(total) FROM by_order GROUP BY 1"
expect_method by_order '^sharded: .*distributed by "id"'
expect_method large '^sharded'
expect_method by_region '^gathered: .*groups rows of different shards'
expect_method top_ten '^gathered: .*LIMIT'
expect "SELECT string_agg(table_name::text, ' ' ORDER BY table_name::text) FROM public.citus_tables
        WHERE table_name IN (SELECT target FROM loads)" "by_order large pages"

targets=(by_order pages by_region top_ten quiet to_goal large names)
for _ in 1 2; do
  write_sources
  for target in "${targets[@]}"; do
    expect_run "$target" incremental
    expect_run "$target" idle
  done
done
expect "SELECT max(rows_read) < 400, sum(rows_read) > 0 FROM runs WHERE strategy = 'incremental'" "t|t"
sql "UPDATE region SET name = 'north' WHERE id = 1; UPDATE goal SET goal = 9"
expect "SELECT lag > '0', pending_changes > 0 FROM loads WHERE target = 'by_order'::regclass" "t|t"
sql "CALL run_all(workers => 2)"
for target in "${targets[@]}" regions; do expect_fresh "$target"; done
expect "SELECT DISTINCT state, lag, pending_changes FROM loads" "ok|00:00:00|0"

echo "A query that Citus cannot run is kept all the same"
sql "SELECT FROM create_load('rolled', 'SELECT status, count(*) FROM orders GROUP BY ROLLUP (1)')"
write_sources
expect "SELECT count(*) FROM verify('rolled')" 0
expect "SELECT strategy FROM run('rolled')" incremental
expect "SELECT count FROM rolled WHERE status IS NULL" "$(sql "SELECT count(*) FROM orders")"

echo "Looking changes nothing, and a run sees its own transaction"
for target in by_order by_region; do
  shown=$(sql "SELECT count(*) FROM preview('$target')")
  expect "SELECT count(*) >= $shown, $shown > 0 FROM drivers('$target')" "t|t"
  expect "SELECT count(*) FROM verify('$target', 'name IS NOT NULL')" 0
  expect "SELECT inserted + updated + deleted FROM run('$target')" "$shown"
done
expect "BEGIN; UPDATE region SET name = 'south' WHERE id = 2; SELECT FROM run('by_order');
        SELECT count(*) > 0 FROM by_order WHERE name = 'south'; ROLLBACK" t
expect_run by_order idle
sql "UPDATE by_order SET total = -1 WHERE id = 7"
expect "SELECT updated, reason ~ 'outside its load.*on 1 of 4 shards' FROM run('by_order')" "1|t"
expect "SELECT staged FROM run('by_order', driver => 'SELECT 7 AS id UNION SELECT 8')" 2
expect "SELECT strategy, inserted + updated + deleted FROM run('by_region', reload => true)" "full|0"
expect "SELECT strategy, inserted + updated + deleted FROM run('by_order', reload => true)" "full|0"

echo "Thresholds count the whole run, which commits everywhere or nowhere"
sql "SELECT alter_load('by_order', max_updates => 7, max_deletes => '1%')"
sql "UPDATE line SET amount = amount + 1 WHERE order_id BETWEEN 301 AND 308"
expect_error "SELECT run('by_order')" "23514.*would update 8 rows, but max_updates is 7"
expect "SELECT count(*) FROM preview('by_order')" 8
expect "SELECT strategy, updated FROM run('by_order', force => true)" "incremental|8"
rows=$(sql "SELECT count(*) FROM by_order")
sql "DELETE FROM line WHERE order_id BETWEEN 401 AND 450"
expect_error "SELECT run('by_order')" "would delete 50 rows of $rows, but max_deletes is 1%"
sql "SELECT alter_load('by_order', max_deletes => '2%')"
expect_run by_order incremental
sql "SELECT alter_load('by_order', reset => '{max_updates, max_deletes}')"

echo "History, at one time for all shards, and rejects"
sql "SELECT FROM create_load('versions', 'SELECT id, status FROM orders', history => 'scd2');
     SELECT FROM create_load('audited', 'SELECT id, status FROM orders', history => 'table');
     CREATE TABLE checked (id bigint PRIMARY KEY, status text CHECK (status <> 'bad'))"
sql "SELECT FROM create_distributed_table('checked', 'id', colocate_with => 'orders')"
load checked "SELECT id, status FROM orders" "on_bad_row => 'reject', max_rejects => 9"
sql "UPDATE orders SET status = 'bad' WHERE id <= 9; SELECT FROM run('versions'), run('audited') a"
expect "SELECT count(*), count(DISTINCT valid_to) FROM versions WHERE valid_to IS NOT NULL" "9|1"
expect "SELECT count(*), count(DISTINCT valid_to) FROM audited_history" "9|1"
for _ in 1 2; do
  expect "SELECT rejected FROM run('checked')" 9
  expect "SELECT count(*), sum((data ->> 'id')::int) FROM rejects" "9|45"
done
sql "UPDATE orders SET status = 'bad' WHERE id = 10"
expect_error "SELECT run('checked')" "would reject 10 rows"
sql "UPDATE orders SET status = 'good' WHERE id <= 10"
expect_run checked incremental
load frozen "SELECT id, status FROM orders" "frozen_where => 'frozen.id < 20'"
sql "UPDATE orders SET status = 'late' WHERE id IN (11, 12, 21)"
expect "SELECT updated FROM run('frozen')" 1
expect "SELECT updated FROM run('frozen', thaw => true, driver => 'SELECT 11 AS id')" 1
expect "SELECT updated FROM run('frozen', thaw => true)" 1

echo "Definitions and schemas change"
sql "CALL run_all()"
sql "DROP VIEW top_ten_is, pages_is"
load top_ten "SELECT order_id, n, amount, product FROM line ORDER BY amount, order_id, n LIMIT 5" "replace => true"
load pages "SELECT customer, page, day FROM visit" "replace => true"
expect_fresh top_ten
expect_fresh pages
# Citus sends a command's whole text to the workers, so each stands alone.
sql <<'SQL'
CREATE TABLE visit_new PARTITION OF visit FOR VALUES FROM (100) TO (200);
INSERT INTO visit VALUES (1, 150, 'next');
ALTER TABLE line RENAME product TO item;
UPDATE line SET item = 1000 WHERE amount = 0;
SQL
expect_run pages incremental
expect_run top_ten incremental
sql "TRUNCATE visit_new"
expect_run pages incremental
sql <<'SQL'
DROP VIEW frozen_is, checked_is;
ALTER TABLE orders ALTER status TYPE varchar;
ALTER TABLE audited RENAME TO kept;
UPDATE orders SET status = 'renamed' WHERE id = 30;
SQL
expect "SELECT updated FROM run('kept')" 1
expect "SELECT count(*) FROM kept_history WHERE id = 30" 1

echo "What cannot be done is refused"
expect_error "SELECT alter_load('by_order', on_commit => true)" "0A000.*cannot have on_commit"
expect_error "SELECT create_load('x', 'SELECT count(*) FROM line', on_commit => true)" "0A000"
expect_error "SELECT create_bookmark('b', '{orders}')" "0A000.*distributed by Citus"
expect_error "SELECT alter_load('large', 'SELECT id, total FROM by_order LIMIT 3')" \
  "0A000.*cannot be sharded"
expect_error "SELECT create_load('region', 'SELECT 1 AS id, ''a''::text AS name')" "0A000"
expect_error "SELECT serve_shard('orders', '{}')" "22023"
shard=$(on one as_admin sql "SELECT min(target::text) FROM load_definition WHERE target::text ~ 'by_order'")
on one expect_error "SELECT run('$shard')" "42809.*share of another load"

echo "A function that reads shards makes a load full, and right"
sql "CREATE FUNCTION lines() RETURNS bigint LANGUAGE plpgsql STABLE AS 'BEGIN RETURN count(*) FROM shop.line; END'"
load counted "SELECT goal, lines() FROM goal"
write_sources
expect_run counted full

echo "The worker follows shards too"
sql "SELECT alter_load('names', target_lag => '200 ms')"
write_sources
expect "SELECT wait_for('names', '30 s')" t
expect_fresh by_order
expect_fresh names
sql "SELECT alter_load('names', reset => '{target_lag}')"

echo "Ending loads leaves nothing"
sql "DROP TABLE versions, rolled"
for target in $(sql "SELECT target FROM loads"); do sql "SELECT drop_load('$target')"; done
expect_nothing_left
expect_fresh by_order
