#!/usr/bin/env bash
# pg_partman makes and drops partitions under loads, which stay incremental.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
require_extension pg_partman

sql "CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman; CREATE ROLE keeper LOGIN;
     GRANT ALL ON SCHEMA public, partman TO keeper; GRANT ALL ON ALL TABLES IN SCHEMA partman TO keeper;
     GRANT EXECUTE ON ALL ROUTINES IN SCHEMA partman TO keeper"
export PGUSER=keeper
# Version 5 has other arguments.
how=$(sql "SELECT CASE WHEN extversion LIKE '4%' THEN '''native'', ''daily''' ELSE '''1 day''' END
           FROM pg_extension WHERE extname = 'pg_partman'")
cat sql/include/operations.sql - <<SQL | sql >/dev/null
CREATE TABLE ping (at timestamptz NOT NULL, ms int) PARTITION BY RANGE (at);
CREATE INDEX ON ping (at);
SELECT partman.create_parent('public.ping', 'at', $how, p_start_partition => (current_date - 30)::text);
INSERT INTO ping SELECT current_date - i * interval '3 min', i % 100 FROM generate_series(1, 14400) i;
ANALYZE ping;
SELECT incremental_load.create_load('daily', 'SELECT at::date AS day, sum(ms) FROM ping GROUP BY 1');
SELECT incremental_load.create_load('total', 'SELECT count(*), sum(ms) FROM ping');
SELECT incremental_load.create_load('kept', 'SELECT at::date AS day, sum(ms) FROM ping GROUP BY 1',
    frozen_where => 'day < current_date - 10');
SQL
partitions="SELECT count(*) FROM pg_inherits WHERE inhparent = 'ping'::regclass"
maintain() { sql "UPDATE partman.part_config SET $1; SELECT partman.run_maintenance(p_analyze => false)" >/dev/null; }

before=$(sql "$partitions")
maintain "premake = 10"
(($(sql "$partitions") > before))
expect "SELECT checked_run('daily')" "idle +0 ~0 -0"

maintain "retention = '29 days', retention_keep_table = false"
expect "SELECT checked_run('daily'), checked_run('total')" "incremental +0 ~0 -1|incremental +0 ~1 -0"
PGOPTIONS="-c incremental_load.max_copy_size=0" maintain "retention = '26 days', retention_keep_table = true"
expect "SELECT checked_run('daily')" "incremental +0 ~0 -3"
expect "SELECT strategy, deleted, (SELECT count(*) FROM kept) FROM incremental_load.run('kept')" "incremental|0|30"

# Rows that waited in the default partition get one of their own.
sql "INSERT INTO ping VALUES (current_date + 40, 1)"
expect "SELECT checked_run('daily')" "incremental +1 ~0 -0"
sql "SELECT partman.partition_data_time('public.ping', p_analyze => false)" >/dev/null
expect "SELECT count(*), checked_run('daily') ~ '^(incremental|idle) .0 ~0 -0' FROM ping_default" "0|t"
expect "SELECT max(rows_read) < 3000 FROM incremental_load.runs
        WHERE target = 'daily'::regclass AND strategy <> 'full'" t
