#!/usr/bin/env bash
# run_all with workers keeps the order, the errors and the cancelling of a call without.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

runners="FROM pg_stat_activity WHERE backend_type = 'incremental_load run_all'"
sql "CREATE ROLE ann; CREATE ROLE bob LOGIN IN ROLE ann; GRANT CREATE ON SCHEMA public TO ann"
export PGUSER=bob PGOPTIONS="-c role=ann"
sql >/dev/null <<'SQL'
CREATE TABLE sale (n int);
SELECT incremental_load.create_load('a', 'SELECT n FROM sale');
SELECT incremental_load.create_load('b', 'SELECT -n AS n FROM sale');
SELECT incremental_load.create_load('c', 'SELECT count(*) FROM a JOIN b ON a.n = -b.n');
SELECT incremental_load.create_load('d', 'SELECT sum(n) FROM b');
CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '% % %', TG_TABLE_NAME, current_user, current_setting('app.tenant', true);
    PERFORM pg_advisory_xact_lock_shared(1);
    RETURN NULL;
END $$;
CREATE TRIGGER hold AFTER INSERT ON a EXECUTE FUNCTION hold();
CREATE TRIGGER hold AFTER INSERT ON b EXECUTE FUNCTION hold();
SQL
call="CALL incremental_load.run_all(workers => 3)"
as_superuser() { PGUSER=postgres PGOPTIONS='' "$@"; }
# Leaves the call's process in $!, with both upstream loads in the middle of their runs.
start_held_call() {
  sql "INSERT INTO sale VALUES ($1)"
  sql "BEGIN; SELECT pg_advisory_xact_lock(1); PREPARE TRANSACTION 'hold'"
  psql -X -q -c "SET app.tenant = 'x'" -c "$call" >"$SANDBOX/said" 2>&1 &
  as_superuser wait_until "SELECT count(*) = 2 $runners AND wait_event = 'advisory'"
}
said() { grep -q -- "$1" "$SANDBOX/said" || die "expected $1 in: $(cat "$SANDBOX/said")"; }

# Two run at once, as the caller and under its settings, and the rest wait for them.
start_held_call 1
sql "COMMIT PREPARED 'hold'"
wait $!
said "NOTICE:  a ann x"
said "NOTICE:  b ann x"
expect "SELECT (TABLE c), (TABLE d)" "1|-1"
as_superuser wait_until "SELECT count(*) = 0 $runners"

# A failure skips what is downstream of it.
sql "ALTER TABLE a ADD CONSTRAINT small CHECK (n < 2); INSERT INTO sale VALUES (2)"
report() { psql -X -q -v VERBOSITY=verbose -c "$1" 2>&1 | grep -A3 '^ERROR' || true; }
report "$call" >"$SANDBOX/said"
said "23514: 1 of 4 loads failed"
[[ $(report "CALL incremental_load.run_all()") == "$(cat "$SANDBOX/said")" ]]
expect "SELECT (TABLE c), (TABLE d)" "1|-3"
sql "ALTER TABLE a DROP CONSTRAINT small"

# A cancel ends the runs at hand before the call returns, and they are logged.
start_held_call 3
as_superuser sql "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query = '$call'"
wait $! || true
said "canceling statement"
as_superuser expect "SELECT count(*) $runners" 0
expect "SELECT count(*) FROM incremental_load.loads WHERE last_error ~ 'canceling'" 2
sql "COMMIT PREPARED 'hold'"

# A worker that is ended fails its load alone.
start_held_call 4
as_superuser sql "SELECT pg_terminate_backend(pid, 10000) FROM incremental_load.progress WHERE target = 'a'::regclass"
sql "COMMIT PREPARED 'hold'"
wait $! || true
said "1 of 4 loads failed"
expect "SELECT (TABLE c), (TABLE d)" "1|-10"

# Without a free slot, it says so and does the work itself.
as_superuser sql "ALTER SYSTEM SET max_worker_processes = 0"
server_stop main
server_start main
sql "$call" 2>"$SANDBOX/said"
said "no background worker is free"
expect "TABLE c" 4
expect_error "CALL incremental_load.run_all(workers => 0)" 22023
