#!/usr/bin/env bash
# Two readers share a log and prune it while others write, roll back and commit out of order. Each
# reader checks in every round that its changes add up to the table.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

sql <sql/include/mirror.sql
sql "CREATE TABLE t (writer int, n int) PARTITION BY HASH (n);
     CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
     CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
     CREATE TABLE outcomes (outcome text)"
for reader in 0 1; do
  sql "SELECT incremental_load.create_bookmark('$reader', '{t}'), follow('$reader', 't')" >/dev/null
done
sql "INSERT INTO t SELECT -1, generate_series(1, 50000); DELETE FROM t WHERE n > 100"

cat >"$SANDBOX/write.sql" <<'SCRIPT'
\set n random(1, 50)
\set pause random(0, 5)
BEGIN;
INSERT INTO t SELECT :client_id, :n + generate_series(1, 3);
SAVEPOINT s;
INSERT INTO t SELECT :client_id, generate_series(1, :n * 20);
ROLLBACK TO s;
UPDATE t SET n = n + 1 WHERE writer = :client_id AND n = :n;
\sleep :pause ms
DELETE FROM t WHERE writer = :client_id AND n % 10 = :n % 10;
\if :n % 10 = 0
ROLLBACK;
\else
COMMIT;
\endif
SCRIPT
cat >"$SANDBOX/read.sql" <<'SCRIPT'
BEGIN ISOLATION LEVEL REPEATABLE READ;
INSERT INTO outcomes SELECT follow(:client_id::text, 't');
COMMIT;
SCRIPT

# run_clients COUNT SCRIPT: pgbench only counts deadlocks and serialization failures.
run_clients() {
  pgbench --no-vacuum --time=5 --client="$1" --file="$SANDBOX/$2.sql" >"$SANDBOX/$2.log"
  grep -q '^number of failed transactions: 0 ' "$SANDBOX/$2.log" || die "$(<"$SANDBOX/$2.log")"
}

run_clients 4 write &
writers=$!
run_clients 2 read
wait "$writers"
expect "SELECT count(*) FROM outcomes WHERE outcome LIKE 'full%'" 0
expect "SELECT count(*) > 4 FROM outcomes WHERE outcome <> '0 added, 0 removed'" t

# Once both have passed everything, nothing is left.
wait_until "SELECT follow('0', 't') || follow('1', 't') IS NOT NULL
            AND NOT EXISTS (SELECT FROM incremental_load.change_log)"
