-- on_commit: writers run the load as they commit.
CREATE ROLE regress_writer;
CREATE ROLE regress_on_commit;
CREATE SCHEMA load_on_commit AUTHORIZATION regress_on_commit;
SET ROLE regress_on_commit;
SET search_path = load_on_commit;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all
CREATE VIEW all_equal AS SELECT count(require_equal(target)) FROM kept;
CREATE TABLE shop (id int PRIMARY KEY, city text);
CREATE TABLE sale (id int PRIMARY KEY, shop int REFERENCES shop DEFERRABLE INITIALLY DEFERRED, amount int);
INSERT INTO shop VALUES (1, 'Oslo'), (2, 'Rome');
INSERT INTO sale SELECT i, 1 + i % 2, i FROM generate_series(1, 10) i;
GRANT USAGE ON SCHEMA load_on_commit TO regress_writer;
GRANT ALL ON shop, sale TO regress_writer;

-- A chain whose last load also reads a source of the first
SELECT make('by_city', 'SELECT city, sum(amount) FROM sale JOIN shop ON shop.id = shop GROUP BY 1', 'on_commit => true'),
    make('best', 'SELECT city FROM by_city ORDER BY sum DESC LIMIT 1', 'on_commit => true'),
    make('best_shops', 'SELECT id FROM shop JOIN best USING (city)', 'on_commit => true');
SELECT target, on_commit, target_lag, worker_pid FROM incremental_load.loads ORDER BY target::text;

-- The writer needs no right to the targets.
SET ROLE regress_writer;
INSERT INTO sale VALUES (11, 2, 100);
SET ROLE regress_on_commit;
TABLE all_equal;
TABLE best_shops;

-- One run for a transaction, with savepoints, COPY and a deferred constraint
SELECT max(run_id) AS before FROM incremental_load.runs \gset
BEGIN;
COPY sale FROM stdin;
12	3	500
\.
SAVEPOINT s;
DELETE FROM sale;
ROLLBACK TO s;
INSERT INTO shop VALUES (3, 'Bern');
TABLE best;
COMMIT;
TABLE all_equal;
SELECT target, strategy FROM incremental_load.runs WHERE run_id > :before ORDER BY run_id;

-- What a deferred trigger writes is included, and a procedure's commits count.
CREATE FUNCTION add_fee() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO sale VALUES (-NEW.id, NEW.id, 1000); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER fee AFTER INSERT ON shop DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION add_fee();
DO $$ BEGIN
    INSERT INTO shop VALUES (4, 'Riga');
    COMMIT;
    PERFORM * FROM all_equal;
END $$;
TABLE best;

-- A prepared transaction holds the targets' rows with its own.
BEGIN;
UPDATE sale SET amount = 5000 WHERE id = 2;
PREPARE TRANSACTION 'on_commit';
TABLE best;
COMMIT PREPARED 'on_commit';
TABLE best;

-- A run that fails takes the write with it, also by a deferred constraint of the target.
ALTER TABLE by_city ADD CHECK (sum < 10000);
INSERT INTO sale VALUES (13, 1, 10000);
CREATE TABLE known (city text PRIMARY KEY);
INSERT INTO known SELECT city FROM shop;
ALTER TABLE best ADD FOREIGN KEY (city) REFERENCES known DEFERRABLE INITIALLY DEFERRED;
SET ROLE regress_writer;
UPDATE shop SET city = 'Nowhere' WHERE id = 1;
\echo :LAST_ERROR_SQLSTATE
UPDATE shop SET city = 'Rome' WHERE id = 1;
SET ROLE regress_on_commit;
TABLE all_equal;
ALTER TABLE best DROP CONSTRAINT best_city_fkey;

-- Commands change a result too.
TRUNCATE sale;
TABLE all_equal;
CREATE VIEW large AS SELECT id FROM shop WHERE id > 2;
CREATE TABLE note (n int);
CREATE TABLE tariff AS SELECT 1 AS rate;
SELECT make('of_view', 'TABLE large', 'on_commit => true'), make('notes', 'TABLE note', 'on_commit => true'),
    make('rates', 'TABLE tariff', $$on_commit => true, bind => 'name'$$);
CREATE OR REPLACE VIEW large AS SELECT id FROM shop WHERE id > 1;
CREATE TABLE old_note () INHERITS (note);
INSERT INTO old_note VALUES (1);
DROP TABLE tariff;
CREATE TABLE tariff AS SELECT 2 AS rate;
TABLE all_equal;
DROP TABLE old_note;
TABLE all_equal;
RESET ROLE;
CREATE SCHEMA regress_archive AUTHORIZATION regress_on_commit;
SET ROLE regress_on_commit;
CREATE TABLE entry (id int) PARTITION BY RANGE (id);
CREATE TABLE regress_archive.entry PARTITION OF entry DEFAULT;
INSERT INTO entry VALUES (1);
SELECT make('entries', 'TABLE entry', 'on_commit => true');
DROP SCHEMA regress_archive CASCADE;
SELECT count(*) FROM entries;

-- A load that is paused, or has no on_commit, catches up when that changes. One upstream is not run.
SELECT incremental_load.alter_load('notes', paused => true);
INSERT INTO note VALUES (2);
SELECT count(*) FROM notes;
SELECT incremental_load.alter_load('notes', paused => false);
SELECT incremental_load.alter_load('by_city', reset => '{on_commit}');
INSERT INTO sale VALUES (1, 3, 1);
SELECT (SELECT count(*) FROM notes), (SELECT count(*) FROM by_city);
SELECT strategy FROM incremental_load.run('by_city');
TABLE all_equal;
SELECT sql ~ 'on_commit => ' FROM incremental_load.definitions('{best}');

-- The first load is left to its owner.
SELECT count(*) FROM incremental_load.create_load('later', 'TABLE note', populate => false, on_commit => true);
INSERT INTO note VALUES (3);
SELECT count(*) FROM later;
SELECT inserted FROM incremental_load.run('later');
INSERT INTO note VALUES (4);
SELECT count(*) FROM later;

-- A trigger that feeds a load its own rows
CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO note VALUES (NEW.n + 1); RETURN NULL; END';
CREATE TRIGGER echo AFTER INSERT ON later FOR EACH ROW EXECUTE FUNCTION echo();
INSERT INTO note VALUES (5);

-- A transaction that has become read-only, and a load that has come to miss writes
BEGIN;
INSERT INTO tariff VALUES (3);
SET TRANSACTION READ ONLY;
COMMIT;
SELECT count(*) FROM rates;
ALTER TABLE tariff ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SET client_min_messages = error;
CREATE POLICY everyone ON tariff USING (true);
RESET client_min_messages;
INSERT INTO tariff VALUES (4);
ALTER TABLE tariff DISABLE ROW LEVEL SECURITY;

-- Refusals
SELECT make('wrong', 'SELECT id, random() FROM shop', 'on_commit => true');
SELECT make('wrong', 'TABLE shop', $$on_commit => true, watermark_column => 'id'$$);
SELECT make('wrong', 'TABLE shop', $$target_lag => '99 ms'$$);
RESET ROLE;
CREATE EXTENSION file_fdw;
CREATE SERVER regress_files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE far (id int) SERVER regress_files OPTIONS (filename '/dev/null');
SELECT make('wrong', 'SELECT id FROM shop JOIN far USING (id)', 'on_commit => true');
SET client_min_messages = warning;
DROP EXTENSION file_fdw CASCADE;
SET ROLE regress_on_commit;

-- wait_for needs no worker to tell that nothing is missing.
SELECT incremental_load.wait_for('best_shops', '0 s');
INSERT INTO sale VALUES (2, 2, 7);
SELECT incremental_load.wait_for('best_shops', '20 ms'), incremental_load.wait_for('notes', '0 s');
SELECT incremental_load.wait_for('shop', '1 s');
SELECT incremental_load.wait_for('best', '-1 s');
SET ROLE regress_writer;
SELECT incremental_load.wait_for('best', '1 s');

RESET ROLE;
DROP OWNED BY regress_on_commit, regress_writer CASCADE;
DROP ROLE regress_on_commit, regress_writer;
