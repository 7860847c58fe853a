\set ECHO queries
CREATE EXTENSION incremental_load;

\echo
\echo '=== 1. A filter: one update of the source is an insert and a delete in the target'
\echo
CREATE TABLE orders (id int PRIMARY KEY, customer text, status text);
INSERT INTO orders VALUES (1, 'Ada', 'open'), (2, 'Ben', 'draft'), (3, 'Ada', 'open');
SELECT strategy, inserted FROM incremental_load.create_load('open_order',
    $$ SELECT id, customer FROM orders WHERE status = 'open' $$);
TABLE open_order ORDER BY id;

UPDATE orders SET status = CASE status WHEN 'draft' THEN 'open' ELSE 'paid' END WHERE id <= 2;
-- On tables this small a run would rightly find a full recompute cheaper.
SET incremental_load.enable_full_fallback = off;
SELECT strategy, inserted, updated, deleted FROM incremental_load.run('open_order');
TABLE open_order ORDER BY id;

\echo '=== 2. An aggregate: a delete in the source is an update in the target'
\echo
CREATE TABLE line (order_id int, line_no int, amount numeric(10, 2), PRIMARY KEY (order_id, line_no));
INSERT INTO line VALUES (1, 1, 10), (1, 2, 5), (2, 1, 20), (3, 1, 7);
SELECT strategy, inserted FROM incremental_load.create_load('order_total',
    $$ SELECT order_id, sum(amount) AS total FROM line GROUP BY order_id $$);
TABLE order_total ORDER BY order_id;

DELETE FROM line WHERE order_id = 1 AND line_no = 2;
SELECT strategy, inserted, updated, deleted FROM incremental_load.run('order_total');
TABLE order_total ORDER BY order_id;

\echo '=== 3. An anti-join: an insert in the source is a delete in the target'
\echo
CREATE TABLE shipment (order_id int PRIMARY KEY);
INSERT INTO shipment VALUES (1);
SELECT strategy, inserted FROM incremental_load.create_load('unshipped',
    $$ SELECT id, customer FROM orders o
       WHERE NOT EXISTS (SELECT FROM shipment s WHERE s.order_id = o.id) $$);
TABLE unshipped ORDER BY id;

INSERT INTO shipment VALUES (2);
SELECT strategy, inserted, updated, deleted FROM incremental_load.run('unshipped');
TABLE unshipped ORDER BY id;
RESET incremental_load.enable_full_fallback;

\echo '=== 4. A million rows, of which a hundred change'
\echo
CREATE TABLE sale AS
    SELECT id, id % 100000 AS customer_id, (id % 997)::numeric(10, 2) AS amount
    FROM generate_series(1, 1000000) id;
CREATE INDEX ON sale (customer_id);
VACUUM ANALYZE sale;
CREATE MATERIALIZED VIEW spend_view AS
    SELECT customer_id, sum(amount) AS spent FROM sale GROUP BY customer_id;
SELECT strategy, inserted FROM incremental_load.create_load('spend',
    $$ SELECT customer_id, sum(amount) AS spent FROM sale GROUP BY customer_id $$);
UPDATE sale SET amount = amount + 1 WHERE id <= 100;

\timing on
REFRESH MATERIALIZED VIEW spend_view;
SELECT strategy, inserted, updated, deleted FROM incremental_load.run('spend');
\timing off

\echo
SELECT count(*) AS rows_that_differ
FROM ((TABLE spend EXCEPT ALL TABLE spend_view) UNION ALL (TABLE spend_view EXCEPT ALL TABLE spend)) d;

\echo '=== 5. A target that follows its source by itself'
\echo
SELECT strategy, inserted FROM incremental_load.create_load('revenue',
    'SELECT count(*) AS sales, sum(amount) AS total FROM sale', target_lag => '200 ms');
TABLE revenue;
INSERT INTO sale VALUES (0, 1, 1000);
SELECT pg_sleep(0.5);
TABLE revenue;
