#!/usr/bin/env bash
# After a restore, loads with target_lag or on_commit take up their work without a call.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

sql "CREATE ROLE keeper LOGIN; GRANT CREATE ON SCHEMA public TO keeper"
PGUSER=keeper sql >/dev/null <<'SQL'
CREATE TABLE sale (id int PRIMARY KEY, n int);
CREATE TABLE visit (LIKE sale INCLUDING ALL);
CREATE SEQUENCE written;
INSERT INTO sale VALUES (0, 1);
INSERT INTO visit VALUES (0, 1);
SELECT incremental_load.create_load('copy', 'TABLE sale');
SELECT incremental_load.create_load('lagged', 'SELECT sum(n) FROM copy', target_lag => '100 ms');
SELECT incremental_load.create_load('prompt', 'SELECT sum(n) FROM visit', on_commit => true);
SELECT incremental_load.create_load('by_hand', 'TABLE visit');
SQL

# restore DATABASE [OPTION OF pg_dump]: all that follows happens there, as the loads' owner.
restore() {
  export PGUSER=postgres
  # Each database takes a worker.
  [[ $PGDATABASE == postgres ]] || dropdb --maintenance-db=postgres "$PGDATABASE"
  createdb "$1"
  pg_dump "${@:2}" postgres | PGDATABASE=$1 sql >/dev/null
  export PGDATABASE=$1 PGUSER=keeper
}

restore whole
sql "INSERT INTO sale VALUES (1, 2)"
wait_until "SELECT EXISTS (SELECT FROM lagged WHERE sum = 3)" 20

# The write is logged, but only for another load of the table.
restore shared
sql "SELECT FROM incremental_load.run('by_hand')"
sql "INSERT INTO visit VALUES (1, 2)"
expect "TABLE prompt" 3
sql "INSERT INTO visit VALUES (2, 2)"
expect "SELECT strategy FROM incremental_load.runs WHERE target = 'prompt'::regclass
        ORDER BY run_id DESC LIMIT 1" incremental

restore emptied
sql "TRUNCATE visit"
expect "SELECT sum IS NULL FROM prompt" t

# A writer that rolls back runs nothing, so the other outwaits it. So does run_all.
while_writer_is_open() {
  sql "BEGIN; INSERT INTO visit VALUES (1, 2); SELECT FROM nextval('written'); SELECT pg_sleep(1.5); $1" >/dev/null &
  wait_until "SELECT is_called FROM written"
  sql "$2"
  wait $!
}
restore undone
while_writer_is_open ROLLBACK "INSERT INTO visit VALUES (2, 4)"
expect "TABLE prompt" 5
restore called
while_writer_is_open COMMIT "CALL incremental_load.run_all('{prompt}')"
expect "TABLE prompt" 3

restore bare --schema-only
sql "INSERT INTO sale VALUES (1, 2)"
wait_until "SELECT EXISTS (SELECT FROM lagged WHERE sum = 2)" 20

# Each writer commits only when the other has written too, so the first run meets an open writer.
restore busy --schema-only
write_together() {
  sql "BEGIN; INSERT INTO visit VALUES ($1, $1); SELECT FROM nextval('written');
       DO \$\$ BEGIN WHILE (SELECT last_value FROM written) < 2 LOOP PERFORM pg_sleep(0.01); END LOOP; END \$\$;
       COMMIT"
}
write_together 1 &
first=$!
write_together 2
wait "$first"
expect "TABLE prompt" 3
