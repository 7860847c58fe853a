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

SET client_min_messages = warning;
DROP SCHEMA load_trust CASCADE;
