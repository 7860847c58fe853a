-- Savepoints, prepared transactions, and advances between the writes of one transaction.
CREATE SCHEMA capture_transactions;
SET search_path = capture_transactions, incremental_load;
\set ECHO none
\i sql/include/mirror.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on

CREATE TABLE t (id int PRIMARY KEY, note text);
SELECT create_bookmark('t', '{t}');
SELECT follow('t', 't');

BEGIN;
INSERT INTO t VALUES (1);
SAVEPOINT a;
INSERT INTO t SELECT generate_series(1000, 9000);
ROLLBACK TO a;
INSERT INTO t VALUES (2);
SAVEPOINT b;
INSERT INTO t VALUES (3);
RELEASE b;
SAVEPOINT c;
SAVEPOINT d;
INSERT INTO t VALUES (4);
RELEASE d;
ROLLBACK TO c;
COMMIT;
SELECT follow('t', 't');

-- Thousands of subtransactions, a third of which fail.
DO $$ BEGIN
    FOR i IN 1001..7000 LOOP
        BEGIN
            INSERT INTO t VALUES (i, repeat('x', 100));
            PERFORM 1 / (i % 3);
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END $$;
SELECT follow('t', 't');

-- Savepoints that are never released, as some drivers make them.
BEGIN;
\set ECHO none
SELECT format('SAVEPOINT s%s', i), format('DELETE FROM t WHERE id = %s', 1000 + 3 * i)
FROM generate_series(1, 200) i \gexec
\set ECHO all
ROLLBACK TO s151;
COMMIT;
SELECT follow('t', 't');

-- Write, advance, write, advance, write.
BEGIN;
INSERT INTO t VALUES (10);
SELECT follow('t', 't');
INSERT INTO t VALUES (11), (12);
SAVEPOINT a;
SELECT follow('t', 't');
DELETE FROM t WHERE id = 10;
SELECT follow('t', 't');
-- This takes back the two advances as well.
ROLLBACK TO a;
SELECT follow('t', 't');
SELECT follow('t', 't');
INSERT INTO t VALUES (13), (14), (15);
-- The window does not grow with later writes.
SELECT count(*) FROM changes('t', NULL::t);
COMMIT;
SELECT follow('t', 't');

-- A rollback offers the same changes again.
INSERT INTO t VALUES (20);
BEGIN;
SELECT follow('t', 't');
ROLLBACK;
SELECT follow('t', 't');

BEGIN ISOLATION LEVEL REPEATABLE READ;
INSERT INTO t VALUES (21);
SELECT follow('t', 't');
INSERT INTO t VALUES (22), (23);
COMMIT;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT follow('t', 't');
COMMIT;

-- A prepared transaction commits after a later one was read.
BEGIN;
INSERT INTO t VALUES (30);
SAVEPOINT a;
INSERT INTO t VALUES (31);
PREPARE TRANSACTION 'capture_early';
BEGIN;
INSERT INTO t VALUES (32);
PREPARE TRANSACTION 'capture_abandoned';
INSERT INTO t VALUES (33);
SELECT follow('t', 't');
COMMIT PREPARED 'capture_early';
ROLLBACK PREPARED 'capture_abandoned';
SELECT follow('t', 't');

-- A procedure that commits, and a transaction that turns read-only after its write.
DO $$ BEGIN INSERT INTO t VALUES (40); COMMIT; INSERT INTO t VALUES (41); ROLLBACK; END $$;
BEGIN;
INSERT INTO t VALUES (42);
SET TRANSACTION READ ONLY;
COMMIT;
SELECT follow('t', 't');

-- Inside a statement that writes the source, its rows are ahead of the log.
WITH written AS (INSERT INTO t VALUES (50) RETURNING id)
SELECT (advance_bookmark('t')).* FROM written;

-- Table, bookmark and writes in one transaction. TRUNCATE then keeps the table's storage.
BEGIN;
CREATE TABLE fresh (id int);
INSERT INTO fresh VALUES (1);
SELECT create_bookmark('fresh', '{fresh}');
SELECT follow('fresh', 'fresh');
INSERT INTO fresh VALUES (2);
SELECT follow('fresh', 'fresh');
TRUNCATE fresh;
SELECT follow('fresh', 'fresh');
TRUNCATE fresh;
INSERT INTO fresh VALUES (3);
COMMIT;
SELECT follow('fresh', 'fresh');

-- Writes that are still pending when their last reader goes leave nothing in the log.
BEGIN;
INSERT INTO fresh VALUES (4);
SELECT drop_bookmark('fresh');
COMMIT;
SELECT count(*) FROM change_log WHERE channel = 'fresh'::regclass::oid::bigint;

SET client_min_messages = warning;
DROP SCHEMA capture_transactions CASCADE;
