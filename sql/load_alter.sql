-- alter_load, and the view loads.
CREATE SCHEMA altering;
SET search_path = altering, incremental_load;
\set ECHO none
\i sql/include/operations.sql
\set ECHO all
CREATE TABLE t (id int PRIMARY KEY, g int NOT NULL, h int, n int);
INSERT INTO t SELECT i, i % 2, i % 3, i FROM generate_series(1, 600) i;
SELECT inserted FROM create_load('total', 'SELECT g, sum(n) AS n FROM t GROUP BY g');
CREATE INDEX mine ON total (n);
GRANT SELECT ON total TO PUBLIC;

-- A new column, and the same key.
SELECT alter_load('total', 'SELECT g, sum(n) AS n, count(*) FROM t GROUP BY g');
SELECT checked_run('total');
UPDATE t SET n = 0 WHERE id = 1;
SELECT checked_run('total');

-- A finer key, then none.
SELECT alter_load('total', 'SELECT g, h, sum(n) AS n, count(*) FROM t GROUP BY g, h');
SELECT key FROM loads;
SELECT checked_run('total');
SELECT alter_load('total', 'SELECT g, h, n FROM t WHERE id < 10');
SELECT key FROM loads;
SELECT checked_run('total');
SELECT to_regclass('mine'), has_table_privilege('public', 'total', 'SELECT');
SELECT * FROM leftovers() l WHERE l ~ 'relation' ORDER BY 1;

-- Options are checked at once, and what is refused changes nothing.
SELECT alter_load('total', 'SELECT g, h, n::float8 / 7 AS n FROM t');
SELECT alter_load('total', 'SELECT nothing FROM t');
SELECT alter_load('total', key => '{nothing}');
SELECT alter_load('total', on_missing => 'mark');
SELECT alter_load('total', max_deletes => 'few');
SELECT alter_load('total', reset => '{colour}');
SELECT alter_load('total', max_deletes => 1, reset => '{MAX_DELETES}');
SELECT alter_load('t', paused => true);
SELECT checked_run('total');

SELECT alter_load('total', key => '{n}', max_deletes => 1, history => 'table');
SELECT key, max_deletes, history, state, last_success IS NOT NULL AS has_run FROM loads;
DELETE FROM t WHERE id IN (2, 3);
SELECT checked_run('total');
SELECT alter_load('total', reset => '{max_deletes}');
SELECT checked_run('total');
SELECT n, action FROM total_history ORDER BY n;
-- Saying the same again is no change.
SELECT alter_load('total', key => '{n}', reset => '{max_deletes}');
SELECT checked_run('total');

-- Versions in the target need more than one row for a key.
SELECT inserted FROM create_load('versions', 'SELECT id, n FROM t WHERE id IN (2, 5)');
SELECT alter_load('versions', history => 'scd2');
ALTER TABLE versions ADD valid_from timestamptz NOT NULL DEFAULT '-infinity', ADD valid_to timestamptz;
SELECT alter_load('versions', history => 'scd2');
UPDATE t SET n = -5 WHERE id = 5;
SELECT updated FROM run('versions');
SELECT n, valid_to IS NULL AS is_current FROM versions ORDER BY valid_from;

-- Earlier versions would be taken for duplicates.
SELECT alter_load('versions', reset => '{history}');
ALTER TABLE versions ADD loaded_at timestamptz NOT NULL DEFAULT '-infinity', ADD is_deleted boolean NOT NULL DEFAULT false;
SELECT alter_load('versions', history => 'satellite');
DELETE FROM versions WHERE NOT (valid_to IS NULL);
SELECT alter_load('versions', reset => '{history}');
SELECT checked_run('versions');
SELECT on_missing, on_change, history, on_bad_row FROM loads WHERE target = 'versions'::regclass;

-- A new column that no run would fill.
SELECT alter_load('versions', 'SELECT id, n, g FROM t WHERE id IN (2, 5)', on_change => 'KEEP');
SELECT on_missing, on_change FROM loads WHERE target = 'versions'::regclass;

-- The constraints of an adopted table are its owner's.
CREATE TABLE adopted (id int UNIQUE, n int);
SELECT inserted FROM create_load('adopted', 'SELECT id, n FROM t WHERE id = 5');
SELECT alter_load('adopted', key => '{n}');
SELECT conname FROM pg_constraint WHERE conrelid = 'adopted'::regclass;

SET client_min_messages = warning;
DROP SCHEMA altering CASCADE;
