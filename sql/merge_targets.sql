-- Targets and stagings as they are in real schemas.
CREATE SCHEMA merge_targets;
SET search_path = merge_targets, incremental_load;
\set ECHO none
\i sql/include/merge.sql
\set ECHO all

-- Identity, generated and defaulted columns. Inserts keep the order of staging.
CREATE TABLE staging (id int, email text, twice int);
CREATE TABLE account (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, email text UNIQUE,
                      twice int GENERATED ALWAYS AS (id * 2) STORED, serial_no serial,
                      status text DEFAULT 'new');
ALTER TABLE account DROP gone;
SELECT feed($$(3, 'c', 0), (1, 'a', 0), (2, 'b', 0)$$, 'account');
ALTER TABLE staging DROP twice;
UPDATE account SET status = 'seen';
-- A unique value passes from a deleted row to an updated one, and from that to a new one.
SELECT feed($$(2, 'a'), (3, 'c'), (4, 'b')$$, 'account', $$on_missing => 'delete'$$);
SELECT * FROM account ORDER BY id;
SELECT feed($$(5, 'c')$$, 'account', $$key => '{email}'$$);
SELECT feed($$(5, 'c')$$, 'account', $$key => '{email}', keep_columns => '{id}'$$);

-- Partitions of different layouts, whose rows have the same addresses, and a row that moves.
CREATE TABLE parted (id int NOT NULL, email text) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE parted_high (email text, id int NOT NULL);
ALTER TABLE parted ATTACH PARTITION parted_high FOR VALUES FROM (10) TO (20);
SELECT feed($$(1, 'a'), (2, 'b'), (11, 'c'), (12, 'd')$$, 'parted', $$key => '{id}'$$);
SELECT feed($$(1, 'x'), (11, 'c'), (12, 'd')$$, 'parted', $$key => '{id}', on_missing => 'delete'$$);
SELECT feed($$(13, 'x')$$, 'parted', $$key => '{email}'$$);
SELECT feed($$(99, 'z')$$, 'parted', $$key => '{id}', on_bad_row => 'reject'$$);
SELECT tableoid::regclass, * FROM parted ORDER BY id;
CREATE FOREIGN DATA WRAPPER merge_nothing;
CREATE SERVER nowhere FOREIGN DATA WRAPPER merge_nothing;
CREATE FOREIGN TABLE parted_far PARTITION OF parted DEFAULT SERVER nowhere;
SELECT merged('staging', 'parted', $$key => '{id}'$$);

-- Foreign keys see the merge as one statement: the old boss goes as the new one comes.
CREATE TABLE staff (id int PRIMARY KEY, boss int REFERENCES staff);
INSERT INTO staff VALUES (1, NULL), (2, 1);
CREATE TEMP TABLE staff_in AS SELECT * FROM (VALUES (2, 3), (3, NULL)) v (id, boss);
SELECT merged('staff_in', 'staff', $$on_missing => 'delete'$$);
-- A deferred one waits for the commit.
CREATE TABLE badge (id int PRIMARY KEY REFERENCES staff DEFERRABLE INITIALLY DEFERRED, email text);
BEGIN;
SELECT feed($$(7, 'a')$$, 'badge');
INSERT INTO staff VALUES (7, NULL);
COMMIT;
-- A restricted operation, as when another role runs a load, may leave no check waiting.
CREATE MATERIALIZED VIEW restricted AS
SELECT merged('merge_targets.staging', 'merge_targets.badge') WITH NO DATA;
BEGIN;
UPDATE staging SET id = 2;
REFRESH MATERIALIZED VIEW restricted;
TABLE restricted;
INSERT INTO badge VALUES (8, 'deferred again');
UPDATE staging SET id = 9;
INSERT INTO staff VALUES (8, NULL);
REFRESH MATERIALIZED VIEW restricted;
ROLLBACK;

-- Triggers fire, with transition tables too, and not for a kind of change that there is none of.
CREATE TABLE watched (id int PRIMARY KEY, email text);
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_LEVEL = 'ROW' THEN RAISE NOTICE '% % %', TG_OP, OLD, NEW;
    ELSE RAISE NOTICE '% of % rows', TG_OP, (SELECT count(*) FROM added); END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER each AFTER INSERT OR UPDATE OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION tell();
CREATE TRIGGER once AFTER INSERT ON watched REFERENCING NEW TABLE added EXECUTE FUNCTION tell();
SELECT feed($$(1, 'a'), (2, 'b')$$, 'watched');
SELECT feed($$(2, 'c')$$, 'watched', $$on_missing => 'delete'$$);
-- One that skips rows is reported.
CREATE TRIGGER skip BEFORE UPDATE ON watched FOR EACH ROW EXECUTE FUNCTION tell();
SELECT feed($$(2, 'd')$$, 'watched');
SELECT feed($$(2, 'd')$$, 'watched', $$history => 'table'$$);

-- Names stay names, and the target may be temporary, or be read by staging.
CREATE TEMP TABLE "a ""b"" c" ("select" int, "c0" text, "t.x" text, tid text, changes text);
CREATE VIEW pg_temp.changes AS
SELECT i AS "select", 'a' AS c0, '''' AS "t.x", 'b' AS tid, 'c' AS changes
FROM generate_series(1, 3000) i WHERE (SELECT count(*) FROM "a ""b"" c" WHERE "select" < i) = 0;
SELECT merged('changes', '"a ""b"" c"', $$key => '{select}'$$);
UPDATE "a ""b"" c" SET tid = NULL;
SELECT merged('changes', '"a ""b"" c"', $$key => '{select}', history => 'table'$$);
DISCARD TEMP;

-- A foreign table as staging. The next new target clears out the runs of tables that have gone.
CREATE EXTENSION file_fdw SCHEMA merge_targets;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE extract_file (email text, id text) SERVER files
    OPTIONS (program 'echo a,1; echo b,2', format 'csv');
CREATE TABLE imported (id int PRIMARY KEY, email text);
SELECT merged('extract_file', 'imported');
SELECT count(*) FROM run_log WHERE target NOT IN (SELECT oid FROM pg_class);

SET client_min_messages = warning;
DROP SCHEMA merge_targets CASCADE;
DROP FOREIGN DATA WRAPPER merge_nothing CASCADE;
