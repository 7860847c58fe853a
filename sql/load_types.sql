-- Types and expressions whose meaning generated SQL could change.
CREATE SCHEMA load_types;
SET search_path = load_types;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all
SET incremental_load.enable_full_fallback = off;

CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
CREATE DOMAIN feeling AS mood;
CREATE DOMAIN small AS int NOT NULL CHECK (VALUE < 10);
CREATE TABLE a (id int PRIMARY KEY, k int, v int, s small, f feeling, j jsonb);
CREATE TABLE b (id small PRIMARY KEY, k int, v int, vs int[]);
INSERT INTO a VALUES (1, 1, 1, 1, 'sad', '{"x": 1}');
INSERT INTO b VALUES (1, 1, NULL, '{1}');

-- Like those of ltree, this operator also takes an array.
CREATE FUNCTION is_among(int, int[]) RETURNS boolean IMMUTABLE RETURN $1 = ANY ($2);
CREATE OPERATOR === (FUNCTION = int4eq, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR === (FUNCTION = is_among, LEFTARG = int, RIGHTARG = int[]);

SELECT keep(name, query) FROM (VALUES
    -- Records compare NULLs as equal, unlike rows that are written out.
    ('differing', 'SELECT id FROM (SELECT id, ROW(k, v) r FROM a) l
                   JOIN (SELECT id, ROW(k, v) r FROM b) r USING (id) WHERE l.r <> r.r'),
    ('matching', $$SELECT id, CASE ROW(k, v) WHEN ROW(1, NULL::int) THEN 'hit' END FROM a$$),
    ('among', 'SELECT id FROM (SELECT id, ROW(k, v) r FROM a) l WHERE r IN (SELECT ROW(k, v) FROM b)'),
    ('fields', 'SELECT id, (r).key, (r).value FROM (SELECT id, jsonb_each(j) r FROM a) pairs'),
    ('row_field', 'SELECT id, (r).f2 FROM (SELECT id, ROW(k, v) r FROM a) rows WHERE (r).f1 = 1'),
    -- An array from a subquery is one value.
    ('any_array', 'SELECT id FROM a WHERE k = ANY (ARRAY(SELECT k FROM b))'),
    ('any_column', 'SELECT id FROM a WHERE v = ANY ((SELECT vs FROM b WHERE b.id = a.k)::int[])'),
    ('all_array', 'SELECT id FROM a WHERE k === ALL (ARRAY(SELECT k FROM b))'),
    -- Padding and partners need not meet a domain's constraints.
    ('rolled_up', 'SELECT s, count(*) FROM a GROUP BY ROLLUP (s)'),
    ('padded', 'SELECT b.id, count(*) FROM a LEFT JOIN b ON b.id = a.k GROUP BY 1'),
    ('partnered', 'SELECT b.id, a.v FROM b JOIN a ON a.k = b.id'),
    ('filtered', 'SELECT k, count(DISTINCT s) FILTER (WHERE v > 1) FROM a GROUP BY k'),
    ('by_feeling', 'SELECT f, count(*), rank() OVER (PARTITION BY f ORDER BY k) FROM a GROUP BY f, k'),
    ('above', 'SELECT id FROM a WHERE f::mood >= (SELECT max(f::mood) FROM a)'),
    -- Direct arguments are those of the group.
    ('direct', 'SELECT k + 1 AS next, rank(k + 1) WITHIN GROUP (ORDER BY v) FROM a GROUP BY k + 1'),
    ('direct_set', 'SELECT k, rank(k) WITHIN GROUP (ORDER BY v) FROM a GROUP BY ROLLUP (k)')
) queries (name, query);

INSERT INTO a VALUES (2, 1, NULL, 2, 'glad', '{"x": 2, "y": 3}'), (3, 50, 5, 3, NULL, NULL);
SELECT target, step(target) FROM kept ORDER BY n;
INSERT INTO b VALUES (2, 2, 7, '{5}');
UPDATE a SET k = 2, f = 'calm' WHERE id = 3;
SELECT target, step(target) FROM kept ORDER BY n;
DELETE FROM b WHERE id = 1;
DELETE FROM a WHERE id = 2;
SELECT target, step(target) FROM kept ORDER BY n;

-- A domain over an enum also serves as a merge's key and scope.
CREATE TABLE felt (f feeling PRIMARY KEY, n int);
CREATE TABLE felt_today AS SELECT 'sad'::feeling AS f, 1 AS n UNION ALL SELECT 'glad', 2;
INSERT INTO felt VALUES ('sad', 0), ('calm', 0);
CREATE TABLE felt_scope AS SELECT 'calm'::mood AS f;
SELECT inserted, updated, deleted
FROM incremental_load.merge('felt_today', 'felt', on_missing => 'delete', scope => 'felt_scope');
TABLE felt ORDER BY n;

-- The default collation, on a type that has another.
CREATE DOMAIN code AS text COLLATE "C";
CREATE TABLE coded (c code, n name);
SELECT keep('by_code', 'SELECT c COLLATE "default", n COLLATE "default", count(*) FROM coded GROUP BY 1, 2');
INSERT INTO coded VALUES ('a', 'a'), ('A', 'A');
SELECT step('by_code');
SELECT attname, attcollation::regcollation FROM incremental_load.load_stage, pg_attribute
WHERE target = 'by_code'::regclass AND attrelid = stage AND attcollation <> 0 ORDER BY attnum;

-- A target's column that cuts spaces off finds no rows from then on, until a reload sees no such value.
CREATE TABLE place (id int PRIMARY KEY, country text);
CREATE TABLE per_country (country varchar(2), n bigint);
SELECT keep('per_country', 'SELECT country, count(*) OVER (PARTITION BY country) AS n FROM place');
INSERT INTO place VALUES (1, 'US'), (2, 'D ');
SELECT step('per_country');
INSERT INTO place VALUES (3, 'US ');
SELECT strategy, inserted FROM incremental_load.run('per_country');
DELETE FROM place WHERE id = 1;
SELECT strategy, deleted FROM incremental_load.run('per_country');
TABLE per_country ORDER BY 1;
DELETE FROM place WHERE id = 3;
SELECT step('per_country'), step('per_country', 'reload => true');
DELETE FROM place;
SELECT step('per_country');

-- Nor does one that rounds integers.
CREATE TABLE hundreds (id numeric(5, -2));
SELECT inserted FROM incremental_load.create_load('hundreds', 'SELECT id FROM a WHERE id = 1');
DELETE FROM a WHERE id = 1;
SELECT deleted FROM incremental_load.run('hundreds');

-- A value that is too long for a stage's B-tree costs one full run.
CREATE TABLE hit (site int, url text);
SELECT keep('pages', 'SELECT site, count(DISTINCT url) FROM hit GROUP BY site');
INSERT INTO hit SELECT 1, string_agg(md5(i::text), '') FROM generate_series(1, 100) i;
SELECT step('pages') LIKE 'full%';
INSERT INTO hit VALUES (1, 'b');
SELECT step('pages');
SELECT count(*) FROM incremental_load.load_stage s
JOIN pg_index i ON i.indrelid = s.stage AND pg_get_indexdef(i.indexrelid) LIKE '%USING hash%'
WHERE target = 'pages'::regclass;

SET client_min_messages = warning;
DROP SCHEMA load_types CASCADE;
