-- What row triggers cannot see asks for one full load, and after it changes are rows again.
CREATE SCHEMA capture_ddl;
SET search_path = capture_ddl, incremental_load;
\set ECHO none
\i sql/include/mirror.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on

CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TABLE t (id int, note varchar(20), moods mood[]);
INSERT INTO t VALUES (1, 'a', '{calm}');
SELECT create_bookmark('t', '{t}');
SELECT follow('t', 't');
TRUNCATE t;
INSERT INTO t VALUES (2, 'b', '{calm}');
SELECT follow('t', 't');
BEGIN;
TRUNCATE t;
ROLLBACK;
CREATE INDEX ON t (id);
VACUUM (FREEZE, ANALYZE) t;
SELECT follow('t', 't');
ALTER TABLE t ALTER id TYPE int USING id + 1;
SELECT follow('t', 't');
ALTER TYPE mood RENAME VALUE 'calm' TO 'serene';
SELECT follow('t', 't');
-- Another type and back, with no rewrite.
ALTER TABLE t ALTER note TYPE varchar;
ALTER TABLE t ALTER note TYPE text;
INSERT INTO t VALUES (3, 'c');
ALTER TABLE t ALTER note TYPE varchar;
SELECT follow('t', 't');
ALTER TABLE t DROP moods;
SELECT follow('t', 't');

ALTER TABLE t DISABLE TRIGGER ALL;
INSERT INTO t VALUES (4);
SELECT follow('t', 't');
SELECT follow('t', 't');
ALTER TABLE t ENABLE TRIGGER ALL;
SELECT follow('t', 't');
-- ENABLE TRIGGER ALL had made the trigger ignore replicated writes.
SET session_replication_role = replica;
INSERT INTO t VALUES (5);
RESET session_replication_role;
SELECT follow('t', 't');
BEGIN;
ALTER TABLE t DISABLE TRIGGER incremental_load_capture;
INSERT INTO t VALUES (6);
ALTER TABLE t ENABLE ALWAYS TRIGGER incremental_load_capture;
COMMIT;
SELECT follow('t', 't');
DROP TRIGGER incremental_load_capture ON t;
INSERT INTO t VALUES (7);
SELECT follow('t', 't');
INSERT INTO t VALUES (8);
SELECT follow('t', 't');

-- Partitions, with other column orders and on two levels.
CREATE TABLE sale (month int, amount numeric, note text) PARTITION BY LIST (month);
CREATE TABLE jan PARTITION OF sale FOR VALUES IN (1);
CREATE TABLE feb (note text, gone int, amount numeric, month int);
ALTER TABLE feb DROP gone;
ALTER TABLE sale ATTACH PARTITION feb FOR VALUES IN (2);
CREATE TABLE spring PARTITION OF sale FOR VALUES IN (3, 4) PARTITION BY LIST (month);
CREATE TABLE mar PARTITION OF spring FOR VALUES IN (3);
SELECT create_bookmark('sale', '{sale}'), create_bookmark('feb', '{feb}');
SELECT follow('sale', 'sale'), follow('feb', 'feb');
INSERT INTO sale VALUES (1, 10, 'a'), (2, 20, 'b'), (3, 30, 'c');
INSERT INTO feb VALUES ('straight', 21, 2);
SELECT follow('sale', 'sale'), follow('feb', 'feb');
UPDATE sale SET month = 2 WHERE month = 1;
SELECT follow('sale', 'sale'), follow('feb', 'feb');
TRUNCATE mar;
SELECT follow('sale', 'sale');
ALTER TABLE sale DETACH PARTITION feb;
SELECT follow('sale', 'sale'), follow('feb', 'feb');
INSERT INTO feb VALUES ('outside', 22, 2);
SELECT follow('sale', 'sale'), follow('feb', 'feb');
ALTER TABLE sale ATTACH PARTITION feb FOR VALUES IN (2);
SELECT follow('sale', 'sale');
ALTER TABLE sale DETACH PARTITION feb CONCURRENTLY;
DELETE FROM feb WHERE amount = 22;
ALTER TABLE sale ATTACH PARTITION feb FOR VALUES IN (2);
SELECT follow('sale', 'sale');
DROP TABLE jan;
SELECT follow('sale', 'sale');
-- Afterwards the catalogs are as they were, but the log has rows that the table has not.
CREATE TABLE apr PARTITION OF spring FOR VALUES IN (4);
BEGIN;
INSERT INTO sale VALUES (3, 31, 'stays');
SAVEPOINT a;
INSERT INTO sale VALUES (4, 40, 'goes');
RELEASE a;
COMMIT;
DROP TABLE apr;
SELECT follow('sale', 'sale');
ALTER TABLE mar DISABLE TRIGGER ALL;
DELETE FROM mar;
ALTER TABLE mar ENABLE TRIGGER ALL;
SELECT follow('sale', 'sale');
DELETE FROM sale;
SELECT follow('sale', 'sale');

CREATE FOREIGN DATA WRAPPER capture_ddl;
CREATE SERVER capture_ddl FOREIGN DATA WRAPPER capture_ddl;
CREATE FOREIGN TABLE may PARTITION OF sale FOR VALUES IN (5) SERVER capture_ddl;
SELECT * FROM advance_bookmark('sale');
SELECT * FROM advance_bookmark('sale');
DROP FOREIGN TABLE may;
SELECT follow('sale', 'sale');

-- Inheritance children.
CREATE TABLE parent (id int, note text);
CREATE TABLE child (extra int, note text, id int);
ALTER TABLE child INHERIT parent;
SELECT create_bookmark('parent', '{parent}');
SELECT follow('parent', 'parent');
INSERT INTO parent VALUES (1, 'parent');
INSERT INTO child VALUES (0, 'child', 2);
SELECT follow('parent', 'parent');
UPDATE child SET extra = 1;
SELECT follow('parent', 'parent');
CREATE TABLE grandchild () INHERITS (child);
INSERT INTO grandchild VALUES (0, 'grandchild', 3);
SELECT follow('parent', 'parent');
UPDATE parent SET id = -id;
SELECT follow('parent', 'parent');
ALTER TABLE grandchild NO INHERIT child;
SELECT follow('parent', 'parent');
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'grandchild'::regclass;
CREATE FOREIGN TABLE far () INHERITS (parent) SERVER capture_ddl;
SELECT * FROM advance_bookmark('parent');
SELECT * FROM advance_bookmark('parent');
DROP FOREIGN TABLE far;
SELECT follow('parent', 'parent');
DROP TABLE child;
SELECT follow('parent', 'parent');
SELECT follow('parent', 'parent');

SET client_min_messages = warning;
DROP SCHEMA capture_ddl CASCADE;
DROP FOREIGN DATA WRAPPER capture_ddl CASCADE;
