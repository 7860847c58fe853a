#!/usr/bin/env bash
# Runs and rejects survive a dump, without those of vanished tables and without their role.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

sql <<'SQL'
CREATE ROLE loader SUPERUSER;
SET ROLE loader;
CREATE TABLE item (id int PRIMARY KEY);
CREATE TEMP TABLE scratch (id int PRIMARY KEY);
CREATE VIEW staging AS SELECT unnest('{1, one}'::text[]) AS id;
SELECT FROM incremental_load.merge('staging', 'item', on_bad_row => 'reject');
SELECT FROM incremental_load.merge('staging', 'scratch', on_bad_row => 'reject');
SQL

start_another_server restored
pg_dump --no-owner | on restored sql >/dev/null
server_use restored
expect "SELECT run_id, target, data FROM incremental_load.rejects" '1|item|{"id": "one"}'
sql "SELECT FROM incremental_load.merge('staging', 'item', on_bad_row => 'reject')"
expect "SELECT run_id, inserted FROM incremental_load.run_log ORDER BY 1" $'1|1\n3|0'
