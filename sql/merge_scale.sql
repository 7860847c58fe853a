-- Small merges read little, and large ones spill.
CREATE SCHEMA merge_scale;
SET search_path = merge_scale, incremental_load;
\set ECHO none
\i sql/include/merge.sql
\set ECHO all

CREATE FUNCTION pages_for(arguments text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    before bigint := pg_stat_get_xact_blocks_fetched('big'::regclass) +
                     pg_stat_get_xact_blocks_fetched('big_key'::regclass);
BEGIN
    RAISE NOTICE '%', merged('staging', 'big', $k$key => '{shop, coupon}'$k$ || arguments);
    RETURN pg_stat_get_xact_blocks_fetched('big'::regclass) +
           pg_stat_get_xact_blocks_fetched('big_key'::regclass) - before;
END $$;
CREATE TABLE big (shop int, coupon int, amount int) WITH (fillfactor = 10, autovacuum_enabled = off);
CREATE INDEX big_key ON big (shop, coupon);
CREATE TABLE staging (LIKE big);
INSERT INTO staging SELECT nullif(i * 1000, 0), nullif(i % 2, 0), 1 FROM generate_series(0, 49) i;

-- Plans that were made while the target was small must not stay, with or without statistics.
INSERT INTO big VALUES (0, 0, 0);
ANALYZE big;
SELECT pages_for('') > 0;
UPDATE staging SET amount = 2;
SELECT pages_for('') > 0;
INSERT INTO big SELECT i, nullif(i % 3 * 2, 0), 0 FROM generate_series(1, 200000) i
WHERE i % 1000 > 0;
SELECT pg_relation_size('big') / 8192 > 9000;
UPDATE staging SET amount = 3;
SELECT pages_for($$, max_updates => '10%'$$) < 50 * 20;
ANALYZE big;
CREATE VIEW shops AS SELECT shop FROM staging UNION SELECT 7;
UPDATE staging SET amount = 4;
SELECT pages_for($$, on_missing => 'delete', scope => 'shops'$$) < 50 * 30;

-- Far beyond work_mem: in the target's order, in another order, as a bag, and by a key with no hash.
SET work_mem = '64kB';
CREATE TABLE wide (id int, price money, body text);
CREATE TABLE wide_in AS SELECT i AS id, i::money AS price, md5(i::text) AS body
FROM generate_series(1, 30000) i;
SELECT merged('wide_in', 'wide', $$key => '{id}'$$);
CREATE VIEW shuffled AS SELECT * FROM wide_in ORDER BY body;
DELETE FROM wide_in WHERE id BETWEEN 5000 AND 5099 OR id BETWEEN 20000 AND 20999;
UPDATE wide_in SET body = 'changed' WHERE id % 100 = 0;
INSERT INTO wide_in SELECT i, i::money, 'new' FROM generate_series(30001, 30500) i;
CREATE FUNCTION try(staging text, arguments text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    result := merged(staging, 'wide', $k$on_missing => 'delete'$k$ || arguments);
    ASSERT NOT EXISTS ((TABLE wide EXCEPT ALL TABLE wide_in) UNION ALL
                       (TABLE wide_in EXCEPT ALL TABLE wide));
    RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN RETURN result;
END $$;
SELECT staging, arguments, try(staging, arguments)
FROM unnest('{wide_in, shuffled}'::text[]) staging,
     unnest(ARRAY[$$, key => '{id}'$$, $$, key => '{price}'$$, '']) arguments;

-- A duplicate is found although its first copy has been cancelled against the target, or inserted.
INSERT INTO wide_in SELECT * FROM wide_in WHERE id = 7;
SELECT merged('wide_in', 'wide', $$key => '{id}', on_missing => 'delete'$$);
TRUNCATE wide;
SELECT merged('wide_in', 'wide', $$key => '{id}'$$);

-- Groups that no hash can split, and a parallel query that feeds a first load.
TRUNCATE wide;
CREATE VIEW alike AS SELECT id % 2 AS id, 1::money AS price, '' AS body FROM wide_in;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT merged('alike', 'wide', $$on_missing => 'delete'$$);
DELETE FROM wide_in WHERE id % 4 = 0;
SELECT merged('alike', 'wide', $$on_missing => 'delete'$$);

-- An endless merge can be cancelled.
CREATE VIEW endless AS SELECT generate_series(1, 2000000000) AS id;
SET statement_timeout = '200ms';
SELECT merged('endless', 'wide', $$key => '{id}'$$);
RESET statement_timeout;
SELECT count(*) FROM wide;

SET client_min_messages = warning;
DROP SCHEMA merge_scale CASCADE;
