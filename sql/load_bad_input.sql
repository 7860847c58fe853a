-- Bad input gets an ordinary error, and leaves nothing behind.
CREATE SCHEMA load_bad_input;
SET search_path = load_bad_input, incremental_load;
\set ECHO none
\i sql/include/operations.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on

CREATE TABLE t (id int PRIMARY KEY, g int, doc json);
INSERT INTO t SELECT i, i % 3 + 1 FROM generate_series(1, 300) i;
CREATE TEMP TABLE fleeting (id int);
CREATE VIEW v AS TABLE t;
CREATE TABLE existing (id int, g date);
CREATE FUNCTION attempt(call text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || call;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

SELECT attempt(format('create_load(''x'', %L)', query)) FROM unnest(ARRAY[
    NULL, '', ' ; -- nothing', 'VACUUM', 'SELECT 1; SELECT 2', 'SELEC 1', 'EXPLAIN SELECT 1',
    'DELETE FROM t RETURNING id', 'SELECT id INTO y FROM t',
    'WITH d AS (DELETE FROM t RETURNING id) TABLE d', 'SELECT id FROM t FOR UPDATE',
    'SELECT * FROM (SELECT id FROM t FOR SHARE) s', 'SELECT id FROM t WHERE g = $1',
    'SELECT id, g AS id FROM t', 'SELECT FROM t', 'SELECT ctid FROM t', 'SELECT ROW(id, g) FROM t',
    'TABLE fleeting', 'SELECT id FROM t WHERE id IN (TABLE fleeting)',
    'SELECT (NULL::fleeting).id', 'TABLE x', 'SELECT 1 / (g - 1) FROM t']) query;

SELECT attempt(format('create_load(%L, ''SELECT id, g FROM t'')', target)) FROM unnest(ARRAY[
    NULL, '', 'a.b.c.d', 'no_schema.x', 'x; DROP TABLE t', 'pg_temp.x', 'incremental_load.x',
    'pg_catalog.x', 'pg_class', 't', 'v', 't_pkey', 'fleeting', 'existing']) target;

SELECT attempt(format('create_load(''x'', ''TABLE t'', %s)', option)) FROM unnest(ARRAY[
    $$key => '{nothing}'$$, $$key => '{g}'$$, $$key => '{doc}'$$, $$key => '{id,NULL}'$$,
    $$key => '{}'$$, $$history => 'all'$$, $$stamp_column => 'g'$$]) option;

SELECT attempt(call) FROM unnest(ARRAY[
    'run(NULL)', 'run(0)', $$run('t')$$, $$run('t_pkey')$$, $$drop_load('t')$$, $$schedule(NULL)$$,
    $$schedule('* * * * *', 't')$$]) call;

-- The parser, the stack or the catalog gives out first, depending on the build.
SELECT left(attempt(format('create_load(''x'', %L)', query)), 2) IN ('42', '54') FROM unnest(ARRAY[
    'SELECT id' || repeat(' + 1', 100000) || ' AS n FROM t',
    repeat('SELECT * FROM (', 10000) || 'TABLE t' || repeat(') s', 10000)]) query;

SELECT to_regclass('x') IS NULL, count(*) FROM t;
SELECT leftovers();

-- A run that fails changes nothing, and the next succeeds once the cause is gone.
SELECT inserted FROM create_load('x', 'SELECT id, 6 / g AS n FROM t');
SELECT attempt($$create_load('x', 'TABLE t')$$);
UPDATE t SET g = id - 2 WHERE id < 3;
SELECT attempt($$run('x')$$);
SELECT n FROM x WHERE id = 1;
SELECT attempt(format('run(''x'', driver => %L)', driver))
FROM unnest(ARRAY['', 'DELETE FROM t', 'SELECT 1 AS nothing']) driver;
UPDATE t SET g = 1 WHERE id = 2;
BEGIN READ ONLY;
SELECT attempt($$run('x')$$);
ROLLBACK;
SELECT checked_run('x');

-- A write and a run in one transaction, and in one statement.
BEGIN;
UPDATE t SET g = 6 WHERE id = 1;
SELECT checked_run('x');
UPDATE t SET g = 3 WHERE id = 1;
SELECT checked_run('x');
COMMIT;
UPDATE t SET g = 2 WHERE id < 3 RETURNING (SELECT strategy FROM run('x') WHERE id = 2);
SELECT checked_run('x');

SET client_min_messages = warning;
DROP SCHEMA load_bad_input CASCADE;
