-- The log keeps what its slowest reader needs, and no more than max_log_size.
CREATE SCHEMA capture_retention;
SET search_path = capture_retention, incremental_load;
\set ECHO none
\i sql/include/mirror.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on

CREATE TABLE t (id int, note text) WITH (autovacuum_enabled = off);
CREATE VIEW logged AS
    SELECT coalesce(sum(images), 0) AS images FROM change_log
    WHERE channel = 't'::regclass::oid::bigint;
-- An open transaction elsewhere, such as an automatic ANALYZE, would hold pruning back.
CREATE PROCEDURE await_older_transactions() LANGUAGE plpgsql AS $$ BEGIN
    WHILE pg_snapshot_xmin(pg_current_snapshot()) < pg_snapshot_xmax(pg_current_snapshot()) LOOP
        PERFORM pg_sleep(0.01);
    END LOOP;
END $$;
SELECT create_bookmark('quick', '{t}'), create_bookmark('slow', '{t}');
SELECT follow('quick', 't'), follow('slow', 't');
INSERT INTO t SELECT generate_series(1, 100);
CALL await_older_transactions();
SELECT follow('quick', 't');
SELECT follow('quick', 't');
TABLE logged;
-- Its window can be read until the next advance.
SELECT follow('slow', 't');
TABLE logged;
SELECT follow('slow', 't');
TABLE logged;

-- One transaction that outgrows the limit stops logging.
SET incremental_load.max_log_size = '256kB';
INSERT INTO t SELECT i, repeat('x', 100) FROM generate_series(1, 10000) i;
SELECT * FROM logged WHERE images > 3000;
SELECT follow('quick', 't');
RESET incremental_load.max_log_size;
SELECT drop_bookmark('quick'), drop_bookmark('slow');
TABLE logged;

-- Many small ones push out the oldest entries, and only the reader that lags behind loses them.
TRUNCATE t;
VACUUM FULL change_log;
SELECT create_bookmark('quick', '{t}'), create_bookmark('slow', '{t}');
SELECT follow('quick', 't'), follow('slow', 't');
INSERT INTO t VALUES (0);
SELECT follow('slow', 't');
SET incremental_load.max_log_size = '256kB';
DO $$ BEGIN
    FOR round IN 1..40 LOOP
        INSERT INTO t SELECT i, repeat('x', 100) FROM generate_series(1, 200) i;
        COMMIT;
        CALL await_older_transactions();
        ASSERT NOT needs_full FROM advance_bookmark('quick');
        COMMIT;
    END LOOP;
END $$;
SELECT * FROM logged WHERE images NOT BETWEEN 400 AND 3000;
SELECT * FROM changes('slow', NULL::t);
SELECT follow('slow', 't');
INSERT INTO t VALUES (1);
SELECT follow('slow', 't');

SET client_min_messages = warning;
DROP SCHEMA capture_retention CASCADE;
