-- merge and diff: keys, NULLs, what counts as a change, scopes and bad arguments.
CREATE SCHEMA merge_basics;
SET search_path = merge_basics, incremental_load;
\set ECHO none
\i sql/include/merge.sql
\set ECHO all

-- NULL in a key matches NULL, and a repeat writes nothing.
CREATE TABLE staging (shop int, coupon text, amount numeric);
CREATE TABLE sale (LIKE staging);
\set key 'key => ''{shop, coupon}'''
SELECT feed('(1, NULL, 10)', 'sale', :'key');
SELECT feed('(1, NULL, 12)', 'sale', :'key');
SELECT ctid AS before FROM sale \gset
SELECT feed('(1, NULL, 12)', 'sale', :'key');
SELECT *, ctid = :'before' FROM sale;

-- To NULL and back, a new row of NULLs, and equal values that are not identical.
SELECT feed('(1, NULL, NULL), (NULL, NULL, NULL)', 'sale', :'key');
SELECT feed('(1, NULL, 1.0), (NULL, NULL, NULL)', 'sale', :'key');
SELECT feed($$(1, NULL, 1.00), (2, 'a', 5), (2, 'b', 6), (3, 'a', 7)$$, 'sale', :'key');

-- diff foretells a full extract, and changes nothing.
DELETE FROM staging WHERE coupon = 'b';
UPDATE staging SET amount = 8 WHERE shop = 3;
INSERT INTO staging VALUES (4, 'a', 9);
BEGIN READ ONLY;
SELECT * FROM diff('staging', 'sale', :key, on_missing => 'DELETE') ORDER BY key::text;
SELECT FROM merge('staging', 'sale', :key);
ROLLBACK;

-- A scope bounds on_missing only. It may repeat rows and hold NULLs, in another type.
CREATE TABLE shops ("SHOP" text);
INSERT INTO shops VALUES ('2'), ('2');
SELECT strategy, driver_keys, inserted, updated, deleted
FROM merge('staging', 'sale', :key, on_missing => 'delete', scope => 'shops');
INSERT INTO shops VALUES (NULL);
SELECT feed('', 'sale', :'key' || $$, on_missing => 'delete', scope => 'shops'$$);
SELECT * FROM sale ORDER BY 1, 2;
INSERT INTO shops VALUES ('two');
SELECT FROM merge('staging', 'sale', :key, on_missing => 'delete', scope => 'shops');
ALTER TABLE shops ADD region text;
SELECT FROM merge('staging', 'sale', :key, on_missing => 'delete', scope => 'shops');

-- An empty extract is distrusted.
SELECT feed('', 'sale', :'key');
SELECT feed('', 'sale', :'key' || $$, on_missing => 'delete'$$);
SELECT feed('', 'sale', :'key' || $$, on_missing => 'delete', force => true$$);

-- A key that stands twice is an error, in an empty target as in a filled one, in any extract.
TRUNCATE sale;
SELECT feed($$(1, 'a', 1), (1, 'a', 1)$$, 'sale', :'key');
SELECT feed($$(1, 'a', 1)$$, 'sale', :'key');
SELECT feed($$(1, 'a', 1), (1, 'a', 2)$$, 'sale', :'key');
SELECT feed($$(1, 'a', 1), (1, 'a', 2)$$, 'sale', :'key' || $$, on_missing => 'delete'$$);
SELECT feed($$(1, 'a', 1), (2, 'a', 2)$$, 'sale', $$key => '{}'$$);
SELECT feed($$(2, 'b', 2)$$, 'sale', $$key => '{}'$$);

-- A target that holds a key twice: a partial extract updates both, and a full one leaves one.
INSERT INTO sale SELECT * FROM sale;
SELECT feed($$(2, 'b', 3)$$, 'sale', :'key');
SELECT feed($$(2, 'b', 3)$$, 'sale', :'key' || $$, on_missing => 'delete'$$);

-- Without a key the target is a bag.
SELECT feed($$(2, 'b', 3), (2, 'b', 3), (5, NULL, 1)$$, 'sale', $$on_missing => 'delete'$$);
SELECT feed($$(2, 'b', 3), (5, NULL, 1.0)$$, 'sale', $$on_missing => 'delete'$$);
SELECT * FROM sale ORDER BY 1;
SELECT merged('staging', 'sale');
SELECT merged('staging', 'sale', $$on_missing => 'delete', history => 'scd2'$$);

-- Keys match by their type's equality, and then take the input's spelling.
CREATE TYPE pair AS (a int, b int);
CREATE TABLE odd (n numeric, bits bit(2), p pair, doc json, spot point, body text);
CREATE TABLE odd_in (LIKE odd);
ALTER TABLE odd ALTER body SET STORAGE EXTERNAL;
INSERT INTO odd_in SELECT 1.0, '01', p, '{"a": 1}', '(1,2)', repeat('long ', 5000)
FROM (VALUES (NULL::pair), (ROW(NULL, NULL)::pair)) v (p);
\set odd_key 'key => ''{n, bits, p}'''
SELECT merged('odd_in', 'odd', :'odd_key');
SELECT merged('odd_in', 'odd', :'odd_key');
SELECT pg_relation_size(reltoastrelid) AS toast FROM pg_class WHERE oid = 'odd'::regclass \gset
UPDATE odd_in SET n = 1.00, doc = '{"a":  1}' WHERE p IS DISTINCT FROM NULL;
SELECT action, changed_columns FROM diff('odd_in', 'odd', :odd_key);
SELECT merged('odd_in', 'odd', :'odd_key');
SELECT n, p, doc, length(body) FROM odd ORDER BY p;
-- The large value that did not change was not stored again.
SELECT pg_relation_size(reltoastrelid) = :toast FROM pg_class WHERE oid = 'odd'::regclass;

-- Bad arguments.
SELECT FROM merge(NULL, 'sale');
SELECT FROM merge('staging', 'pg_tables');
SELECT FROM merge('odd_in', 'sale', on_missing => 'delete');
SELECT FROM merge('odd_in', 'odd', key => '{doc}');
SELECT FROM merge('odd_in', 'odd', key => '{n}', version_column => 'spot');
SELECT FROM merge('staging', 'sale', key => '{shops}');
SELECT FROM merge('staging', 'sale', key => '{shop, SHOP}');
SELECT FROM merge('staging', 'sale', :key, ignore_columns => '{shop}');
SELECT FROM merge('staging', 'sale', :key, on_missing => 'drop');
SELECT FROM merge('staging', 'sale', :key, column_names => '{"valid": "x"}');
SELECT FROM merge('staging', 'sale', :key, on_missing => 'mark');
SELECT FROM merge('staging', 'sale', :key, on_missing => 'mark', history => 'scd2');
SELECT FROM merge('staging', 'sale', :key, stamp_column => 'amount');
SELECT FROM merge('staging', 'sale', :key, max_deletes => '-1');
SELECT FROM merge('staging', 'sale', :key, max_deletes => '10 rows');

SET client_min_messages = warning;
DROP SCHEMA merge_basics CASCADE;
