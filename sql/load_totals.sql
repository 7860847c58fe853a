-- Additive totals give the query's own results, digit for digit.
CREATE SCHEMA load_totals;
SET search_path = load_totals;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all

CREATE TABLE t (id serial PRIMARY KEY, g int, x numeric, i int, span interval, f float8);
INSERT INTO t (g, x, i, span) VALUES (1, 1.5, 1, '1 day'), (1, 2, 1, '25 hours'), (2, NULL, NULL, NULL);
SELECT keep('sums', 'SELECT g, count(*), count(x) AS n, sum(x), avg(x), avg(i) AS mean, sum(span) AS s, avg(span) AS a FROM t GROUP BY g');

-- The scale grows with a value, and shrinks when the last such value goes.
INSERT INTO t (g, x) VALUES (1, 0.125), (1, 0.250);
SELECT step('sums');
SELECT sum FROM sums WHERE g = 1;
DELETE FROM t WHERE x = 0.125;
SELECT step('sums');
SELECT sum FROM sums WHERE g = 1;
DELETE FROM t WHERE x = 0.25;
SELECT step('sums');
SELECT sum FROM sums WHERE g = 1;

-- NaN and the infinities come and go.
INSERT INTO t (g, x) VALUES (1, 'Infinity');
SELECT step('sums');
SELECT sum FROM sums WHERE g = 1;
INSERT INTO t (g, x) VALUES (1, '-Infinity'), (2, 'NaN');
SELECT step('sums');
SELECT sum FROM sums WHERE g = 1;
DELETE FROM t WHERE x IN ('Infinity', 'NaN');
SELECT step('sums');
SELECT sum FROM sums WHERE g = 1;
DELETE FROM t WHERE x = '-Infinity';
SELECT step('sums');
SELECT sum FROM sums WHERE g = 1;

-- A sum of only NULLs is NULL.
UPDATE t SET i = 5 WHERE g = 2;
SELECT step('sums');
UPDATE t SET i = NULL WHERE g = 2;
SELECT step('sums');
SELECT * FROM sums WHERE g = 2;

-- The source is read again only when the last row that ties for an extreme goes.
SELECT keep('lowest', 'SELECT min(i), count(*) FILTER (WHERE x > 1.7) FROM t');
INSERT INTO t (i) VALUES (3);
DELETE FROM t WHERE id = 1;
SELECT step('lowest');
DELETE FROM t WHERE id = 2;
SELECT step('lowest');
DELETE FROM t;
SELECT step('lowest');
TABLE lowest;

-- A group or an extreme shows a value as one of its rows has it.
INSERT INTO t (g, x) VALUES (1, 1.0);
SELECT keep('spelled', 'SELECT x, count(*) FROM t GROUP BY x');
SELECT keep('highest', 'SELECT g, max(x) FROM t GROUP BY g');
INSERT INTO t (g, x) VALUES (1, 1.00);
SELECT strategy FROM unnest('{spelled,highest}'::regclass[]) t, incremental_load.run(t);
DELETE FROM t WHERE x::text = '1.0';
SELECT strategy FROM unnest('{spelled,highest}'::regclass[]) t, incremental_load.run(t);
SELECT x, max FROM spelled, highest;

-- Ties that are spelled alike are counted, also in a type whose equal values can differ.
INSERT INTO t (g, f) VALUES (7, 0), (7, 0), (7, 0), (7, 5);
SELECT keep('lightest', 'SELECT min(f) FROM t');
DELETE FROM t WHERE id = (SELECT min(id) FROM t WHERE f = 0);
SELECT step('lightest');
INSERT INTO t (g, f) VALUES (7, '-0');
DELETE FROM t WHERE f::text = '0';
SELECT step('lightest');
TABLE lightest;
DELETE FROM t WHERE g = 7;

-- Floats are never added up.
SELECT keep('floats', 'SELECT g, sum(f) FROM t GROUP BY g');
INSERT INTO t (g, f) VALUES (1, 1e300), (1, 1);
SELECT step('floats');
DELETE FROM t WHERE f > 1;
SELECT step('floats');

-- A change to a few rows reads no large group.
TRUNCATE t;
INSERT INTO t (g, x, i) SELECT n % 3, n, n % 100 FROM generate_series(1, 30000) n;
CREATE INDEX ON t (g);
CREATE TABLE label (g int PRIMARY KEY, name text);
INSERT INTO label VALUES (0, 'zero'), (1, 'one');
ANALYZE t, label;
SELECT keep('large', 'SELECT name, sum(x), max(i), count(DISTINCT i) FROM t LEFT JOIN label USING (g) GROUP BY ROLLUP (name)');
UPDATE t SET x = x + 1, i = 1000 WHERE x <= 3;
BEGIN;
SELECT seq_tup_read + idx_tup_fetch AS before FROM pg_stat_xact_user_tables WHERE relid = 't'::regclass \gset
SELECT strategy, inserted, deleted FROM incremental_load.run('large');
SELECT seq_tup_read + idx_tup_fetch - :before AS rows_read FROM pg_stat_xact_user_tables WHERE relid = 't'::regclass;
COMMIT;
SELECT require_equal('large');

-- Small groups that an index finds need no stage, until they grow.
CREATE TABLE small (g int, x int);
CREATE INDEX ON small (g);
INSERT INTO small SELECT n / 2, n FROM generate_series(1, 200) n;
ANALYZE small;
SELECT keep('regrouped', 'SELECT g, sum(x) FROM small GROUP BY g');
INSERT INTO small SELECT n % 100, n FROM generate_series(1, 20000) n;
ANALYZE small;
SELECT step('regrouped');
DELETE FROM small WHERE x = 20000;
SELECT step('regrouped');

-- Ties are counted right by parallel workers too.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT incremental_load.ties_at_least(i, 1), incremental_load.ties_at_greatest(i::text, 2) FROM t;

SET client_min_messages = warning;
DROP SCHEMA load_totals CASCADE;
