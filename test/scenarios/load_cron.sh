#!/usr/bin/env bash
# schedule and unschedule, with pg_cron's jobs in connections and in background workers.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

require_extension pg_cron

sql "CREATE ROLE loader LOGIN; GRANT CREATE ON SCHEMA public TO loader"
expect_error "SELECT incremental_load.schedule('* * * * *')" "can run: CREATE EXTENSION pg_cron;"
sql "CREATE EXTENSION pg_cron"
as_loader() { PGUSER=loader "$@"; }
as_loader expect_error "SELECT incremental_load.schedule('* * * * *')" \
  "GRANT USAGE ON SCHEMA cron TO loader"
sql "GRANT USAGE ON SCHEMA cron TO loader"
as_loader expect_error "SELECT incremental_load.schedule('often')" "invalid schedule"

make_loads="CREATE TABLE t (n int);
  SELECT incremental_load.create_load('first', 'SELECT n FROM t');
  SELECT incremental_load.create_load('second', 'SELECT sum(n) FROM first')"
as_loader sql "$make_loads" >/dev/null

# In another database, the hint is the command to run.
createdb elsewhere
elsewhere() { PGDATABASE=elsewhere "$@"; }
elsewhere sql "CREATE EXTENSION incremental_load; $make_loads; INSERT INTO t VALUES (7)" >/dev/null
hint=$(elsewhere sql "SELECT incremental_load.schedule('@reboot')" 2>&1 || true)
sql "$(sed -n 's/^HINT: .*superuser: //p' <<<"$hint")" >/dev/null

# A second call replaces the job, which then follows its target. @reboot spares waiting a minute.
as_loader sql "SELECT incremental_load.schedule('0 0 1 1 *', 'second');
               SELECT incremental_load.schedule('@reboot', 'second');
               ALTER TABLE second RENAME TO \"it's last\"" >/dev/null
as_loader expect "SELECT count(*) FROM cron.job" 1
total=0
for mode in off on; do
  sql "INSERT INTO t VALUES (1)"
  total=$((total + 1))
  server_stop main
  server_configure main "cron.use_background_workers = $mode"
  server_start main
  wait_until "SELECT sum = $total FROM \"it's last\""
  wait_until "SELECT count(*) = 2 * $total FROM cron.job_run_details WHERE status = 'succeeded'"
done
elsewhere expect "TABLE second" 7

as_loader expect "SELECT incremental_load.unschedule('\"it''s last\"')" t
as_loader expect "SELECT incremental_load.unschedule()" f
as_loader sql "SELECT incremental_load.schedule('0 0 1 1 *', target) FROM incremental_load.loads;
               SELECT incremental_load.schedule('0 0 1 1 *')" >/dev/null
as_loader sql "DROP TABLE \"it's last\"; SELECT incremental_load.drop_load('first')" >/dev/null
as_loader expect "SELECT command FROM cron.job" "CALL incremental_load.run_all()"
