-- Queries that change with the clock.
CREATE SCHEMA load_clock;
SET search_path = load_clock;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all

-- These zones are exactly one day apart, so moving a load from one to the other is a new day.
SET TimeZone = 'Etc/GMT+12';
CREATE TABLE visit (id int PRIMARY KEY, day date);
CREATE INDEX ON visit (day);
INSERT INTO visit SELECT n, current_date - n FROM generate_series(-5, 1000) n;
ANALYZE visit;
SELECT keep('recent', 'SELECT id FROM visit WHERE day > current_date - 30');
SELECT keep('state', $$SELECT id, CASE WHEN day < current_date THEN 'past' ELSE 'open' END FROM visit$$);
SELECT keep('today', 'SELECT id FROM visit WHERE day = current_date');
SELECT keep('recent_count', 'SELECT count(*), sum(id) FROM visit WHERE day BETWEEN current_date - 7 AND current_date');
SELECT keep('ages', 'SELECT id, current_date - day AS days, age(day::timestamp) FROM visit WHERE id < 0');
SELECT target, step(target) FROM kept ORDER BY n;

SET TimeZone = 'Etc/GMT-12';
UPDATE incremental_load.load_definition SET settings = settings || '{"TimeZone": "Etc/GMT-12"}'
WHERE target::text IN (SELECT target FROM kept);
SELECT target, step(target) FROM kept ORDER BY n;
SELECT target, step(target) FROM kept ORDER BY n;

-- A row and the bound move in the same window.
SET TimeZone = 'Etc/GMT+12';
UPDATE incremental_load.load_definition SET settings = settings || '{"TimeZone": "Etc/GMT+12"}'
WHERE target::text IN (SELECT target FROM kept);
UPDATE visit SET day = day - 100 WHERE id IN (-1, 29);
SELECT target, step(target) FROM kept ORDER BY n;

-- now() moves with every transaction.
CREATE TABLE lease (id int PRIMARY KEY, ends timestamptz);
BEGIN;
INSERT INTO lease VALUES (1, now()), (2, 'infinity');
SELECT keep('held', 'SELECT id FROM lease WHERE ends >= now()');
COMMIT;
SELECT step('held');
SELECT advice FROM incremental_load.explain('held') WHERE change = 'insert';

SET client_min_messages = warning;
DROP SCHEMA load_clock CASCADE;
