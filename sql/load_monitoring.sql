-- loads.lag, and what pg_monitor sees.
CREATE ROLE regress_watchman IN ROLE pg_monitor;
CREATE ROLE regress_nobody;
CREATE ROLE regress_monitoring;
CREATE SCHEMA load_monitoring AUTHORIZATION regress_monitoring;
SET ROLE regress_monitoring;
SET search_path = load_monitoring;
\set ECHO none
\i sql/include/loads.sql
\i sql/include/rows_read.sql
\set ECHO all
CREATE VIEW lags AS SELECT string_agg(format('%s %s', target, sign(extract(epoch FROM lag))), ', ' ORDER BY target::text)
FROM incremental_load.loads;

CREATE TABLE secret (id int PRIMARY KEY, n int);
INSERT INTO secret VALUES (1, 1);
SELECT make('first', 'SELECT id, 100 / n AS share FROM secret', $$frozen_where => 'id = 4711'$$),
    make('second', 'SELECT id, share FROM first'),
    make('by_mark', 'SELECT id FROM secret', $$watermark_column => 'id'$$);
TABLE lags;

-- It counts from the oldest change, and takes in the loads upstream.
SELECT clock_timestamp() AS before \gset
INSERT INTO secret VALUES (2, 2);
SELECT clock_timestamp() AS after \gset
INSERT INTO secret VALUES (3, 3);
SELECT target, lag >= statement_timestamp() - :'after', lag <= clock_timestamp() - :'before'
FROM incremental_load.loads ORDER BY target::text;
SELECT step('first');
TABLE lags;
SELECT step('second');
TABLE lags;
TRUNCATE secret;
TABLE lags;

-- A long log is not read to its end.
CREATE PROCEDURE write_often() LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..12000 LOOP INSERT INTO secret VALUES (i, 1); COMMIT; END LOOP;
END $$;
CALL write_often();
BEGIN;
SELECT pg_stat_get_xact_tuples_returned('incremental_load.change_log_by_xid'::regclass) AS before \gset
SELECT pending_changes BETWEEN 9000 AND 15000, lag > '0' FROM incremental_load.loads WHERE target = 'first'::regclass;
SELECT pg_stat_get_xact_tuples_returned('incremental_load.change_log_by_xid'::regclass) - :before < 6000;
COMMIT;

UPDATE secret SET n = 0 WHERE id = 1;
\set VERBOSITY sqlstate
CALL incremental_load.run_all('{first}');
\set VERBOSITY default
SET ROLE regress_watchman;
SELECT target, state, query, frozen_where, last_error, last_success IS NOT NULL, pending_changes > 0, lag > '0'
FROM incremental_load.loads ORDER BY target::text;
SELECT strategy, error FROM incremental_load.runs WHERE target::text ~ 'first' ORDER BY run_id;
SELECT count(*) FROM incremental_load.definitions();
SET ROLE regress_nobody;
SELECT (SELECT count(*) FROM incremental_load.loads), (SELECT count(*) FROM incremental_load.runs);
SELECT incremental_load.lag_of(oid), incremental_load.count_pending_changes(oid) FROM pg_class WHERE relname = 'first';

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_monitoring, regress_watchman, regress_nobody CASCADE;
DROP ROLE regress_monitoring, regress_watchman, regress_nobody;
