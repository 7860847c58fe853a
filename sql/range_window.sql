-- Window loads: expired sources, vanished groups, missed runs, finished days, and the pushdown.
CREATE SCHEMA range_window;
SET search_path = range_window, incremental_load;
-- Far from midnight, whenever the test runs.
SELECT FROM set_config('TimeZone', (12 - extract(hour FROM now() AT TIME ZONE 'UTC'))::text, false);
\set ECHO none
\i sql/include/range.sql
\set ECHO all
CREATE TABLE hit (at timestamptz, page text);
INSERT INTO hit SELECT current_date - day + make_interval(hours => hour), page
FROM generate_series(0, 39) day, unnest('{6, 18}'::int[]) hour, unnest('{home, NULL}'::text[]) page;
CREATE VIEW by_date AS SELECT at::date AS day, page, count(*) FROM hit GROUP BY 1, 2;
CREATE VIEW by_zoned AS SELECT date_trunc('day', at) AS day, page, count(*) FROM hit GROUP BY 1, 2;
CREATE VIEW by_local AS
    SELECT date_trunc('day', at::timestamp) AS day, page, count(*) FROM hit GROUP BY 1, 2;
CREATE VIEW by_bag AS SELECT at AS day, page FROM hit;
CREATE TABLE kinds (name, query) AS
    SELECT 't_' || kind, 'by_' || kind FROM unnest('{date, zoned, local, bag}'::text[]) kind;
SELECT name, brief(r) FROM kinds,
    create_load(name, 'TABLE ' || query, window_column => 'day', lookback => '3 days') r;
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = ANY ('{hit, t_date}'::regclass[]);
CREATE VIEW run_each AS SELECT name, brief(run(name::regclass)), differences(name, query) FROM kinds;
CREATE PROCEDURE last_ran(days_ago int) BEGIN ATOMIC
    UPDATE range_progress SET read_at = now() - make_interval(days => days_ago);
END;

-- A late row on the window's first instant, a group that vanishes, and a row without a time.
INSERT INTO hit VALUES (current_date - 3, NULL), (NULL, 'home');
DELETE FROM hit WHERE at::date = current_date - 1 AND page IS NULL;
TABLE run_each;
DELETE FROM hit WHERE at IS NULL;
TABLE run_each;

-- A row before the window is not seen by a daily run, but is after a missed one, or by since.
INSERT INTO hit VALUES (current_date - 4, 'late');
CALL last_ran(1);
TABLE run_each;
CALL last_ran(2);
TABLE run_each;
DELETE FROM hit WHERE at::date = current_date - 10;
SELECT name, brief(run(name::regclass, since => current_date - 10)), differences(name, query) FROM kinds;
SELECT name, brief(run(name::regclass, reload => true)), differences(name, query) FROM kinds;

-- Rows expire after 30 days, cut at noon. Older totals stay as they are.
CREATE TABLE before_expiry AS TABLE by_date;
DELETE FROM hit WHERE at < current_date - 30 + time '12:00';
SELECT brief(run('t_date')), differences('t_date', 'before_expiry');
-- Nor are they deleted by a run that catches up further than the source reaches, or by a reload.
-- Both read the day that was cut.
CALL last_ran(35);
SELECT brief(run('t_date'));
SELECT name, brief(run(name::regclass, reload => true)) FROM kinds;
SELECT current_date - day, count FROM (TABLE t_date EXCEPT TABLE before_expiry) d;

TRUNCATE t_date;
SELECT brief(run('t_date')), differences('t_date', 'by_date');

-- Appending takes finished days only, and never changes one.
SELECT brief(r) FROM create_load('closed', 'TABLE by_date', window_column => 'day',
                                 lookback => '0', on_change => 'keep') r;
SELECT current_date - max(day) FROM closed;
DELETE FROM closed WHERE day >= current_date - 2;
CALL last_ran(2);
SELECT brief(run('closed'));
INSERT INTO hit VALUES (current_date - 1, 'home');
SELECT brief(run('closed', since => current_date - 1, driver => 'SELECT current_date AS day'));
SELECT current_date - max(day) FROM closed;

-- The window reaches the source's index through GROUP BY and joins.
CREATE TABLE shop (id int PRIMARY KEY, region text);
CREATE TABLE sale (id int PRIMARY KEY, shop_id int, at timestamptz);
CREATE TABLE item (sale_id int, amount int);
INSERT INTO shop SELECT i, 'region ' || i % 3 FROM generate_series(0, 9) i;
INSERT INTO sale SELECT i, i % 10, current_date - i / 20 FROM generate_series(0, 39999) i;
INSERT INTO item SELECT i / 2, i % 7 FROM generate_series(0, 79999) i;
CREATE INDEX ON sale (at);
CREATE INDEX ON item (sale_id);
ANALYZE shop, sale, item;
CREATE VIEW revenue_query AS
    SELECT date_trunc('day', at) AS day, region, sum(total)
    FROM sale JOIN shop ON shop.id = shop_id
    LEFT JOIN (SELECT sale_id, sum(amount) AS total FROM item GROUP BY 1) i ON sale_id = sale.id
    GROUP BY 1, 2;
SELECT brief(r) FROM create_load('revenue', 'TABLE revenue_query', window_column => 'day',
                                 lookback => '2 days') r;
SELECT DISTINCT method, driver_columns, reason, sql LIKE '%>=%', advice FROM explain('revenue');
SELECT DISTINCT advice FROM explain('t_date');
UPDATE item SET amount = amount + 1 WHERE sale_id = 5;
CREATE VIEW reads AS SELECT relname, seq_tup_read + idx_tup_fetch AS rows
    FROM pg_stat_xact_user_tables WHERE relid = ANY ('{sale, item}'::regclass[]);
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 0;
CREATE TABLE earlier_reads AS TABLE reads;
SELECT brief(run('revenue'));
SELECT relname, r.rows - e.rows BETWEEN 60 AND 400 AS few
FROM reads r JOIN earlier_reads e USING (relname) ORDER BY 1;
COMMIT;
SELECT differences('revenue', 'revenue_query');

-- A new name in the query neither loses nor doubles the rows before the window.
CREATE TABLE call AS SELECT current_date - n AS at, site FROM generate_series(0, 59) n, generate_series(1, 2) site;
CREATE FUNCTION deploy(query text, day text) RETURNS text LANGUAGE sql AS $$
    SELECT format('+%s ~%s -%s', inserted, updated, deleted)
    FROM create_load('calls', query, window_column => day, lookback => '3 days', replace => true) $$;
SET client_min_messages = warning;
SELECT deploy('SELECT at, site, count(*) FROM call GROUP BY 1, 2', 'at');
DELETE FROM call WHERE at < current_date - 30;
SELECT deploy('SELECT at AS day, site, count(*) FROM call GROUP BY 1, 2', 'day');
SELECT deploy('SELECT at, site AS shop, count(*) FROM call GROUP BY 1, 2', 'at');
ALTER TABLE calls RENAME site TO shop;
SELECT deploy('SELECT at, site AS shop, count(*), 1 AS more FROM call GROUP BY 1, 2', 'at');
SELECT count(*) FROM calls;

DROP SCHEMA range_window CASCADE;
