-- frozen_where and thaw: summaries that outlive their raw data.
CREATE ROLE regress_frozen;
CREATE SCHEMA load_frozen AUTHORIZATION regress_frozen;
SET ROLE regress_frozen;
SET search_path = load_frozen;
\set ECHO none
\i sql/include/loads.sql
\i sql/include/rows_read.sql
\set ECHO all

CREATE TABLE sale (id int PRIMARY KEY, day date NOT NULL, amount int, state text);
CREATE INDEX ON sale (day);
INSERT INTO sale SELECT n, current_date - n % 100, 1, 'open' FROM generate_series(0, 1999) n;
ANALYZE sale;
CREATE FUNCTION outcome(target regclass, arguments text DEFAULT '') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r record;
BEGIN
    EXECUTE format('SELECT * FROM incremental_load.run(%L%s)', target, ', ' || nullif(arguments, '')) INTO r;
    RETURN format('%s, %s staged, +%s ~%s -%s', r.strategy, r.staged, r.inserted, r.updated, r.deleted);
END $$;

-- The first load is whole.
SELECT inserted FROM incremental_load.create_load('daily',
    'SELECT day, sum(amount) AS total FROM sale GROUP BY 1', frozen_where => 'day < current_date - 9');
SELECT frozen_where FROM incremental_load.loads WHERE target = 'daily'::regclass;

-- Frozen rows are neither written nor computed: not for a change, and not by a reload.
DELETE FROM sale WHERE day < current_date - 49;
UPDATE sale SET amount = 2 WHERE id IN (9, 10);
INSERT INTO sale VALUES (5000, current_date - 200, 1);
SELECT outcome('daily');
SELECT outcome('daily', 'reload => true');
SELECT rows_read < 500 FROM incremental_load.runs WHERE target = 'daily'::regclass ORDER BY run_id DESC LIMIT 1;
SELECT count(*), sum(total) FROM daily;
SELECT count(*) FROM incremental_load.verify('daily');
UPDATE daily SET total = 0 WHERE day = current_date - 20;
SELECT outcome('daily');

-- A driver thaws just its rows, and the run is an ordinary one otherwise.
UPDATE sale SET amount = 3 WHERE id IN (1, 11);
SELECT outcome('daily', $$thaw => true, driver => 'SELECT current_date - 10 AS day'$$);
SELECT current_date - day, total FROM daily WHERE total <> 20 ORDER BY 1;
SELECT outcome('daily', 'thaw => true');
INSERT INTO kept VALUES ('daily', 'SELECT day, sum(amount) FROM sale GROUP BY 1');
SELECT step('daily');

-- Totals in a stage are rebuilt from what is left, and the summaries stay.
CREATE TABLE ping (at timestamptz NOT NULL, ms int) PARTITION BY RANGE (at);
CREATE TABLE ping_old PARTITION OF ping FOR VALUES FROM (MINVALUE) TO ('2024-01-06');
CREATE TABLE ping_new PARTITION OF ping DEFAULT;
INSERT INTO ping SELECT '2024-01-01'::timestamptz + n * interval '3 min', 1 FROM generate_series(0, 4799) n;
ANALYZE ping;
SELECT inserted FROM incremental_load.create_load('pings', 'SELECT at::date AS day, count(*) FROM ping GROUP BY 1',
    frozen_where => $$date_trunc('day', day) <= '2024-01-05'$$, history => 'table');
SET incremental_load.max_copy_size = 0;
DROP TABLE ping_old;
RESET incremental_load.max_copy_size;
SELECT outcome('pings');
SELECT incremental_load.alter_load('pings', 'SELECT at::date AS day, count(ms) FROM ping GROUP BY 1');
SELECT outcome('pings');
SELECT count(*), sum(count), (SELECT count(*) FROM pings_history) FROM pings;
ALTER TABLE pings RENAME day TO "The day";
SELECT frozen_where FROM incremental_load.loads WHERE target = 'pings'::regclass;
SELECT outcome('pings', 'reload => true');
SELECT incremental_load.alter_load('pings', reset => '{frozen_where}');
SELECT outcome('pings');

-- A row can be updated into the condition, and NULL does not freeze.
SELECT inserted FROM incremental_load.create_load('latest',
    'SELECT id, amount, state FROM sale WHERE id < 5', frozen_where => $$state = 'closed'$$);
UPDATE sale SET state = CASE id WHEN 0 THEN 'closed' END, amount = 7 WHERE id < 2;
SELECT outcome('latest');
UPDATE sale SET state = 'open', amount = 8 WHERE id < 2;
INSERT INTO sale VALUES (-1, current_date, 1, 'closed');
SELECT outcome('latest');
DELETE FROM sale WHERE id < 2;
SELECT outcome('latest');
SELECT * FROM latest WHERE id < 2;

-- A table that is adopted keeps what it has.
CREATE TABLE old_totals AS SELECT current_date - 300 AS day, 5::bigint AS total;
SELECT inserted, deleted FROM incremental_load.create_load('old_totals',
    'SELECT day, sum(amount) AS total FROM sale GROUP BY 1', frozen_where => $$now() - day > '10 days'$$);

-- A range load, and a load that is always full
SELECT inserted FROM incremental_load.create_load('marked', 'SELECT id, amount FROM sale WHERE id < 20',
    watermark_column => 'id', frozen_where => 'id < 10');
SET client_min_messages = warning;
SELECT inserted FROM incremental_load.create_load('sampled',
    'SELECT id, amount FROM sale WHERE id < 20 AND random() < 2', frozen_where => 'id < 10');
RESET client_min_messages;
UPDATE sale SET amount = 9 WHERE id IN (5, 15);
SELECT outcome('marked', 'reload => true'), outcome('marked', 'thaw => true'), outcome('sampled');
SELECT outcome('sampled', $$thaw => true, driver => 'SELECT 5 AS id'$$);

-- Bad input changes nothing.
CREATE FUNCTION cutoff() RETURNS date STABLE RETURN (SELECT min(day) FROM sale);
ALTER TABLE daily ADD COLUMN note text;
CREATE FUNCTION freezing(condition text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM incremental_load.alter_load('daily', frozen_where => condition);
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
SELECT freezing(condition) FROM unnest(ARRAY[
    '', 'dya < current_date', 'total', 'sum(total) > 1', 'true; DROP TABLE sale', 'true ORDER BY 1',
    'day < (SELECT min(day) FROM sale)', 'random() < 0.5', 'day < cutoff()', $$day < 'today'$$, 'note IS NULL',
    'ctid > ''(0,1)''', 'day > current_date', 'extract(dow FROM now()) = 1', 'current_user = ''x''']) condition;
SELECT frozen_where FROM incremental_load.loads WHERE target = 'daily'::regclass;
SELECT DISTINCT freezing(condition) FROM unnest(ARRAY[
    $$DAY <= date_trunc('month', now()) - interval '1 year' -- old$$, $$age(day) > '1 year' OR total < 0$$,
    'current_date - daily.day > 30', 'NOT day >= current_date - 30']) condition;

-- A condition that names the target follows its rename.
SELECT incremental_load.alter_load('daily', frozen_where => 'daily.day < current_date - 30');
ALTER TABLE daily RENAME TO by_day;
SELECT state, frozen_where FROM incremental_load.loads WHERE target = 'by_day'::regclass;

-- A deployment does not lose frozen rows by renaming the column that freezes them.
CREATE TABLE visit AS SELECT current_date - n AS at, site, 1 AS n
FROM generate_series(0, 59) n, generate_series(1, 2) site;
CREATE FUNCTION deploy(query text, frozen_where text) RETURNS text LANGUAGE sql AS $$
    SELECT format('+%s ~%s -%s', inserted, updated, deleted)
    FROM incremental_load.create_load('visits', query, frozen_where => frozen_where, replace => true) $$;
SELECT deploy('SELECT at, site, sum(n) FROM visit GROUP BY 1, 2', 'at < current_date - 7');
DELETE FROM visit WHERE at < current_date - 30;
SELECT deploy('SELECT at AS day, site, sum(n) FROM visit GROUP BY 1, 2', 'day < current_date - 7');
SELECT deploy('SELECT at, site, sum(n), at AS day FROM visit GROUP BY 1, 2', 'day < current_date - 7');
ALTER TABLE visits ADD day date;
SELECT deploy('SELECT at AS day, site, sum(n) FROM visit GROUP BY 1, 2', 'day < current_date - 7');
ALTER TABLE visits DROP day;
ALTER TABLE visits RENAME COLUMN at TO day;
SELECT deploy('SELECT at AS day, site, sum(n) FROM visit GROUP BY 1, 2', 'day < current_date - 7');
-- It says what a new column or key means for them, and when they thaw.
SELECT deploy('SELECT at AS day, sum(n), count(*) FROM visit GROUP BY 1', 'day < current_date - 7');
SELECT count(*), count(count) FROM visits;
SELECT deploy('SELECT at AS day, sum(n), count(*) FROM visit GROUP BY 1', 'day < current_date - 6');
SELECT deploy('SELECT at AS day, sum(n), count(*) FROM visit GROUP BY 1', NULL);
SELECT count(*), count(count) FROM visits;
-- Rows that are replaced would stay out too, though none was frozen before.
SELECT deploy('SELECT at, sum(n), count(*) FROM visit GROUP BY 1', 'at < current_date - 7');
SELECT deploy('SELECT at, sum(n), count(*) FROM visit GROUP BY 1', NULL);

-- A first load that finds nothing says how to take in a history that comes later.
CREATE TABLE late (day date PRIMARY KEY);
SELECT inserted FROM incremental_load.create_load('of_late', 'TABLE late', frozen_where => 'day < current_date - 7');
INSERT INTO late SELECT current_date - n FROM generate_series(0, 30) n;
SELECT outcome('of_late'), outcome('of_late', 'thaw => true');

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_frozen CASCADE;
DROP ROLE regress_frozen;
