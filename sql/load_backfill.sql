-- backfill: a first load, or a pending full run, in batches.
CREATE ROLE regress_backfill;
CREATE SCHEMA load_backfill AUTHORIZATION regress_backfill;
SET ROLE regress_backfill;
SET search_path = load_backfill;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all
CREATE TABLE customer (id int PRIMARY KEY, region int);
CREATE TABLE orders (id int PRIMARY KEY, customer int, at timestamp, amount int, code text);
CREATE INDEX ON orders (customer);
CREATE INDEX ON orders (at);
CREATE INDEX ON orders (code);
INSERT INTO customer SELECT i, i % 3 FROM generate_series(1, 40) i;
INSERT INTO orders SELECT i, nullif(i % 41, 0), timestamp '2026-01-01' + nullif(i % 500, 7) * interval '1 h', i % 9,
    md5((i % 100)::text) FROM generate_series(1, 20000) i;
ANALYZE customer, orders;
CREATE FUNCTION define(target text, query text, arguments text DEFAULT '') RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO kept VALUES (target, query);
    EXECUTE format('SELECT incremental_load.create_load(%L, %L, populate => false%s)',
                   target, query, ', ' || nullif(arguments, ''));
END $$;
-- The transactions that wrote the target, and whether one of them read half as many rows as orders has.
CREATE FUNCTION batches(name text) RETURNS text RETURN (
    SELECT format('%s: %s batches, %s', name, count(*) FILTER (WHERE staged > 0),
                  CASE WHEN max(rows_read) < 10000 THEN 'each reads a part' ELSE 'one reads much' END)
    FROM incremental_load.runs WHERE target = name::regclass);

SET client_min_messages = warning;
SELECT count(define(name, query)) FROM (VALUES
    ('joined', 'SELECT o.id, region, amount FROM orders o LEFT JOIN customer c ON c.id = customer'),
    ('spent', 'SELECT customer, sum(amount), max(amount) FROM orders GROUP BY 1'),
    ('daily', $$SELECT date_trunc('day', at) AS day, count(DISTINCT customer), avg(amount) FROM orders GROUP BY 1$$),
    ('coded', 'SELECT code, count(*) FROM orders GROUP BY 1'),
    ('ranked', 'SELECT customer, id, sum(amount) OVER (PARTITION BY customer ORDER BY id) FROM orders'),
    ('bag', 'SELECT customer, amount FROM orders'),
    ('by_amount', 'SELECT amount, count(*) FROM orders GROUP BY 1'),
    ('sampled', 'SELECT count(*) FROM orders WHERE random() < 2')) q (name, query);
RESET client_min_messages;
SELECT format('CALL incremental_load.backfill(%L, batch_rows => 2000)', target) FROM kept ORDER BY n \gexec
SELECT batches(target), require_equal(target) FROM kept ORDER BY n;
UPDATE orders SET amount = 100, customer = 3 WHERE id % 5000 = 0;
SELECT target, step(target) FROM kept ORDER BY n;
-- With nothing pending it is a run.
CALL incremental_load.backfill('joined');
SELECT batches('joined');

-- It fails halfway. Runs keep the finished part fresh, and it goes on where it was.
SELECT define('versions', 'SELECT id, amount FROM orders',
              $$history => 'scd2', max_inserts => 5, frozen_where => 'id = 19000'$$);
ALTER TABLE versions ADD CONSTRAINT obstacle CHECK (id <> 9000);
\set VERBOSITY sqlstate
CALL incremental_load.backfill('versions', 2000);
\set VERBOSITY default
UPDATE orders SET amount = 50 WHERE id IN (10, 15000);
DELETE FROM orders WHERE id IN (11, 15001);
SELECT strategy, updated, deleted FROM incremental_load.run('versions');
SELECT state, lag, incremental_load.wait_for(target, '0 s') FROM incremental_load.loads WHERE target = 'versions'::regclass;
ALTER TABLE versions DROP CONSTRAINT obstacle;
CALL incremental_load.backfill('versions', 2000);
SELECT batches('versions'), count(*), count(valid_to), (SELECT count(*) FROM incremental_load.verify('versions'))
FROM versions;
SELECT state, lag FROM incremental_load.loads WHERE target = 'versions'::regclass;
SELECT count(*) FROM versions WHERE id = 19000;

-- A pending full run, of which the thresholds could count only a part
SELECT incremental_load.alter_load('joined', max_deletes => 10,
    query => 'SELECT o.id, region, amount FROM orders o JOIN customer c ON c.id = customer');
UPDATE kept SET query = replace(query, 'LEFT ', '');
CALL incremental_load.backfill('joined', 5000);
CALL incremental_load.backfill('joined', 5000, force => true);
SELECT batches('joined'), step('joined');

-- A gap while it is unfinished: a run does the whole, and a backfill starts over.
SELECT define('twice', 'SELECT customer, count(*) FROM orders GROUP BY 1');
ALTER TABLE twice ADD CONSTRAINT obstacle CHECK (customer <> 30);
\set VERBOSITY sqlstate
CALL incremental_load.backfill('twice', 2000);
\set VERBOSITY default
ALTER TABLE twice DROP CONSTRAINT obstacle;
ALTER TABLE orders DISABLE TRIGGER USER;
DELETE FROM orders WHERE customer = 1;
ALTER TABLE orders ENABLE TRIGGER USER;
BEGIN;
SELECT step('twice');
ROLLBACK;
CALL incremental_load.backfill('twice', 2000);
SELECT step('twice');

-- Rows that the target refuses are set aside in whichever batch they come, and tried again.
CREATE TABLE choosy (id int PRIMARY KEY CONSTRAINT fussy CHECK (id % 1000 <> 7), amount int);
SELECT strategy FROM incremental_load.create_load('choosy', 'SELECT id, amount FROM orders',
                                                  on_bad_row => 'reject', populate => false);
CALL incremental_load.backfill('choosy', 2000);
SELECT batches('choosy'), (SELECT count(*) FROM choosy) = count(*) FILTER (WHERE id % 1000 <> 7),
       (SELECT count(*) FROM incremental_load.rejects WHERE target = 'choosy'::regclass),
       count(*) FILTER (WHERE id % 1000 = 7)
FROM orders;
ALTER TABLE choosy DROP CONSTRAINT fussy;
INSERT INTO kept VALUES ('choosy', 'SELECT id, amount FROM orders');
SELECT step('choosy');

BEGIN;
CALL incremental_load.backfill('twice');
ROLLBACK;
CALL incremental_load.backfill('twice', 0);
CALL incremental_load.backfill('orders');

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_backfill CASCADE;
DROP ROLE regress_backfill;
