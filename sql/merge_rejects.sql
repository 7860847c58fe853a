-- Bad rows: errors that name them, and rejects that keep them.
CREATE SCHEMA merge_rejects;
SET search_path = merge_rejects, incremental_load;
\set ECHO none
\i sql/include/merge.sql
\set ECHO all

CREATE TABLE staging (extra text, "QTY" text, code text, id text, parent text);
CREATE DOMAIN short AS varchar(3) CHECK (VALUE <> 'bad');
CREATE TABLE part (id int PRIMARY KEY, qty int NOT NULL CHECK (qty > 0), code short UNIQUE,
                   parent int REFERENCES part DEFERRABLE INITIALLY DEFERRED);
SELECT feed($$('', '1', 'a', '1', NULL), ('', '2', 'b', '2', NULL)$$, 'part');
SET client_min_messages = warning;

SELECT feed($$('', 'many', 'a', '1', NULL)$$, 'part');
SELECT feed($$('', '1', 'long', '1', NULL)$$, 'part');
SELECT feed($$('', '0', 'a', '1', NULL)$$, 'part');
SELECT feed($$('', '1', 'a', '1', NULL), ('', '1', 'c', '01', NULL)$$, 'part');
CREATE VIEW dated AS SELECT current_date AS id;
SELECT merged('dated', 'part');

-- Rejected keys count as present, and keep their stored rows. Row 8 waits for row 9.
\set reject 'on_bad_row => ''reject'', on_missing => ''delete'''
DELETE FROM staging;
INSERT INTO staging VALUES
    ('cast', 'many', 'a', '1', NULL), ('check', '0', 'b', '2', NULL), ('key', '1', 'c', 'x', NULL),
    ('twice', '1', 'd', '4', NULL), ('twice', '1', 'd', '04', NULL), ('null', NULL, 'e', '5', NULL),
    ('unique', '1', 'a', '6', NULL), ('foreign', '1', 'g', '7', '99'), ('good', '1', 'h', '8', '9'),
    ('domain', '1', 'bad', '10', NULL), ('good', '1', 'i', '9', NULL);
-- Five are known before the writes, and four more after them.
SELECT merged('staging', 'part', :'reject' || ', max_rejects => 4');
SELECT merged('staging', 'part', :'reject' || $$, max_rejects => '400%'$$);
SELECT count(*) FROM rejects WHERE target = 'part'::regclass;
SELECT merged('staging', 'part', :'reject' || ', max_rejects => 9');
SELECT * FROM part ORDER BY id;
SELECT data, reason FROM rejects WHERE target = 'part'::regclass ORDER BY data->>'id';

-- A row that cannot be deleted is an error all the same.
SELECT feed($$('', '1', 'h', '8', '9')$$, 'part', :'reject');

-- Rejects go with their run.
SET incremental_load.max_runs = 1;
SELECT feed('', 'part');
SELECT count(*) FROM reject_log WHERE target = 'part'::regclass;

-- A few bad rows among many cost few subtransactions, each of which takes a transaction id.
CREATE TABLE many (id int PRIMARY KEY, qty int CHECK (qty > 0));
CREATE VIEW many_in AS
SELECT id, CASE id % 25000 WHEN 1 THEN '0' WHEN 2 THEN 'x' ELSE '1' END AS qty
FROM generate_series(1, 50000) id;
SELECT merged('many_in', 'many', :'reject');
SELECT count(DISTINCT xmin::text) < 50 FROM many;

-- A cascade inside the target takes no row that is deleted later, or that gets another parent.
CREATE TABLE forest (id int PRIMARY KEY, parent int REFERENCES forest ON DELETE CASCADE, n int CHECK (n > 0));
CREATE TABLE forest_in (LIKE forest);
INSERT INTO forest VALUES (1, NULL, 1), (2, 1, 1), (3, 1, 1), (4, 3, 1);
INSERT INTO forest_in VALUES (3, 6, 1), (4, 3, 1), (5, NULL, -1), (6, NULL, 1);
SELECT inserted, updated, deleted, rejected
FROM incremental_load.merge('forest_in', 'forest', on_missing => 'delete', on_bad_row => 'reject');
SELECT * FROM forest ORDER BY id;

SET client_min_messages = warning;
DROP SCHEMA merge_rejects CASCADE;
