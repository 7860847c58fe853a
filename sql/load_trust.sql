-- What a run takes on trust, and what must end that trust.
CREATE SCHEMA load_trust;
SET search_path = load_trust;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all

CREATE TABLE t (id int PRIMARY KEY, g int, n int);
INSERT INTO t VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30);

-- An update of a stage from outside.
SELECT keep('total', 'SELECT g, count(*) FROM t GROUP BY g');
SELECT format('UPDATE %s SET c2 = 7', stage) AS command FROM incremental_load.load_stage
WHERE target = 'total'::regclass \gset
:command;
INSERT INTO t VALUES (4, 2, 40);
SELECT regexp_replace(step('total'), 'stage_\w+', 'stage');

-- An update of a target's column counts if the load compares or manages it.
CREATE TABLE noted (id int PRIMARY KEY, g int, n int, note text, deleted_at timestamptz)
    PARTITION BY HASH (id);
CREATE TABLE noted_all (deleted_at timestamptz, note text, n int, g int, id int NOT NULL);
ALTER TABLE noted ATTACH PARTITION noted_all FOR VALUES WITH (MODULUS 1, REMAINDER 0);
SELECT strategy FROM incremental_load.create_load('noted', 'TABLE t', keep_columns => '{g}', on_missing => 'mark');
UPDATE noted SET note = 'seen', g = 0, n = n;
SELECT strategy FROM incremental_load.run('noted');
UPDATE noted SET n = 0 WHERE id = 1;
SELECT strategy, updated FROM incremental_load.run('noted');
UPDATE noted SET deleted_at = now() WHERE id = 2;
SELECT strategy, inserted FROM incremental_load.run('noted');
SELECT * FROM noted ORDER BY id;

-- A constraint that the rows at the bookmark did not meet.
CREATE TABLE barred (g int, n int);
INSERT INTO barred VALUES (1, NULL);
SELECT keep('allowed', 'SELECT id FROM t WHERE id NOT IN (SELECT n FROM barred WHERE barred.g = t.g)');
DELETE FROM barred;
ALTER TABLE barred ALTER n SET NOT NULL;
SELECT step('allowed');

-- A column that the target fills itself cannot find its rows.
CREATE TABLE computed (id int GENERATED ALWAYS AS (n + 1) STORED, n int);
SELECT strategy FROM incremental_load.create_load('computed', 'SELECT id % 9 AS id, n FROM t');
DELETE FROM t WHERE id = 4;
SELECT strategy, deleted FROM incremental_load.run('computed');
CREATE TABLE stamped (id int, at timestamptz);
SELECT incremental_load.create_load('stamped', 'SELECT id, to_timestamp(n) AS at FROM t', stamp_column => 'at');

-- A user's aggregate is its functions and its initial value.
CREATE AGGREGATE plus(int) (SFUNC = int4pl, STYPE = int, INITCOND = 0);
SELECT keep('added', 'SELECT g, plus(n) FROM t GROUP BY g');
CREATE OR REPLACE AGGREGATE plus(int) (SFUNC = int4pl, STYPE = int, INITCOND = 100);
SELECT step('added');
CREATE OR REPLACE AGGREGATE plus(int) (SFUNC = int4larger, STYPE = int, INITCOND = 100);
SELECT step('added');
CREATE FUNCTION less_barred(int) RETURNS bigint STABLE RETURN $1 - (SELECT count(*) FROM barred);
CREATE AGGREGATE net(int) (SFUNC = int4pl, STYPE = int, FINALFUNC = less_barred);
SELECT keep('netted', 'SELECT g, net(n) FROM t GROUP BY g');
INSERT INTO barred VALUES (9, 9);
SELECT step('netted');

-- A stored hash, after the load was altered or the target written.
SELECT inserted FROM incremental_load.create_load('hashed', 'SELECT id, n FROM t', hash_column => 'hash');
SELECT incremental_load.alter_load('hashed', 'SELECT id, n AS m FROM t');
SELECT updated FROM incremental_load.run('hashed');
UPDATE hashed SET m = 0 WHERE id = 1;
SELECT updated FROM incremental_load.run('hashed');
SELECT id, m FROM hashed ORDER BY id;

-- A cascade inside the target, which takes a row that the query still has.
CREATE TABLE node (id int PRIMARY KEY, parent int);
INSERT INTO node VALUES (1, NULL), (2, 1), (3, 2), (4, 3);
CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE) PARTITION BY RANGE (id);
CREATE TABLE tree_low PARTITION OF tree FOR VALUES FROM (0) TO (3);
CREATE TABLE tree_high PARTITION OF tree DEFAULT;
SELECT keep('tree', 'TABLE node');
DELETE FROM node WHERE id > 2;
INSERT INTO node VALUES (5, 1);
SELECT step('tree');
SELECT step('tree');
DELETE FROM node WHERE id = 1;
SELECT deleted FROM incremental_load.run('tree');
\set VERBOSITY sqlstate
SELECT deleted FROM incremental_load.run('tree');
\set VERBOSITY default

-- Two loads on the same rows.
SELECT incremental_load.create_load('tree_low', 'TABLE node');
SELECT incremental_load.drop_load('tree');
SELECT strategy FROM incremental_load.create_load('tree_low', 'TABLE node', populate => false);
SELECT incremental_load.create_load('tree', 'TABLE node');

-- verify does not pass over rejected rows in silence.
CREATE TABLE typed (id int PRIMARY KEY, n int);
SELECT rejected FROM incremental_load.create_load('typed',
    $$SELECT id, CASE id WHEN 1 THEN 'x' ELSE '7' END AS n FROM t$$, on_bad_row => 'reject');
SELECT count(*) FROM incremental_load.verify('typed');

-- A target's column that stops rounding, and a trigger that stops altering rows.
CREATE TABLE rounded (id int PRIMARY KEY, third numeric(6, 1));
SELECT inserted FROM incremental_load.create_load('rounded', 'SELECT id, round(n / 3.0, 3) AS third FROM t');
ALTER TABLE rounded ALTER third TYPE numeric;
SELECT updated, reason FROM incremental_load.run('rounded');
CREATE FUNCTION blank() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.third = NULL; RETURN new; END';
CREATE TRIGGER blank BEFORE INSERT ON rounded FOR EACH ROW EXECUTE FUNCTION blank();
INSERT INTO t VALUES (5, 2, 50);
SELECT inserted FROM incremental_load.run('rounded');
DROP TRIGGER blank ON rounded;
SELECT updated, reason FROM incremental_load.run('rounded');

-- Writes that would not arrive.
CREATE RULE nowhere AS ON UPDATE TO rounded DO INSTEAD NOTHING;
SELECT incremental_load.run('rounded');
DROP RULE nowhere ON rounded;
CREATE ROLE regress_trust_owner;
GRANT ALL ON SCHEMA load_trust TO regress_trust_owner;
GRANT ALL ON t TO regress_trust_owner;
ALTER TABLE rounded OWNER TO regress_trust_owner, ENABLE ROW LEVEL SECURITY;
SELECT strategy FROM incremental_load.run('rounded');
ALTER TABLE rounded FORCE ROW LEVEL SECURITY;
SELECT incremental_load.run('rounded');
DROP OWNED BY regress_trust_owner;
DROP ROLE regress_trust_owner;

-- Rows in an inheritance child of the target, and a trigger's row in a partition.
SELECT keep('parent', 'TABLE t');
CREATE TABLE child () INHERITS (parent);
INSERT INTO child VALUES (9, 9, 9);
SELECT step('parent');
INSERT INTO child VALUES (9, 9, 9);
SELECT step('parent');
SELECT step('parent');
CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO noted (id) VALUES (-new.id); RETURN NULL; END';
CREATE TRIGGER echo AFTER INSERT ON noted FOR EACH ROW WHEN (new.id > 0) EXECUTE FUNCTION echo();
SELECT inserted FROM incremental_load.run('noted');

-- What a query reads without showing it: defaults, types, operators and text search.
CREATE FUNCTION is_past(n int, at timestamptz DEFAULT now()) RETURNS boolean IMMUTABLE RETURN to_timestamp(n) < at;
SELECT keep('by_default', 'SELECT id, is_past(n => n) FROM t');
SELECT keep('by_argument', $$SELECT id, is_past(n, '2000-01-01') FROM t$$);
CREATE TYPE pair AS (a int, b int);
SELECT keep('paired', 'SELECT id, to_jsonb(ROW(g, n)::pair) FROM t');
ALTER TYPE pair RENAME ATTRIBUTE a TO z;
SELECT step('paired');
CREATE FUNCTION "next one"(int) RETURNS int IMMUTABLE RETURN $1 + 1;
CREATE OPERATOR ## (RIGHTARG = int, FUNCTION = "next one");
CREATE FUNCTION by_operator(int) RETURNS int IMMUTABLE RETURN ## $1;
CREATE FUNCTION by_name(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT "next one"($1)';
SELECT keep(name, format('SELECT id, %s(n) FROM t', name)) FROM unnest('{by_operator, by_name}'::text[]) name;
CREATE OR REPLACE FUNCTION "next one"(int) RETURNS int IMMUTABLE RETURN $1 + 2;
SELECT step('by_operator'), step('by_name');
CREATE TEXT SEARCH CONFIGURATION words (COPY = english);
SELECT keep('searched', $$SELECT id, to_tsvector('words', 'dogs ' || n) FROM t$$);
ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH simple;
SELECT step('searched');
SELECT keep('quoted', $$SELECT id, quote_ident('n' || n) FROM t$$);
SET quote_all_identifiers = on;
SELECT strategy FROM incremental_load.run('quoted');
RESET quote_all_identifiers;

-- A range load does not go back, and says so.
CREATE VIEW shown AS SELECT id, n FROM t;
SET client_min_messages = warning;
SELECT inserted FROM incremental_load.create_load('marked', 'TABLE shown', watermark_column => 'id');
CREATE OR REPLACE VIEW shown AS SELECT id, -n AS n FROM t;
SELECT updated FROM incremental_load.run('marked');
SELECT updated FROM incremental_load.run('marked', reload => true);
RESET client_min_messages;

-- The first rows of an index are no scan of their table.
ANALYZE t;
SELECT keep('latest', 'SELECT id FROM t ORDER BY id DESC LIMIT 2');
SELECT keep('latest_of_one', 'SELECT id FROM t WHERE g = 1 ORDER BY id DESC LIMIT 2');
INSERT INTO t VALUES (6, 1, 60);
SELECT step('latest'), step('latest_of_one');

SET client_min_messages = warning;
DROP SCHEMA load_trust CASCADE;
