-- The mechanics behind loads: the same outcome whatever the strategy, and rejects that are retried.
CREATE SCHEMA merge_loads;
SET search_path = merge_loads, incremental_load;
\set ECHO none
\i sql/include/merge.sql
\set ECHO all

SET client_min_messages = warning;
SET incremental_load.enable_full_fallback = off;
\set counts 'SELECT strategy, inserted, updated, deleted, rejected FROM'
\set create 'create_load(''item'', ''SELECT id, qty FROM source'', key => ''{id}'''

-- A key that stands twice fails a first, an incremental and a full load alike.
CREATE TABLE source (id int, qty int);
INSERT INTO source VALUES (1, 1), (1, 2), (2, 1), (3, 1);
:counts :create);
DELETE FROM source WHERE qty = 2;
:counts :create);
INSERT INTO source VALUES (1, 2);
:counts run('item');
:counts run('item', reload => true);

-- And is rejected alike. A row that fails again is listed once.
DROP TABLE item;
:counts :create, on_bad_row => 'reject', max_deletes => 1);
:counts run('item', reload => true);
INSERT INTO source VALUES (2, 2);
:counts run('item');
SELECT data FROM rejects WHERE target = 'item'::regclass ORDER BY data;
DELETE FROM source WHERE qty = 2;
:counts run('item');
:counts run('item');

-- A rejected key is tried again although its source has not changed, even after a merge.
ALTER TABLE item ADD CONSTRAINT few CHECK (qty < 10);
UPDATE source SET qty = 10 WHERE id = 3;
:counts run('item');
CREATE TABLE staging (LIKE source);
SELECT feed('', 'item', $$key => '{id}'$$);
ALTER TABLE item DROP CONSTRAINT few;
SELECT updated, rejected FROM run('item');

-- After a breach the same changes are offered again.
DELETE FROM source WHERE id < 3;
:counts run('item');
:counts run('item', force => true);
TABLE item;

-- A deferred foreign key on a load that another role runs.
CREATE ROLE regress_merge_loader;
GRANT ALL ON SCHEMA merge_loads TO regress_merge_loader;
SET ROLE regress_merge_loader;
CREATE TABLE staff (id int PRIMARY KEY, boss int);
CREATE TABLE chart (id int PRIMARY KEY, boss int REFERENCES chart DEFERRABLE INITIALLY DEFERRED);
INSERT INTO staff VALUES (1, NULL), (2, 1);
:counts create_load('chart', 'TABLE staff');
RESET ROLE;
UPDATE staff SET id = 3 WHERE id = 1;
UPDATE staff SET boss = 3 WHERE id = 2;
:counts run('chart');

DROP SCHEMA merge_loads CASCADE;
DROP ROLE regress_merge_loader;
