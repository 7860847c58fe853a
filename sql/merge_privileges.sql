-- merge runs as its caller, and its records show no more than the target does.
CREATE SCHEMA merge_privileges;
SET search_path = merge_privileges, incremental_load;
\set ECHO none
\i sql/include/merge.sql
\set ECHO all

CREATE ROLE regress_merge_owner;
CREATE ROLE regress_merge_reader;
GRANT ALL ON SCHEMA merge_privileges TO PUBLIC;
SET ROLE regress_merge_owner;
CREATE TABLE staging (id int, tenant text, secret text);
CREATE TABLE item (id int PRIMARY KEY CHECK (id > 0), tenant text);
CREATE TABLE bare (id int, tenant text);
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO regress_merge_reader, PUBLIC;
SET client_min_messages = warning;
SELECT feed($$(1, 'a', ''), (2, 'b', ''), (0, 'c', 'hush')$$, 'item',
            $$on_bad_row => 'reject', history => 'table'$$);
SELECT data FROM rejects;

SET ROLE regress_merge_reader;
CREATE TABLE mine AS SELECT * FROM (VALUES (1, 'x'), (2, 'y')) v (id, tenant);
SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM rejects);
SELECT FROM reject_log;
SELECT FROM item_history;
SELECT FROM diff('mine', 'item');
SET ROLE regress_merge_owner;
GRANT SELECT ON item, bare TO regress_merge_reader;
GRANT DELETE ON bare TO regress_merge_reader;

-- A reader of the target sees its rejects, less the columns that only staging has.
SET ROLE regress_merge_reader;
SELECT target, inserted, rejected FROM runs;
SELECT data FROM rejects;
SELECT count(*) FROM diff('mine', 'item');
SELECT FROM diff('staging', 'item');
SELECT FROM merge('mine', 'item');
SELECT FROM merge('mine', 'bare', on_missing => 'delete');

-- Row security hides them, and a write that it would skip is an error.
SET ROLE regress_merge_owner;
GRANT ALL ON item TO regress_merge_reader;
ALTER TABLE item ENABLE ROW LEVEL SECURITY;
CREATE POLICY see ON item FOR SELECT USING (true);
CREATE POLICY edit ON item FOR UPDATE USING (id = 1);
SET ROLE regress_merge_reader;
SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM rejects);
SELECT merged('mine', 'item');
UPDATE mine SET id = 3 WHERE id = 2;
SELECT merged('mine', 'item');
DELETE FROM mine WHERE id = 3;
SELECT merged('mine', 'item', $$history => 'table'$$);
SELECT merged('mine', 'item');

-- A table that someone else has put under the history table's name gets no rows.
CREATE TABLE bare_history (id int, tenant text, valid_to timestamptz, action text);
GRANT ALL ON bare_history, mine TO PUBLIC;
SET ROLE regress_merge_owner;
SELECT merged('mine', 'bare', $$key => '{id}', history => 'table'$$);
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA merge_privileges CASCADE;
DROP OWNED BY regress_merge_owner, regress_merge_reader;
DROP ROLE regress_merge_owner, regress_merge_reader;
