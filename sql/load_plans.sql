-- The work of a run grows with the change: not with its square, nor with the sources.
CREATE SCHEMA load_plans;
SET search_path = load_plans;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all
SET incremental_load.enable_full_fallback = off;

CREATE TABLE buyer AS SELECT i AS id, 'buyer ' || i AS name FROM generate_series(1, 500) i;
CREATE TABLE sale AS
SELECT i AS id, 1 + i % 500 AS buyer, i * 3 AS price, date '2020-01-01' + i AS day
FROM generate_series(1, 5000) i;
CREATE TABLE line AS SELECT 1 + i % 5000 AS sale, i % 7 AS amount FROM generate_series(1, 15000) i;
ALTER TABLE buyer ADD PRIMARY KEY (id);
ALTER TABLE sale ADD PRIMARY KEY (id);
CREATE INDEX ON line (sale);
ANALYZE buyer, sale, line;

CREATE SEQUENCE calls;
CREATE FUNCTION counted(n bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql
    AS $$ BEGIN PERFORM nextval('load_plans.calls'); RETURN n; END $$;

-- The driver has four columns, and the planner takes them for independent.
SELECT keep('large_sales', $$
    SELECT b.name, b.id AS buyer, s.id, s.price, s.day, sum(l.amount)
    FROM buyer b JOIN sale s ON s.buyer = b.id JOIN line l ON l.sale = s.id
    WHERE s.id IN (SELECT sale FROM line GROUP BY sale HAVING counted(sum(amount)) > 12)
    GROUP BY 1, 2, 3, 4, 5 $$);
UPDATE line SET amount = amount + 1 WHERE sale <= 400;
ALTER SEQUENCE calls RESTART;
SELECT strategy FROM incremental_load.run('large_sales');
SELECT last_value AS calls_for_400_sales FROM calls;
SELECT require_equal('large_sales');
UPDATE line SET amount = amount + 1 WHERE sale <= 40;
ALTER SEQUENCE calls RESTART;
SELECT strategy FROM incremental_load.run('large_sales');
SELECT last_value AS calls_for_40_sales FROM calls;
SELECT require_equal('large_sales');

-- Many keys turn a run to full if they are most of the groups, and not if the query is selective.
RESET incremental_load.enable_full_fallback;
CREATE TABLE reading AS
SELECT i AS id, i % 2000 AS meter, i % 1000 AS level FROM generate_series(1, 400000) i;
ALTER TABLE reading ADD PRIMARY KEY (id);
CREATE INDEX ON reading (meter);
ANALYZE reading;
SET max_parallel_workers_per_gather = 0;
SELECT keep('alarms', 'SELECT id, level FROM reading WHERE level * 2 = 1998');
SELECT keep('medians', 'SELECT meter, percentile_disc(0.5) WITHIN GROUP (ORDER BY level)
                        FROM reading GROUP BY meter');
ANALYZE alarms, medians;
UPDATE reading SET level = 999 WHERE id <= 1800;
SELECT step('alarms');
SELECT step('medians');

SET client_min_messages = warning;
DROP SCHEMA load_plans CASCADE;
