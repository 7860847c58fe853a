#!/usr/bin/env bash
# Range loads over a million-row foreign table, on another PostgreSQL server and on MariaDB. The
# remote side counts the rows that it sends, and goes away in the middle of a run.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
# shellcheck source=scripts/lib/mariadb.sh
source scripts/lib/mariadb.sh

export PGOPTIONS="-c client_min_messages=warning -c search_path=public,incremental_load"
readonly ROWS=1000000

# Each server is a set of functions named after it. Both have a table "event" with a row a second.
postgres_sql() { on remote sql "$1"; }
postgres_rows_sent() {
  postgres_sql "SELECT coalesce(sum(rows), 0) FROM pg_stat_statements WHERE query LIKE 'FETCH%'"
}
postgres_crash() { server_stop remote immediate; }
postgres_return() { server_start remote; }

mariadb_rows_sent() { mariadb_sql "SHOW GLOBAL STATUS LIKE 'Rows_sent'" | cut -f 2; }
mariadb_crash() { mariadb_stop KILL; }
mariadb_return() {
  mariadb_start --skip-networking=0 --bind-address=127.0.0.1 --port="$port" \
    --innodb-flush-log-at-trx-commit=2
}

# expect_run TARGET RESULT MOST_ROWS_SENT
expect_run() {
  local before sent
  before=$("${server}_rows_sent")
  expect "SELECT strategy, staged, inserted, updated FROM run('$1')" "$2"
  sent=$(($("${server}_rows_sent") - before))
  ((sent > 0 && sent <= $3)) || die "$server sent $sent rows for $1, and not 1 to $3."
  echo "$server sent $sent rows for $1."
}

check_watermark() {
  local state="SELECT count(*), max(at), (SELECT max(read_at) FROM range_progress) FROM copy"
  local before runner
  expect "SELECT inserted FROM create_load('copy', 'TABLE event', key => '{id}',
          watermark_column => 'at', overlap => '1 minute')" "$ROWS"
  "${server}_sql" "INSERT INTO event VALUES (-1, '2024-02-01', 1), (-2, NULL, 2);
                   UPDATE event SET at = '2024-02-01', amount = 3 WHERE id = 7"
  expect_run copy "incremental|64|2|1" 70

  # The first row holds the run until the remote server has gone.
  "${server}_sql" "INSERT INTO event VALUES (-3, '2024-02-02', 4)"
  before=$(sql "$state")
  sql "CREATE FUNCTION pause(int) RETURNS boolean LANGUAGE plpgsql AS \$\$ BEGIN
         WHILE \$1 = 1 AND NOT EXISTS (TABLE gone) LOOP PERFORM pg_sleep(0.05); END LOOP;
         RETURN true;
       END \$\$;
       CREATE TABLE gone ();
       CREATE OR REPLACE VIEW event AS SELECT * FROM remote_event WHERE pause(id)"
  expect_error "SELECT run('copy', since => '2000-01-01')" 'ERROR: +(08...|HV...|57P0.)' &
  runner=$!
  wait_until "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
  "${server}_crash"
  sql "INSERT INTO gone DEFAULT VALUES"
  wait "$runner"
  expect "$state" "$before"
  "${server}_return"
  sql "CREATE OR REPLACE VIEW event AS TABLE remote_event"
  expect "SELECT strategy, inserted FROM run('copy')" "incremental|1"
  local digest="SELECT count(*), sum(hash_record_extended(t, 0)) FROM"
  expect_same_rows "$digest copy t" "$digest event t"
}

check_window() {
  local query="SELECT at::date AS day, sum(amount) FROM event GROUP BY 1"
  sql "SELECT FROM create_load('daily', '$query', window_column => 'day', lookback => '3 days')"
  "${server}_sql" "INSERT INTO event VALUES (-4, current_date, 5), (-5, current_date, 6)"
  expect_run daily "incremental|2|1|0" 10
  expect_same_rows "TABLE daily" "$query"
}

# The bound must reach the remote server in a form that it reads, and results keep the load's style.
check_date_style() {
  local query="SELECT id, at, at::text AS printed FROM event" style
  "${server}_sql" "DELETE FROM event WHERE id > 1000 OR id < 0"
  for style in SQL,DMY German Postgres,MDY; do
    sql "SET DateStyle = '${style}';
         SELECT FROM create_load('styled', '$query', key => '{id}', watermark_column => 'at')"
    "${server}_sql" "INSERT INTO event VALUES (-6, '2024-03-04', 7)"
    expect_run styled "incremental|2|1|0" 10
    PGDATESTYLE=$style expect_same_rows "TABLE styled" "$query"
    "${server}_sql" "DELETE FROM event WHERE id = -6"
    sql "DROP TABLE styled"
  done
}

# check_loads TABLE_OPTIONS
check_loads() {
  sql "CREATE FOREIGN TABLE remote_event (id int, at timestamp, amount int) SERVER remote
         OPTIONS ($1);
       CREATE VIEW event AS TABLE remote_event"
  check_watermark
  check_window
  check_date_style
  sql "DROP TABLE copy, daily, gone; DROP FUNCTION pause; DROP SERVER remote CASCADE"
}

server=postgres
require_extension postgres_fdw
require_extension pg_stat_statements
start_another_server remote "shared_preload_libraries = pg_stat_statements"
postgres_sql "CREATE EXTENSION pg_stat_statements;
  CREATE TABLE event AS SELECT i AS id, timestamp '2024-01-01' + i * interval '1 s' AS at,
    i % 9 AS amount FROM generate_series(1, $ROWS) i"
sql "CREATE EXTENSION postgres_fdw;
  CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '$SANDBOX/remote', dbname 'postgres', fetch_size '10000');
  CREATE USER MAPPING FOR CURRENT_USER SERVER remote"
check_loads "table_name 'event'"

server=mariadb
require_extension mysql_fdw
[[ -z ${SANITIZE:-} ]] || skip "mysql_fdw loads its client library in a way that the sanitizer refuses"
# Below the ports that the kernel hands out. If it is taken, MariaDB does not start.
port=$((20000 + RANDOM % 12000))
mariadb_return
mariadb_sql "CREATE TABLE event (id int, at datetime(6), amount int)
  SELECT seq AS id, timestamp '2024-01-01 00:00:00' + INTERVAL seq SECOND AS at, seq % 9 AS amount
  FROM seq_1_to_$ROWS"
sql "CREATE EXTENSION mysql_fdw;
  CREATE SERVER remote FOREIGN DATA WRAPPER mysql_fdw OPTIONS (host '127.0.0.1', port '$port');
  CREATE USER MAPPING FOR CURRENT_USER SERVER remote OPTIONS (username 'root', password '')"
check_loads "dbname 'remote', table_name 'event'"
