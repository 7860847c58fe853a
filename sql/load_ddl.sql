-- A schema change just works, costs one full run, or is refused naming the load.
CREATE SCHEMA load_ddl;
SET search_path = load_ddl, incremental_load;
\set ECHO none
\i sql/include/operations.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on

CREATE TABLE t (id int PRIMARY KEY, g int NOT NULL, n int, spare int);
INSERT INTO t SELECT i, i % 3, i FROM generate_series(1, 900) i;
SELECT inserted FROM create_load('total', 'SELECT g, sum(n) AS n FROM t GROUP BY g',
                                 history => 'table', stamp_column => 'seen');

-- Sources.
ALTER TABLE t ADD extra int DEFAULT 1, DROP spare;
ALTER TABLE t RENAME n TO amount;
ALTER TABLE t RENAME TO source;
UPDATE source SET amount = 0 WHERE id = 1;
SELECT checked_run('total');
ALTER TABLE source DROP amount;
ALTER TABLE source ALTER amount TYPE bigint;
DROP TABLE source;
ALTER TABLE source ALTER extra TYPE bigint;
SELECT checked_run('total');
ALTER TABLE source DISABLE TRIGGER ALL;
UPDATE source SET amount = 0 WHERE id = 2;
ALTER TABLE source ENABLE TRIGGER ALL;
SELECT checked_run('total');
SET session_replication_role = replica;
UPDATE source SET amount = 0 WHERE id = 3;
RESET session_replication_role;
SELECT checked_run('total');
CREATE TABLE child () INHERITS (source);
INSERT INTO child VALUES (1000, 0, 5);
SELECT checked_run('total');
UPDATE child SET amount = 6;
SELECT checked_run('total');
DROP TABLE child;
SELECT checked_run('total');

-- Targets.
ALTER TABLE total RENAME g TO "Group";
ALTER TABLE total RENAME n TO amount;
ALTER TABLE total RENAME seen TO stamped;
ALTER TABLE total RENAME amount TO "Group";
ALTER TABLE total RENAME TO sums;
CREATE SCHEMA load_ddl_moved;
ALTER TABLE sums SET SCHEMA load_ddl_moved;
SET search_path = load_ddl, load_ddl_moved, incremental_load;
SELECT target, key, stamp_column FROM loads;
UPDATE source SET amount = 0 WHERE id = 4;
SELECT checked_run('sums');
SELECT count("Group"), count(amount), count(stamped) FROM load_ddl_moved.sums_history;
ALTER TABLE sums RENAME TO a_name_so_long_that_its_history_table_could_not_have_one_at_all;
ALTER TABLE sums DROP amount;
ALTER TABLE sums DROP stamped CASCADE;
ALTER TABLE sums ADD note text;
ALTER TABLE sums DROP note;
ALTER TABLE sums DROP amount, ADD amount numeric;
SELECT checked_run('sums');
DELETE FROM sums WHERE "Group" = 0;
SELECT checked_run('sums');
TRUNCATE sums;
SELECT checked_run('sums');
SELECT inserted FROM create_load('versions', 'SELECT id, g FROM source WHERE id < 3',
                                 key => '{id}', history => 'scd2');
ALTER TABLE versions RENAME valid_to TO until;
ALTER TABLE versions RENAME until TO ended;
UPDATE source SET g = 0 WHERE id = 1;
SELECT updated FROM run('versions');
SELECT id, g, ended IS NULL FROM versions ORDER BY id, valid_from;

-- In any order, and in one statement.
DROP TABLE source, sums;
DROP TABLE source, sums, versions, sums_history;
SELECT leftovers();

-- Views and functions under a load.
CREATE TABLE t (id int PRIMARY KEY, n int);
INSERT INTO t SELECT i, i FROM generate_series(1, 100) i;
CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN $1;
CREATE VIEW v AS SELECT id, f(n) AS n FROM t;
SELECT inserted FROM create_load('best', 'SELECT * FROM v ORDER BY n DESC LIMIT 2');
CREATE OR REPLACE FUNCTION f(int) RETURNS int IMMUTABLE RETURN -$1;
SELECT checked_run('best');
CREATE OR REPLACE VIEW v AS SELECT id, f(n) AS n FROM t WHERE id > 1;
SELECT checked_run('best');
DROP VIEW v;
DROP FUNCTION f CASCADE;
SELECT count(*) FROM best;
DROP TABLE best;
SELECT leftovers();

-- Within one transaction, with writes still pending.
BEGIN;
SELECT inserted FROM create_load('share', 'SELECT id, n / sum(n) OVER () AS share FROM t');
UPDATE t SET n = 0 WHERE id = 1;
SAVEPOINT s;
DROP TABLE share;
ROLLBACK TO s;
SELECT checked_run('share');
UPDATE t SET n = 0 WHERE id = 2;
DROP TABLE t CASCADE;
COMMIT;
SELECT leftovers();

-- Partitions.
CREATE TABLE sale (month int, n int) PARTITION BY LIST (month);
CREATE TABLE jan PARTITION OF sale FOR VALUES IN (1);
CREATE TABLE feb PARTITION OF sale FOR VALUES IN (2);
CREATE TABLE mar PARTITION OF sale FOR VALUES IN (3);
INSERT INTO sale SELECT i % 3 + 1, i FROM generate_series(1, 900) i;
SELECT inserted FROM create_load('monthly', 'SELECT month, sum(n) FROM sale GROUP BY month');
TRUNCATE jan;
SELECT checked_run('monthly');
ALTER TABLE sale DETACH PARTITION feb;
SELECT checked_run('monthly');
CREATE TABLE apr AS SELECT i AS n, 4 AS month FROM generate_series(1, 900) i;
ALTER TABLE sale ATTACH PARTITION apr FOR VALUES IN (4);
SELECT checked_run('monthly');
DROP TABLE mar;
SELECT checked_run('monthly');
INSERT INTO apr VALUES (7, 4);
SELECT checked_run('monthly');

-- Citus, as far as its list of distributed tables goes.
CREATE TABLE pg_dist_partition (logicalrelid regclass NOT NULL);
ALTER TABLE pg_dist_partition SET SCHEMA pg_catalog;
SELECT checked_run('monthly');
SET allow_system_table_mods = on;
INSERT INTO pg_dist_partition VALUES ('sale');
SELECT checked_run('monthly');
SELECT checked_run('monthly');
UPDATE pg_dist_partition SET logicalrelid = 'monthly';
SELECT * FROM run('monthly');
DROP TABLE pg_dist_partition;
RESET allow_system_table_mods;
SELECT checked_run('monthly');
SELECT checked_run('monthly');

-- A publication that takes in a target without a primary key, and its stage.
SELECT inserted FROM create_load('counted', 'SELECT month % 2 AS odd, count(*) FROM sale GROUP BY 1');
SET client_min_messages = error;
CREATE PUBLICATION load_ddl FOR ALL TABLES;
RESET client_min_messages;
INSERT INTO apr VALUES (8, 4);
SELECT checked_run('counted');
DROP PUBLICATION load_ddl;
DROP TABLE counted;

-- Whole schemas, and the extension itself.
SELECT inserted FROM create_load('load_ddl_moved.best', 'SELECT max(n), count(DISTINCT n) FROM sale');
BEGIN;
DROP EXTENSION incremental_load;
ROLLBACK;
SET client_min_messages = warning;
BEGIN;
UPDATE sale SET n = 1 WHERE n = 2;
DROP EXTENSION incremental_load CASCADE;
DROP SCHEMA incremental_load;
UPDATE sale SET n = 1 WHERE n = 3;
SELECT count(*) FROM best;
ROLLBACK;
DROP SCHEMA load_ddl_moved CASCADE;
SELECT drop_load('monthly');
SELECT leftovers();
DROP SCHEMA load_ddl CASCADE;
