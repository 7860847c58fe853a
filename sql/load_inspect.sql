-- explain, drivers, preview and verify.
CREATE SCHEMA load_inspect;
SET search_path = load_inspect;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all

CREATE TABLE customer (id int PRIMARY KEY, name text);
CREATE TABLE orders (id int PRIMARY KEY, customer int, status text, amount int);
INSERT INTO customer VALUES (1, 'Ada'), (2, 'Bo'), (3, 'Cy');
INSERT INTO orders VALUES (1, 1, 'open', 10), (2, 1, 'paid', 20);
SELECT keep('open_order', $$SELECT id, amount FROM orders WHERE status = 'open'$$, 'max_deletes => 0');
SELECT keep('spent', 'SELECT customer, sum(amount) FROM orders GROUP BY 1');
SELECT keep('inactive', 'SELECT * FROM customer c WHERE NOT EXISTS (SELECT FROM orders WHERE customer = c.id)');
SELECT keep('named', 'SELECT o.id, name FROM orders o LEFT JOIN customer c ON c.id = customer');
SELECT keep('shares', 'SELECT id, amount * 100 / (SELECT sum(amount) FROM orders) FROM orders');
SELECT keep('lucky', 'SELECT id FROM orders WHERE random() < 2');

SELECT target, source, change, target_actions, driver_columns, method, advice
FROM kept, incremental_load.explain(target) ORDER BY n, source::text, change;
SELECT reason FROM incremental_load.explain('inactive') WHERE source = 'orders'::regclass;
SELECT sql FROM incremental_load.explain('named') WHERE source = 'customer'::regclass AND change = 'update';

-- Following the advice ends it.
SELECT DISTINCT advice FROM incremental_load.explain('named') WHERE advice IS NOT NULL \gexec
SELECT count(advice) FROM incremental_load.explain('named');

-- One index is advised for the lookups by id, and by site and id.
CREATE TABLE visit AS SELECT n AS id, n % 7 AS site FROM generate_series(1, 50) n;
SELECT keep('visit_amount', $$SELECT v.id, site, amount FROM visit v
    LEFT JOIN (SELECT customer, sum(amount) AS amount FROM orders GROUP BY 1) o ON customer = v.id$$);
SELECT DISTINCT advice FROM incremental_load.explain('visit_amount');
SELECT DISTINCT advice FROM incremental_load.explain('visit_amount') WHERE advice IS NOT NULL \gexec
SELECT count(advice) FROM incremental_load.explain('visit_amount');
DELETE FROM kept WHERE target = 'visit_amount';
DROP TABLE visit_amount;

-- None of these changes anything, and a threshold does not stop them.
UPDATE orders SET status = CASE status WHEN 'open' THEN 'paid' ELSE 'open' END, amount = amount + 1;
SELECT * FROM incremental_load.drivers('open_order') ORDER BY 1, 2;
SELECT * FROM incremental_load.preview('open_order') ORDER BY 1, 2;
SELECT * FROM incremental_load.preview('spent');
SELECT count(*) FROM kept, incremental_load.verify(target);
TABLE open_order;
SELECT step('open_order');
SELECT step('open_order', 'force => true'), step('spent');
SELECT count(*) FROM incremental_load.preview('spent');

-- verify finds what a run cannot: here, a function that is wrongly assumed immutable.
CREATE TABLE rate AS SELECT 1 AS factor;
CREATE FUNCTION with_rate(amount int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN RETURN amount * (SELECT factor FROM rate); END';
SELECT keep('rated', 'SELECT id, with_rate(amount) FROM orders', $$assume_immutable => '{with_rate}'$$);
UPDATE rate SET factor = 2;
SELECT * FROM incremental_load.verify('rated') ORDER BY key;
SELECT key FROM incremental_load.verify('rated', filter => 'id = 2');
SELECT key FROM incremental_load.verify('rated', filter => 'nothing = 2');

-- The filter runs as the caller.
CREATE ROLE regress_inspected;
GRANT USAGE ON SCHEMA load_inspect TO regress_inspected;
GRANT SELECT, TRIGGER ON orders, rate TO regress_inspected;
ALTER TABLE rated OWNER TO regress_inspected;
SELECT step('rated');
UPDATE rate SET factor = 3;
SELECT key FROM incremental_load.verify('rated', filter => $$id = 1 AND current_user <> 'regress_inspected'$$);
DROP OWNED BY regress_inspected;
DROP ROLE regress_inspected;

SET client_min_messages = warning;
DROP SCHEMA load_inspect CASCADE;
