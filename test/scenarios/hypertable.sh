#!/usr/bin/env bash
# Chunks of a TimescaleDB hypertable come, are compressed and go, and loads stay incremental.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
require_extension timescaledb

start_another_server timescale "shared_preload_libraries = 'timescaledb'"
server_use timescale
sql "CREATE EXTENSION incremental_load; CREATE ROLE keeper LOGIN; GRANT CREATE ON SCHEMA public TO keeper"
sql "CREATE EXTENSION timescaledb" 2>/dev/null
export PGUSER=keeper
cat sql/include/operations.sql - <<'SQL' | sql >/dev/null
CREATE TABLE ping (at timestamptz NOT NULL, host int, ms int);
SELECT create_hypertable('ping', 'at', chunk_time_interval => interval '1 day');
CREATE PROCEDURE add_days(first int, last int) LANGUAGE sql AS $$
    INSERT INTO ping SELECT '2024-01-01'::timestamptz + i * interval '3 min', i % 5, i % 100
    FROM generate_series(first * 480, last * 480 + 479) i $$;
CALL add_days(0, 29);
ANALYZE ping;
SELECT incremental_load.create_load('daily', $$SELECT time_bucket('1 day', at), sum(ms) FROM ping GROUP BY 1$$);
SELECT incremental_load.create_load('by_host', 'SELECT host, sum(ms) FROM ping GROUP BY 1');
SQL

sql "CALL add_days(30, 31); CALL add_days(31, 31)"
expect "SELECT checked_run('daily'), checked_run('by_host')" "incremental +2 ~0 -0|incremental +0 ~5 -0"
sql "CALL add_days(31, 32)"
sql "CALL incremental_load.run_all()"
expect "SELECT checked_run('daily'), checked_run('by_host')" "idle +0 ~0 -0|idle +0 ~0 -0"
sql "SELECT drop_chunks('ping', older_than => '2024-01-03'::timestamptz)" >/dev/null
expect "SELECT checked_run('daily')" "incremental +0 ~0 -2"

# The Apache edition has no compression.
if [[ $(sql "SHOW timescaledb.license") == timescale ]]; then
  sql "ALTER TABLE ping SET (timescaledb.compress); CALL add_days(33, 33);
       SELECT compress_chunk(c) FROM show_chunks('ping', newer_than => '2024-02-02'::timestamptz) c" >/dev/null 2>&1
  expect "SELECT checked_run('daily')" "incremental +1 ~0 -0"
  sql "DELETE FROM ping WHERE at = '2024-02-02 01:00'"
  expect "SELECT checked_run('daily')" "incremental +0 ~1 -0"
fi
expect "SELECT count(*) FILTER (WHERE strategy = 'full'), max(rows_read) FILTER (WHERE strategy <> 'full') < 4000
        FROM incremental_load.runs WHERE target = 'daily'::regclass" "1|t"
sql "TRUNCATE ping"
expect "SELECT checked_run('daily') ~ '-3[0-9]', checked_run('by_host') ~ '-5'" "t|t"
