#!/usr/bin/env bash
# A dump of the schema alone carries the loads, in the ways that migration tools restore it. One with
# data keeps frozen rows, and loads that are bound by name or were materialized views.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

sql "CREATE ROLE keeper LOGIN; GRANT CREATE ON SCHEMA public TO keeper"
cat sql/include/operations.sql - <<'SQL' | PGUSER=keeper sql >/dev/null
SET client_min_messages = warning;
SET TimeZone = 'Asia/Tokyo';
CREATE TABLE sale (at timestamptz NOT NULL, kind varchar(9) COLLATE "C", n int) PARTITION BY RANGE (at);
CREATE TABLE sale_old PARTITION OF sale FOR VALUES FROM (MINVALUE) TO ('2024-01-03');
CREATE TABLE sale_new PARTITION OF sale DEFAULT;
CREATE PROCEDURE fill() LANGUAGE sql AS $$
    INSERT INTO sale SELECT '2024-01-01 00:00+09'::timestamptz + i * interval '5 min', 'k' || i % 2, i
    FROM generate_series(0, 1151) i $$;
CALL fill();
ANALYZE sale;
SELECT incremental_load.create_load('daily', 'SELECT at::date AS day, sum(n) FROM sale GROUP BY 1',
    frozen_where => $$day < '2024-01-03'$$, max_deletes => 3, history => 'table');
SELECT incremental_load.create_load('kinds', 'SELECT DISTINCT kind FROM sale', bind => 'name');
CREATE MATERIALIZED VIEW was_view AS SELECT kind, max(n) FROM sale GROUP BY 1;
CREATE VIEW above AS TABLE was_view;
SELECT incremental_load.convert_matview('was_view');
SELECT incremental_load.alter_load('kinds', paused => true);
ALTER TABLE daily RENAME TO by_day;
SQL
described="SELECT string_agg(concat_ws(' ', target, key, history, max_deletes, frozen_where, bind, state,
                                        settings ->> 'TimeZone'), ', ' ORDER BY target::text)
           FROM incremental_load.loads"
loads=$(sql "$described")

expect_loads_fill() {
  expect "$described" "$loads"
  sql "CALL fill()"
  expect "SELECT inserted FROM incremental_load.run('by_day')" 4
  expect "SELECT checked_run('kinds') ~ '^full .2', checked_run('was_view') ~ '^full .2'" "t|t"
  sql "DELETE FROM sale WHERE n > 1100"
  expect "SELECT checked_run('was_view')" "incremental +0 ~2 -0"
  expect "SELECT count(*) FROM pg_class WHERE relname ~ '^stage_' AND relkind = 'r'
          AND oid NOT IN (SELECT stage FROM incremental_load.load_stage)" 0
}

# As Rails writes and loads its structure.sql. The dump empties search_path.
pg_dump --schema-only --no-owner --no-privileges --no-comments -f "$SANDBOX/structure.sql"
createdb rails
psql -X -q -v ON_ERROR_STOP=1 --single-transaction -d rails -f "$SANDBOX/structure.sql" >/dev/null
PGDATABASE=rails expect_loads_fill

# Over a database whose loads have run, and have stages of other names by now.
pg_dump --schema-only --clean --if-exists | PGDATABASE=rails sql >/dev/null 2>&1
PGDATABASE=rails expect_loads_fill
PGDATABASE=rails expect "SELECT DISTINCT owner FROM incremental_load.loads" keeper

# The schema and the data one after the other, when the raw data of the first days is gone.
PGUSER=keeper sql "DROP TABLE sale_old"
pg_dump -Fc -f "$SANDBOX/dump"
createdb in_two
pg_restore --exit-on-error --schema-only -d in_two "$SANDBOX/dump"
pg_restore --exit-on-error --data-only -d in_two "$SANDBOX/dump"
pg_restore --exit-on-error --clean -d postgres "$SANDBOX/dump"
for database in in_two postgres; do
  export PGDATABASE=$database
  expect "$described" "$loads"
  expect "SELECT strategy, deleted FROM incremental_load.run('by_day')" "full|0"
  expect "SELECT count(*) FROM by_day" 4
  expect "SELECT checked_run('was_view'), count(*) FROM above" \
    "full +0 ~0 -0: there is no bookmark yet: this is the first run, or follows a restore|2"
done

# A first load that was dumped halfway is finished, old rows included. Then they are frozen.
PGUSER=keeper sql "CREATE TABLE old (id int PRIMARY KEY); INSERT INTO old SELECT generate_series(1, 3000); ANALYZE old;
  CREATE TABLE halfway (id int PRIMARY KEY CONSTRAINT stop CHECK (id <> 2000));
  SELECT FROM incremental_load.create_load('halfway', 'TABLE old', populate => false, frozen_where => 'id > 0')"
PGUSER=keeper expect_error "CALL incremental_load.backfill('halfway', 500)" stop
expect "SELECT count(*) BETWEEN 1 AND 1999 FROM halfway" t
sql "ALTER TABLE halfway DROP CONSTRAINT stop"
for database in halfway finished; do
  createdb "$database"
  pg_dump | PGDATABASE=$database sql >/dev/null
  export PGDATABASE=$database
  PGUSER=keeper sql "CALL incremental_load.backfill('halfway', 500)"
  expect "SELECT count(*) FROM halfway" 3000
  sql "DELETE FROM old"
done
export PGDATABASE=postgres
sql "DROP TABLE halfway"

# A load's owner cannot have a restore give his query another's table.
sql "CREATE TABLE others (kind text)"
PGUSER=keeper sql "CREATE OR REPLACE RULE definition AS ON INSERT TO incremental_load.kinds_query
                   DO INSTEAD SELECT 'others'::regclass, '{}'::jsonb AS a, '{}'::jsonb AS b, false"
createdb forged
pg_dump --schema-only | PGDATABASE=forged sql 2>&1 | grep -c "no load is restored" >/dev/null
PGDATABASE=forged expect "SELECT count(*) FROM incremental_load.loads" 2
