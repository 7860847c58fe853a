-- Loads on loads: run_all, its order, its failures, and pausing.
CREATE SCHEMA pipelines;
SET search_path = pipelines, incremental_load;
\set ECHO none
\i sql/include/operations.sql
\set ECHO all
CREATE TABLE t (id int PRIMARY KEY, n int);
INSERT INTO t SELECT i, i FROM generate_series(1, 1000) i;
CREATE VIEW input AS SELECT id, n FROM t;

-- A diamond, whose last load is the oldest table.
CREATE TABLE bottom (id int PRIMARY KEY, total int);
SELECT inserted FROM create_load('top', 'TABLE input', history => 'table', key => '{id}');
SELECT inserted FROM create_load('left_side', 'SELECT id, 1000 / n AS n FROM top');
SELECT inserted FROM create_load('right_side', 'SELECT id, -n AS n FROM top');
SELECT inserted FROM create_load('bottom',
    'SELECT id, l.n + r.n AS total FROM left_side l JOIN right_side r USING (id)');
SELECT inserted FROM create_load('revisions', 'SELECT count(*) FROM top_history');
SELECT inserted FROM create_load('apart', 'SELECT id FROM t WHERE n = 0');
CREATE VIEW states AS
SELECT target, state, last_error, pending_changes FROM loads ORDER BY target::text;

UPDATE t SET n = 2 WHERE id = 1;
CALL run_all('{bottom}');
TABLE states;
SELECT * FROM bottom WHERE id = 1;
-- Each load has a transaction of its own.
SELECT (SELECT xmin FROM top WHERE id = 1) = (SELECT xmin FROM bottom WHERE id = 1) AS together;
UPDATE t SET n = 4 WHERE id = 1;
CALL run_all();
TABLE revisions;

-- A failure skips only what depends on it.
UPDATE t SET n = 0 WHERE id = 1;
CALL run_all();
TABLE states;
SELECT target, strategy, error FROM runs WHERE error IS NOT NULL;
TABLE apart;
UPDATE t SET n = 1 WHERE id = 1;
CALL run_all();
TABLE states;

-- So does one that only the commit finds.
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'not now'; END$$;
CREATE CONSTRAINT TRIGGER refuse AFTER UPDATE ON bottom INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION refuse();
UPDATE t SET n = 5 WHERE id = 1;
CALL run_all();
SELECT * FROM states WHERE state <> 'ok';
DROP TRIGGER refuse ON bottom;

-- run_all passes over a paused load, and run does not. Pausing costs no full run.
SELECT alter_load('bottom', paused => true);
CALL run_all();
SELECT * FROM states WHERE state <> 'ok';
SELECT checked_run('bottom');
SELECT alter_load('bottom', paused => false);

-- An idle run is a success too.
SELECT last_success AS before FROM loads WHERE target = 'top'::regclass \gset
SET default_transaction_isolation = serializable;
CALL run_all();
RESET default_transaction_isolation;
SELECT last_success > :'before' AS is_later FROM loads WHERE target = 'top'::regclass;

-- Cycles, made at once or later.
SELECT alter_load('top', 'SELECT id, total AS n FROM bottom');
SELECT alter_load('top', 'SELECT id, n FROM top_history');
CREATE OR REPLACE VIEW input AS SELECT id, n FROM right_side;
SELECT * FROM run('top');
CALL run_all();
CREATE OR REPLACE VIEW input AS SELECT id, n FROM t;
CALL run_all();
TABLE states;

CALL run_all('{}');
CALL run_all('{t}');
CALL run_all('{NULL}');
BEGIN;
CALL run_all();
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA pipelines CASCADE;
