#!/usr/bin/env bash
# Two loads share a log with 100,000 pending changes, and run while a third connection writes.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

sql <sql/include/operations.sql
sql "CREATE TABLE t (id int PRIMARY KEY, n int);
     INSERT INTO t SELECT i, i FROM generate_series(1, 50000) i;
     SELECT incremental_load.create_load('total', 'SELECT id % 10 AS g, sum(n) FROM t GROUP BY 1');
     SELECT incremental_load.create_load('even', 'SELECT id, n FROM t WHERE n % 2 = 0');
     UPDATE t SET n = n + 1" >/dev/null
expect "SELECT min(pending_changes) FROM incremental_load.loads" 100000

clients=()
for target in total even; do
  for _ in {1..20}; do echo "SELECT incremental_load.run('$target');"; done |
    PGOPTIONS="-c incremental_load.enable_full_fallback=off" sql >/dev/null &
  clients+=($!)
done
for id in {1..1000}; do echo "UPDATE t SET n = n + 1 WHERE id = $id;"; done | sql
for client in "${clients[@]}"; do wait "$client"; done
expect "SELECT bool_and(checked_run(target) NOT LIKE 'full%') FROM incremental_load.loads" t
