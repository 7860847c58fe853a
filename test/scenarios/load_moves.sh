#!/usr/bin/env bash
# Loads go on after a restore, on a promoted standby, on a subscriber and after pg_upgrade.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

cat sql/include/operations.sql sql/include/every_load.sql | sql >/dev/null
sql "CREATE ROLE loader; GRANT SELECT, TRIGGER ON item TO loader; ALTER TABLE total OWNER TO loader"
sql "SELECT check_loads(); CALL change_sources()" >/dev/null
stages_and_triggers_that_no_load_uses="
  WITH used AS (SELECT abs(channel)::oid FROM incremental_load.subscription)
  SELECT oid::regclass FROM pg_class WHERE relname ~ '^stage_' AND relkind = 'r' AND oid NOT IN (TABLE used)
  UNION SELECT tgrelid FROM pg_trigger WHERE tgparentid = 0 AND tgrelid NOT IN (TABLE used)
    AND coalesce(pg_partition_root(tgrelid), 0) NOT IN (TABLE used)"

# expect_loads_go_on STRATEGY: that of the first run, which finds changes pending.
expect_loads_go_on() {
  expect "SELECT check_loads()" "$1"
  sql "CALL change_sources()"
  expect "SELECT check_loads()" incremental
  expect "SELECT check_loads()" idle
  expect "$stages_and_triggers_that_no_load_uses" ""
  sql "CALL change_sources()"
}

# The other cluster is far ahead in transaction ids and OIDs.
server_init_for_tests restored
as_server_user pg_resetwal -e 3 -o 900000 "$SANDBOX/restored/data" >/dev/null
server_start restored
on restored sql "CREATE ROLE loader"
pg_dump -Fc -f "$SANDBOX/dump"
on restored pg_restore --exit-on-error --jobs 3 -d postgres "$SANDBOX/dump"
on restored expect_loads_go_on full
on restored expect "SELECT owner FROM incremental_load.loads WHERE target = 'total'::regclass" loader
on restored pg_restore --exit-on-error --clean --if-exists -d postgres "$SANDBOX/dump"
on restored expect_loads_go_on full

# The restored server publishes a table, and the first one loads from its copy.
on restored sql "CREATE TABLE feed (id int PRIMARY KEY, n int); CREATE PUBLICATION p FOR TABLE feed;
                 INSERT INTO feed SELECT i, i FROM generate_series(1, 100) i"
sql "CREATE TABLE feed (id int PRIMARY KEY, n int);
     SELECT incremental_load.create_load('fed', 'SELECT id FROM feed WHERE n > 50')" >/dev/null
sql "CREATE SUBSCRIPTION s CONNECTION 'host=$SANDBOX/restored user=postgres dbname=postgres'
     PUBLICATION p" 2>/dev/null
wait_until "SELECT count(*) = 100 FROM feed"
expect "SELECT checked_run('fed') LIKE '% +50 ~0 -0%'" t
on restored sql "UPDATE feed SET n = 0 WHERE id = 100"
wait_until "SELECT n = 0 FROM feed WHERE id = 100"
expect "SELECT checked_run('fed')" "incremental +0 ~0 -1"
on restored sql "TRUNCATE feed"
wait_until "SELECT count(*) = 0 FROM feed"
expect "SELECT checked_run('fed')" "incremental +0 ~0 -49"
sql "DROP SUBSCRIPTION s" 2>/dev/null
sql "DROP TABLE feed, fed"
server_stop restored

make_server_directory standby
as_server_user pg_basebackup -D "$SANDBOX/standby/data" -R -c fast --no-sync
server_configure standby
server_start standby
on standby expect "SELECT bool_and(state <> 'failed'), max(pending_changes) > 0
                   FROM incremental_load.loads" "t|t"
on standby expect_error "CALL incremental_load.run_all()" 25006
on standby expect "SELECT pg_promote()" t
on standby expect_loads_go_on incremental
server_stop standby

# The triggers are made anew, which costs one full run.
server_stop main
server_init_for_tests upgraded
upgrade_cluster "$SANDBOX_BIN" "$SANDBOX/main/data" upgraded
server_start upgraded
on upgraded expect_loads_go_on full
