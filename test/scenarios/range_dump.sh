#!/usr/bin/env bash
# After a restore a watermark load goes on from its mark, and a window load makes up for missed runs.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

export PGOPTIONS="-c client_min_messages=warning -c search_path=public,incremental_load"
sql <<'SQL'
CREATE TABLE hit AS SELECT i AS id, current_date - 100 + i AS day FROM generate_series(1, 90) i;
CREATE VIEW per_day AS SELECT day, count(*) FROM hit GROUP BY day;
SELECT FROM create_load('copy', 'TABLE hit', key => '{id}', watermark_column => 'id');
SELECT FROM create_load('daily', 'TABLE per_day', window_column => 'day', lookback => '1 day');
UPDATE range_progress SET read_at = read_at - interval '10 days';
SQL

start_another_server restored
pg_dump | on restored sql >/dev/null
server_use restored
sql "INSERT INTO hit SELECT i, current_date - 100 + i FROM generate_series(91, 100) i"
expect "SELECT strategy, staged, inserted FROM run('copy')" "incremental|11|10"
expect "SELECT strategy, staged < 15, inserted FROM run('daily')" "incremental|t|10"
expect_same_rows "TABLE copy" "TABLE hit"
expect_same_rows "TABLE daily" "TABLE per_day"
