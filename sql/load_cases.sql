-- Small inputs that break other tools.
CREATE SCHEMA load_cases;
SET search_path = load_cases;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all

-- A customer, its order and its line go in one window.
CREATE TABLE customer (id int PRIMARY KEY, region text);
CREATE TABLE orders (id int PRIMARY KEY, customer int);
CREATE TABLE line (order_id int, amount float8);
INSERT INTO customer VALUES (1, 'north'), (2, 'north'), (3, 'south');
INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO line VALUES (1, 1), (2, 2), (3, 4);
\set joined 'FROM line JOIN orders o ON o.id = order_id JOIN customer c ON c.id = customer GROUP BY 1'
SELECT keep('by_drivers', 'SELECT region, sum(amount) ' || :'joined');
SELECT keep('by_totals', 'SELECT region, sum(amount::int) ' || :'joined');
DELETE FROM customer WHERE id IN (1, 3);
DELETE FROM orders WHERE id IN (1, 3);
DELETE FROM line WHERE order_id IN (1, 3);
SELECT step('by_drivers'), step('by_totals');

-- A row moves to another group, and the group that it left goes.
UPDATE customer SET region = 'west';
SELECT step('by_drivers'), step('by_totals');

-- Both sides of a FULL JOIN gain a key, and then one loses it.
CREATE TABLE a (k int PRIMARY KEY, b int);
CREATE TABLE b (k int PRIMARY KEY, c int);
SELECT keep('both_sides', 'SELECT k, a.b, b.c FROM a FULL JOIN b USING (k)');
SELECT keep('both_keys', 'SELECT a.k AS a, b.k AS b FROM a FULL JOIN b ON a.k = b.k');
INSERT INTO a VALUES (1, NULL);
INSERT INTO b VALUES (1, 7);
SELECT step('both_sides'), step('both_keys');
DELETE FROM b;
SELECT step('both_sides'), step('both_keys');

-- The first outer join has NULL to join on, while the second one's match comes and goes.
CREATE TABLE c (k int, v int);
SELECT keep('two_outer', 'SELECT a.k, b.c, c.v FROM a LEFT JOIN b ON b.k = a.b LEFT JOIN c ON c.k = a.k');
INSERT INTO c VALUES (1, 5);
SELECT step('two_outer');
DELETE FROM c;
SELECT step('two_outer');

-- IN and NOT IN on two columns, when NULLs enter the subquery.
INSERT INTO a VALUES (2, 2), (3, 3);
INSERT INTO c VALUES (2, 2);
SELECT keep('is_in', 'SELECT k FROM a WHERE (k, b) IN (SELECT k, v FROM c)');
SELECT keep('not_in', 'SELECT k FROM a WHERE (k, b) NOT IN (SELECT k, v FROM c)');
SELECT keep('in_as_value', 'SELECT k, (k, b) IN (SELECT k, v FROM c) AS found FROM a');
INSERT INTO c VALUES (1, 9);
SELECT step('is_in'), step('not_in'), step('in_as_value');
INSERT INTO c VALUES (NULL, NULL);
SELECT step('is_in'), step('not_in'), step('in_as_value');
DELETE FROM c WHERE k IS NULL;
SELECT step('is_in'), step('not_in'), step('in_as_value');

-- After unnest the id is no key, and an element that stays is not written.
CREATE TABLE post (id int PRIMARY KEY, tags text[]);
INSERT INTO post VALUES (1, '{a,b}');
SELECT keep('tagged', 'SELECT id, tag FROM post, unnest(tags) tag');
SELECT ctid AS place FROM tagged WHERE tag = 'b' \gset
UPDATE post SET tags = '{b,c}';
SELECT step('tagged');
SELECT ctid = :'place' AS untouched FROM tagged WHERE tag = 'b';

-- Days in Berlin, at midnight and in the hour that October has twice, whatever the caller's zone.
CREATE TABLE sale (at timestamptz, amount int) PARTITION BY RANGE (at);
CREATE TABLE sale_1 PARTITION OF sale FOR VALUES FROM (MINVALUE) TO ('2025-10-26 01:00Z');
CREATE TABLE sale_2 PARTITION OF sale FOR VALUES FROM ('2025-10-26 01:00Z') TO (MAXVALUE);
SET TimeZone = 'Europe/Berlin';
SELECT keep('day_totals', $$SELECT date_trunc('day', at) AS day, sum(amount) FROM sale GROUP BY 1$$);
SELECT keep('day_lists', 'SELECT at::date AS day, array_agg(amount ORDER BY at) FROM sale GROUP BY 1');
SELECT keep('hour_lists', $$SELECT date_trunc('hour', at) AS hour, array_agg(amount) FROM sale GROUP BY 1$$);
SET TimeZone = 'America/Lima';
INSERT INTO sale VALUES ('2025-10-25 21:59:59.999999Z', 1), ('2025-10-25 22:00Z', 2),
    ('2025-10-26 00:30Z', 4), ('2025-10-26 01:30Z', 8), ('2025-10-26 22:59:59Z', 16), ('2025-10-26 23:00Z', 32);
SELECT strategy, inserted FROM unnest('{day_totals,day_lists,hour_lists}'::regclass[]) t, incremental_load.run(t);
SET TimeZone = 'Europe/Berlin';
SELECT step('day_totals'), step('day_lists'), step('hour_lists');
TABLE day_totals ORDER BY 1;
SET TimeZone = 'UTC';

-- A load on an empty source that grows, through two views. Small changes stay small.
CREATE TABLE big (id int PRIMARY KEY, part int, amount int);
CREATE VIEW lower_view AS SELECT * FROM big WHERE amount >= 0;
CREATE VIEW upper_view AS SELECT id, part, amount * 2 AS doubled FROM lower_view;
SELECT keep('big_rows', 'TABLE upper_view');
SELECT keep('big_sums', 'SELECT part, sum(doubled) FROM upper_view GROUP BY part');
ALTER TABLE big SET (autovacuum_enabled = off);
VACUUM ANALYZE big;
INSERT INTO big SELECT -i, 0, i FROM generate_series(1, 10) i;
SELECT step('big_rows');
INSERT INTO big SELECT i, i % 10, i FROM generate_series(1, 100000) i;
SELECT strategy FROM unnest('{big_rows,big_sums}'::regclass[]) t, incremental_load.run(t);
UPDATE big SET amount = amount + 1 WHERE id BETWEEN 1 AND 10;
BEGIN;
SELECT seq_tup_read + idx_tup_fetch AS before FROM pg_stat_xact_user_tables WHERE relid = 'big'::regclass \gset
SELECT strategy, updated FROM unnest('{big_rows,big_sums}'::regclass[]) t, incremental_load.run(t);
SELECT seq_tup_read + idx_tup_fetch - :before AS rows_read FROM pg_stat_xact_user_tables WHERE relid = 'big'::regclass;
COMMIT;
UPDATE big SET amount = amount + 1;
SELECT strategy, updated FROM incremental_load.run('big_rows');
SET incremental_load.enable_full_fallback = off;
SELECT step('big_sums');
SELECT require_equal('big_rows');
SELECT strategy, split_part(reason, ':', 1) FROM incremental_load.runs WHERE target = 'big_rows'::regclass ORDER BY run_id;

SET client_min_messages = warning;
DROP SCHEMA load_cases CASCADE;
