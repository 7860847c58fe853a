-- A gap in one source costs only the parts that read that source.
CREATE ROLE regress_gaps;
CREATE SCHEMA load_gaps AUTHORIZATION regress_gaps;
GRANT SELECT ON incremental_load.load_stage, incremental_load.load_definition TO regress_gaps;
SET ROLE regress_gaps;
SET search_path = load_gaps;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all

CREATE TABLE sale (id serial PRIMARY KEY, shop int, amount int);
CREATE TABLE shop (id int PRIMARY KEY, name text);
INSERT INTO sale (shop, amount) SELECT n % 5, n FROM generate_series(1, 5000) n;
INSERT INTO shop SELECT n, 'shop ' || n FROM generate_series(0, 4) n;
ANALYZE sale, shop;
SELECT keep('takings', $$
    SELECT name, total FROM shop
    JOIN (SELECT shop, sum(amount) AS total FROM sale GROUP BY shop) s ON s.shop = shop.id $$);

-- Otherwise the rows of a truncated table would be logged.
SET incremental_load.max_copy_size = 0;

-- The totals of the sales are still followed row by row.
TRUNCATE shop;
INSERT INTO shop SELECT n, 'store ' || n FROM generate_series(0, 3) n;
INSERT INTO sale (shop, amount) VALUES (1, 7);
BEGIN;
SELECT seq_tup_read + idx_tup_fetch AS before FROM pg_stat_xact_user_tables
WHERE relid = 'sale'::regclass \gset
SELECT strategy, reason FROM incremental_load.run('takings');
SELECT seq_tup_read + idx_tup_fetch - :before AS sales_read FROM pg_stat_xact_user_tables
WHERE relid = 'sale'::regclass;
COMMIT;
SELECT step('takings');

-- A stage is recomputed, and the target follows its differences.
ALTER TABLE sale DISABLE TRIGGER USER;
UPDATE sale SET amount = 0 WHERE id = 2;
ALTER TABLE sale ENABLE TRIGGER USER;
UPDATE shop SET name = 'first' WHERE id = 0;
SELECT step('takings');
INSERT INTO sale (shop, amount) VALUES (2, 7);
SELECT step('takings');

-- A gap in the target as well costs everything.
TRUNCATE sale;
INSERT INTO sale (shop, amount) VALUES (2, 7);
INSERT INTO takings VALUES ('stranger', 1);
SELECT step('takings');

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_gaps CASCADE;
DROP ROLE regress_gaps;
