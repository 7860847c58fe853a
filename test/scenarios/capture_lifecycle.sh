#!/usr/bin/env bash
# Bookmarks across a new epoch of transaction ids, a crash, logical replication and a restore.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

sql <sql/include/mirror.sql
sql "CREATE TABLE t (id int PRIMARY KEY); CREATE UNLOGGED TABLE fleeting (id int)"
sql "SELECT incremental_load.create_bookmark('t', '{t}'),
            incremental_load.create_bookmark('fleeting', '{fleeting}')" >/dev/null
expect "SELECT follow('t', 't') LIKE 'full%'" t

# Jumps to a transaction id in an empty segment of pg_xact. Rows are frozen first, to stay visible.
jump_to_xid() {
  sql "ALTER DATABASE template0 ALLOW_CONNECTIONS true"
  vacuumdb --all --freeze --quiet
  server_stop main
  as_server_user pg_resetwal -x "$1" -u $(($1 - 1000)) "$SANDBOX/main/data" >/dev/null
  as_server_user truncate -s 256K "$SANDBOX/main/data/pg_xact/$(printf %04X $(($1 / 1048576)))"
  server_start main
}

server_configure main "autovacuum = off"
for xid in 1500000000 3000000000 $((2 ** 32 - 200)); do jump_to_xid "$xid"; done
expect "SELECT follow('t', 't')" "0 added, 0 removed"
sql "BEGIN; SAVEPOINT s; INSERT INTO t VALUES (0); PREPARE TRANSACTION 'spans the epochs'"
sql 'DO $$ BEGIN FOR i IN 1..300 LOOP
       BEGIN INSERT INTO t VALUES (i); EXCEPTION WHEN unique_violation THEN END; COMMIT;
     END LOOP; END $$'
expect "SELECT pg_current_xact_id() > '4294967296'" t
expect "SELECT follow('t', 't')" "300 added, 0 removed"

# A crash keeps the log and the prepared transaction, and empties the unlogged table.
sql "INSERT INTO t VALUES (301); INSERT INTO fleeting VALUES (1)"
expect "SELECT follow('fleeting', 'fleeting') LIKE 'full%'" t
server_stop main immediate
server_start main
sql "COMMIT PREPARED 'spans the epochs'"
expect "SELECT follow('t', 't')" "2 added, 0 removed"
expect "SELECT follow('fleeting', 'fleeting')" \
  'full: unlogged source "public.fleeting" was emptied by a crash'

# The source is a subscriber: its first copy, and the changes that follow.
start_another_server other
on other sql "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1000), (1001);
              CREATE PUBLICATION everything FOR ALL TABLES"
sql "CREATE SUBSCRIPTION copy CONNECTION 'host=$SANDBOX/other user=postgres dbname=postgres'
     PUBLICATION everything" 2>/dev/null
wait_until "SELECT count(*) = 2 FROM t WHERE id >= 1000"
expect "SELECT follow('t', 't')" "2 added, 0 removed"
on other sql "DELETE FROM t WHERE id = 1000; UPDATE t SET id = 1002"
wait_until "SELECT count(*) = 1 FROM t WHERE id = 1002"
expect "SELECT follow('t', 't')" "1 added, 2 removed"
sql "DROP SUBSCRIPTION copy" 2>/dev/null

# A restore on another cluster brings back the definition and its owner, but not the position.
sql "CREATE ROLE loader; GRANT SELECT, TRIGGER ON t TO loader;
     ALTER VIEW incremental_load.t_bookmark OWNER TO loader; INSERT INTO t VALUES (302)"
sql "SELECT incremental_load.set_filter_config('t', '{id}', dialect => 'mssql')" >/dev/null
on other sql "CREATE ROLE loader"
on other createdb restored
pg_dump | PGDATABASE=restored on other sql >/dev/null
server_use other
export PGDATABASE=restored
expect "SELECT sources, owner, advanced_at FROM incremental_load.bookmarks WHERE name = 't'" \
  "{t}|loader|"
expect "SELECT target, key_columns, dialect FROM incremental_load.filter_configs" "t|{id}|mssql"
sql "INSERT INTO t VALUES (303)"
expect "SELECT follow('t', 't') LIKE 'full%restore'" t
sql "INSERT INTO t VALUES (304)"
expect "SELECT follow('t', 't')" "1 added, 0 removed"
sql "SELECT incremental_load.drop_bookmark('fleeting')" >/dev/null
expect "SELECT DISTINCT tgrelid::regclass FROM pg_trigger WHERE tgname LIKE 'incremental_load%'" t

# Nothing of ours outlives the extension, and a pending write does not fail for that.
sql "SET client_min_messages = warning;
     INSERT INTO t VALUES (305); DROP EXTENSION incremental_load CASCADE"
sql "DROP SCHEMA incremental_load; INSERT INTO t VALUES (306)"
