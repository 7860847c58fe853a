#!/usr/bin/env bash
# The worker behind target_lag: it follows, rests, backs off, comes back and gets out of the way.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

worker="FROM pg_stat_activity WHERE backend_type = 'incremental_load worker'"
await_worker() { wait_until "SELECT count(*) = 1 $worker AND pid <> ${1:-0}"; }
await_no_worker() { wait_until "SELECT count(*) = 0 $worker"; }
# Calls no routine of the extension, which would start the worker.
await_total() { wait_until "SELECT sum = $1 FROM total" 10; }
set_up() {
  sql >/dev/null <<'SQL'
CREATE EXTENSION IF NOT EXISTS incremental_load;
GRANT CREATE ON SCHEMA public TO ann;
SET ROLE ann;
CREATE TABLE sale (id serial PRIMARY KEY, n int);
SELECT incremental_load.create_load('copy', 'TABLE sale');
ALTER TABLE copy ADD who text DEFAULT current_user;
SELECT incremental_load.create_load('total', 'SELECT sum(n) FROM copy', target_lag => '100 ms');
SQL
}
sql "CREATE ROLE ann LOGIN CREATEDB; CREATE ROLE bob LOGIN"
set_up

# It runs the load upstream first, and both as their owner.
sql "INSERT INTO sale (n) VALUES (1)"
await_total 1
expect "SELECT who FROM copy" ann
expect "SELECT worker_pid = (SELECT pid $worker) FROM incremental_load.loads WHERE target_lag > '0'" t

# wait_for hurries it, and needs only SELECT.
sql "SELECT incremental_load.alter_load('total', target_lag => '1 hour'); GRANT SELECT ON total TO bob"
for i in 2 3 4 5; do
  sql "INSERT INTO sale (n) VALUES (1)"
  PGUSER=bob expect "SELECT incremental_load.wait_for('total', '10 s'); TABLE total" $'t\n'"$i"
done
sql "SELECT incremental_load.alter_load('total', target_lag => '100 ms')"

# A prepared transaction commits without a word, and so does a view that is replaced.
sql "BEGIN; INSERT INTO sale (n) VALUES (1); PREPARE TRANSACTION 'p'"
sleep 0.3
sql "COMMIT PREPARED 'p'"
await_total 6
sql "CREATE VIEW v AS SELECT n FROM sale;
     SELECT incremental_load.create_load('of_view', 'SELECT sum(n) FROM v', target_lag => '100 ms')"
sleep 1.5
sql "CREATE OR REPLACE VIEW v AS SELECT -n AS n FROM sale"
wait_until "SELECT sum = -6 FROM of_view" 10

# At rest it writes no WAL.
sql "ALTER SYSTEM SET autovacuum = off"
sql "SELECT pg_reload_conf(); CREATE EXTENSION pg_walinspect"
sleep 1.5
start=$(sql "SELECT pg_current_wal_insert_lsn()")
sleep 1.5
sql "CREATE TABLE mark ()"
expect "SELECT count(*) FROM pg_get_wal_records_info('$start', pg_current_wal_flush_lsn()), pg_class c
        WHERE relnamespace = 'incremental_load'::regnamespace AND block_ref ~ ('/' || relfilenode || ' ')" 0

# The clock needs no writer.
sql "CREATE TABLE lease AS SELECT clock_timestamp() + '1 s' AS until;
     SELECT incremental_load.create_load('expired', 'SELECT until FROM lease WHERE until < now()',
                                         target_lag => '100 ms')"
wait_until "SELECT count(*) = 1 FROM expired" 10
sql "DROP TABLE expired"

# A load that fails, or is locked, is tried ever more rarely and holds up no other.
sql "ALTER TABLE of_view ADD CONSTRAINT small CHECK (sum > -7); INSERT INTO sale (n) VALUES (1)"
await_total 7
wait_until "SELECT state = 'failed' AND last_error ~ 'small' FROM incremental_load.loads WHERE target = 'of_view'::regclass"
sleep 1
expect "SELECT count(*) < 20 FROM incremental_load.runs WHERE strategy = 'failed'" t
sql "ALTER TABLE of_view DROP CONSTRAINT small"
wait_until "SELECT sum = -7 FROM of_view" 10
sql "BEGIN; LOCK of_view; PREPARE TRANSACTION 'lock'"
sql "INSERT INTO sale (n) VALUES (1)"
await_total 8
sql "COMMIT PREPARED 'lock'"
wait_until "SELECT sum = -8 FROM of_view" 10

# Under on_commit a command cannot wait for ever to learn whether it has outdated a load.
sql "SELECT incremental_load.create_load('at_once', 'TABLE lease', on_commit => true)"
sql "BEGIN; LOCK lease; PREPARE TRANSACTION 'lock'"
sql "CREATE VIEW unrelated AS SELECT 1" 2>&1 | grep -q "WARNING: .* was not run at commit"
sql "COMMIT PREPARED 'lock'"
sql "DROP TABLE at_once"

# It comes back when it is ended, after a crash, and after a restart at the first write.
pid=$(sql "SELECT pid $worker")
sql "SELECT pg_terminate_backend($pid)"
await_worker "$pid"
pid=$(sql "SELECT pid $worker")
kill -KILL "$pid"
await_worker "$pid"
server_stop main
server_start main
await_no_worker
sql "INSERT INTO sale (n) VALUES (1)"
await_total 9

# It ends with its last load, and gives way to DROP EXTENSION in the middle of a run.
sql "DROP TABLE of_view; SELECT incremental_load.alter_load('total', paused => true)"
await_no_worker
start_slow_run() {
  sql "SELECT incremental_load.alter_load('total', paused => false);
       CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(100); RETURN NULL; END';
       CREATE TRIGGER slow AFTER INSERT ON copy EXECUTE FUNCTION slow(); INSERT INTO sale (n) VALUES (1)"
  wait_until "SELECT count(*) = 1 $worker AND wait_event = 'PgSleep' AND query ~ 'public.copy'"
}
start_slow_run
sql "SET statement_timeout = '20s'; SET client_min_messages = warning; DROP EXTENSION incremental_load CASCADE"
await_no_worker

# Nor does it keep a database from being copied or dropped, at rest or at work.
sql "CREATE DATABASE first OWNER ann"
PGDATABASE=first set_up
await_worker
sql "CREATE DATABASE second TEMPLATE first OWNER ann"
await_worker
PGUSER=ann sql "DROP DATABASE first WITH (FORCE)"
PGDATABASE=second start_slow_run
sql "DROP DATABASE second"
await_no_worker

# A promoted standby that preloads the library starts it unasked.
start_another_server primary "shared_preload_libraries = 'incremental_load'"
server_use primary
sql "CREATE ROLE ann"
set_up
sql "ALTER SYSTEM SET max_worker_processes = 0"
server_stop primary
server_start primary
sql "INSERT INTO sale (n) VALUES (5)"
sql "SELECT state, last_error FROM incremental_load.loads WHERE target_lag > '0'" >"$SANDBOX/said" 2>&1
grep -q "^WARNING:  no background worker is free" "$SANDBOX/said"
grep -q "^failed|no background worker is free" "$SANDBOX/said"
sql "ALTER SYSTEM RESET max_worker_processes"
server_stop primary
as_server_user touch "$SANDBOX/primary/data/standby.signal"
server_start primary
expect "SELECT incremental_load.wait_for('total', '50 ms')" f
sql "SELECT pg_promote()"
await_total 5
