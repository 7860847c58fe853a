-- Versions, marks, ignored and kept columns, stamps, hashes and thresholds.
CREATE SCHEMA merge_options;
SET search_path = merge_options, incremental_load;
\set ECHO none
\i sql/include/merge.sql
\set ECHO all

CREATE TABLE staging (id int, label text, version int);
CREATE TABLE item (id int PRIMARY KEY, label text, version int, deleted_at timestamptz,
                   stamp timestamptz, hash bytea);
\set versioned 'version_column => ''version'''
SELECT feed($$(1, 'five', 5)$$, 'item', :'versioned');
SELECT feed($$(1, 'four', 4)$$, 'item', :'versioned');
SELECT feed($$(1, 'other', 5)$$, 'item', :'versioned');
SELECT feed($$(1, 'five', 6)$$, 'item', :'versioned');
SELECT feed($$(1, 'none', NULL)$$, 'item', :'versioned');
-- The highest wins, and only a tie at the highest is a duplicate.
SELECT feed($$(1, 'a', 7), (1, 'b', 7), (1, 'eight', 8), (1, 'eight', 8)$$, 'item', :'versioned');
SELECT feed($$(1, 'a', 9), (1, 'b', 9)$$, 'item', :'versioned');

-- A mark is set once, and lifted at an equal or higher version.
\set marked :versioned ', on_missing => ''mark'', stamp_column => ''stamp'', as_of => '
SELECT feed($$(2, 'two', 1)$$, 'item', :'marked' || $$'2025-01-01'$$);
SELECT feed($$(2, 'two', 1)$$, 'item', :'marked' || $$'2025-01-02'$$);
SELECT feed($$(2, 'two', 1), (1, 'old', 7)$$, 'item', :'marked' || $$'2025-01-03'$$);
SELECT * FROM item ORDER BY id;
SELECT feed($$(2, 'two', 1), (1, 'back', 8)$$, 'item', :'marked' || $$'2025-01-04'$$);
SELECT * FROM item ORDER BY id;

SELECT feed($$(1, 'new', 8), (3, 'three', 1)$$, 'item', $$on_change => 'keep'$$);
SELECT feed($$(3, 'three', 2)$$, 'item', $$ignore_columns => '{version}'$$);
SELECT feed($$(3, 'drei', 3)$$, 'item', $$ignore_columns => '{version}'$$);
SELECT feed($$(3, 'trois', 4), (4, 'four', 4)$$, 'item', $$keep_columns => '{version}'$$);
SELECT id, label, version FROM item ORDER BY id;

-- The hash is the documented one, under any settings and in any order of staging's columns.
CREATE TABLE event (id int PRIMARY KEY, at timestamptz, raw bytea, label text, size float8, h bytea);
CREATE VIEW event_in AS SELECT 0.1::float8 + 0.2::float8 AS size, ''::text AS label, 1 AS id,
                               timestamptz '2025-06-01 12:00Z' AS at, '\x00'::bytea AS raw;
BEGIN;
SET LOCAL TimeZone = 'Asia/Tokyo';
SET LOCAL DateStyle = 'German';
SET LOCAL extra_float_digits = -3;
SET LOCAL bytea_output = escape;
SELECT merged('event_in', 'event', $$hash_column => 'h'$$);
COMMIT;
SELECT h, h = sha256(convert_to(ROW(at, raw, label, size)::text, 'UTF8')) FROM event;
-- It is compared in place of the columns.
UPDATE event SET label = 'edited';
SELECT merged('event_in', 'event', $$hash_column => 'h'$$);
UPDATE event SET h = NULL;
SELECT merged('event_in', 'event', $$hash_column => 'h'$$);

-- Thresholds. An empty target passes, and a limit that is just met is no breach.
TRUNCATE item, staging;
INSERT INTO staging SELECT i, 'a', 1 FROM generate_series(1, 100) i;
SELECT merged('staging', 'item', $$max_inserts => 0$$);
UPDATE staging SET id = id + 100 WHERE id <= 10;
UPDATE staging SET label = 'b' WHERE id BETWEEN 11 AND 30;
\set full 'on_missing => ''delete'''
SELECT FROM merge('staging', 'item', :full, max_inserts => 9);
SELECT FROM merge('staging', 'item', :full, max_updates => '19.9 %');
SELECT FROM merge('staging', 'item', :full, max_deletes => '0%');
SELECT count(*) FROM diff('staging', 'item', :full, max_deletes => '0');
BEGIN;
SELECT merged('staging', 'item', :'full' || $$, max_deletes => 0, force => true$$);
ROLLBACK;
SELECT merged('staging', 'item',
              :'full' || $$, max_inserts => '10', max_updates => '20%', max_deletes => 10::bigint$$);

-- The log of runs is bounded.
SET incremental_load.max_runs = 2;
SELECT merged('staging', 'item');
SELECT strategy, staged, inserted, unchanged, error FROM runs WHERE target = 'item'::regclass
ORDER BY run_id;

SET client_min_messages = warning;
DROP SCHEMA merge_options CASCADE;
