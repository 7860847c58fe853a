-- Each rule for long groups, partitions and periods, judged by the rows that its runs read.
CREATE ROLE regress_histories;
CREATE SCHEMA load_long_histories AUTHORIZATION regress_histories;
SET ROLE regress_histories;
SET search_path = load_long_histories;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all
SET TimeZone = 'Europe/Berlin';
SET client_min_messages = warning;

-- Four meters, read every hour for 2,500 hours. A meter's history is far above any run's allowance.
CREATE TABLE epoch AS SELECT date_trunc('hour', now()) - interval '30 minutes' AS last;
CREATE FUNCTION ago(hours numeric) RETURNS timestamptz STABLE
    RETURN (SELECT last - hours * interval '1 hour' FROM epoch);
CREATE TABLE meter (id int PRIMARY KEY, name text NOT NULL);
INSERT INTO meter SELECT n, 'meter ' || n FROM generate_series(1, 5) n;
CREATE TABLE reading (
    id int PRIMARY KEY, meter int NOT NULL, at timestamptz NOT NULL, power float8 NOT NULL,
    units int NOT NULL, site int, checked timestamptz);
INSERT INTO reading
SELECT n, 1 + n % 4, ago(2500 - n / 4), n * 37 % 400 / 4.0, n * 13 % 50, nullif(n % 4, 0),
       CASE WHEN n < 9990 THEN ago(2499 - n / 4) END
FROM generate_series(0, 9999) n;
CREATE TABLE tariff (id int PRIMARY KEY, since timestamptz NOT NULL, until timestamptz, price int NOT NULL);
INSERT INTO tariff SELECT n, ago(2502 - 2 * n), CASE WHEN n < 1250 THEN ago(2500 - 2 * n) END, n % 7
FROM generate_series(0, 1250) n;
CREATE TABLE calendar (hour timestamptz PRIMARY KEY);
INSERT INTO calendar SELECT date_trunc('hour', ago(n)) FROM generate_series(-3, 2500) n;
ANALYZE meter, reading, tariff, calendar;

\set median 'percentile_disc(0.5) WITHIN GROUP (ORDER BY power)'
\set in_order 'OVER (PARTITION BY meter ORDER BY at'
\set mode_of 'mode() WITHIN GROUP (ORDER BY units) FROM reading GROUP BY 1'
SELECT count(make(name, query)) FROM (VALUES
-- Buckets
('binned', $$SELECT date_bin('3 hours', at, '2000-01-01'), $$ || :'mode_of'),
('local_day', $$SELECT (at AT TIME ZONE 'Asia/Kathmandu')::date, $$ || :'mode_of'),
('of_epoch', 'SELECT floor(extract(epoch FROM at) / 7200), ' || :'mode_of'),
('printed', $$SELECT to_char(at, 'YYYY-MM-DD HH24'), $$ || :'mode_of'),
('divided', 'SELECT id / 20 AS twenty, ' || :'mode_of'),
('filled', $$SELECT hour, count(id), sum(power) FROM calendar
             LEFT JOIN reading ON date_trunc('hour', at) = hour GROUP BY 1$$),
('series', $$SELECT hour, n FROM generate_series((SELECT min(at) FROM reading),
                 (SELECT max(at) FROM reading), interval '1 hour') hour
             LEFT JOIN (SELECT at, count(*) AS n FROM reading GROUP BY 1) r ON at = hour$$),
-- Large groups
('floats', 'SELECT meter, sum(power), avg(power), stddev(units) FROM reading GROUP BY 1'),
('regression', 'SELECT meter, round(regr_slope(power, units)::numeric, 6) FROM reading GROUP BY 1'),
('distinct_values', 'SELECT meter, array_agg(DISTINCT units) FROM reading GROUP BY 1'),
('extremes', 'SELECT site, min(at), max(at) FROM reading GROUP BY 1'),
('outer_totals', 'SELECT name, count(r.id), sum(units) FROM meter m
                  LEFT JOIN reading r ON meter = m.id GROUP BY 1'),
('outer_distinct', 'SELECT m.id, name, count(DISTINCT units), max(at) FROM meter m
                    LEFT JOIN reading ON meter = m.id GROUP BY 1'),
('distinct_by_name', 'SELECT name, count(DISTINCT at), max(units) FROM meter m
                      JOIN reading ON meter = m.id GROUP BY 1'),
('mean_wait', $$SELECT coalesce(name, 'none'), avg(checked - at) FROM reading
                LEFT JOIN meter m ON m.id = site GROUP BY 1$$),
('outer_rows', 'SELECT m.id, r.id AS reading FROM meter m LEFT JOIN reading r ON meter = m.id'),
('correlated', 'SELECT id, (SELECT sum(power) FROM reading WHERE meter = m.id),
                EXISTS (SELECT FROM reading WHERE meter = m.id AND units > 40) FROM meter m'),
-- Windows
('lagged', 'SELECT id, lag(power) ' || :'in_order' || '), lead(units, 2) ' || :'in_order' || ') FROM reading'),
('lagged_in_null', 'SELECT id, lag(power) OVER (PARTITION BY site ORDER BY at DESC) FROM reading'),
('by_rows', 'SELECT id, avg(power) ' || :'in_order' || ' ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING) FROM reading'),
('by_range', 'SELECT id, max(units) ' || :'in_order' || $$ RANGE '5 hours' PRECEDING) FROM reading$$),
('running_total', 'SELECT id, sum(units) ' || :'in_order' || ') FROM reading'),
('running_peak', 'SELECT id, max(power) OVER (ORDER BY id) FROM reading'),
('ranked', 'SELECT id, power, row_number() ' || :'in_order' || '), dense_rank() OVER (ORDER BY at) FROM reading'),
('latest', 'SELECT DISTINCT ON (site) site, at, power FROM reading ORDER BY site, at DESC'),
('latest_named', 'SELECT DISTINCT ON (m.id) name, at FROM meter m JOIN reading ON meter = m.id
                  ORDER BY m.id, at DESC'),
('first_three', 'SELECT * FROM (SELECT id, rank() ' || :'in_order' || ') FROM reading) r WHERE rank <= 3'),
-- Joins in time, and to results that rarely change
('in_period', 'SELECT r.id, price FROM reading r
               JOIN tariff ON at >= since AND (until IS NULL OR at < until)'),
('in_derived_period', $$SELECT r.id, price FROM reading r
    JOIN (SELECT *, lead(since, 1, 'infinity') OVER (ORDER BY since) AS next FROM tariff) t
      ON at >= since AND at < next$$),
('per_period', 'SELECT t.id, count(r.id) FROM tariff t
                LEFT JOIN reading r ON at >= since AND (until IS NULL OR at < until) GROUP BY 1'),
('as_of', 'SELECT id, (SELECT price FROM tariff WHERE since <= at ORDER BY since DESC LIMIT 1) FROM reading'),
('beside_peak', 'SELECT id, peak FROM reading
                 JOIN (SELECT meter, max(units) AS peak FROM reading GROUP BY 1) p USING (meter)'),
('full_chain', 'SELECT * FROM (SELECT at, count(*) FROM reading GROUP BY 1) r
                FULL JOIN (SELECT since AS at, price FROM tariff) t USING (at)
                FULL JOIN (SELECT checked AS at, sum(units) FROM reading WHERE checked IS NOT NULL GROUP BY 1) c
                USING (at)'),
-- The clock
('younger', $$SELECT id FROM reading WHERE now() - at < interval '10 hours'$$),
('overdue', $$SELECT id FROM reading WHERE at + interval '10 hours' < now()$$),
('recent', $$SELECT name, count(*) FILTER (WHERE at > now() - interval '10 hours') FROM reading
             JOIN meter m ON m.id = meter GROUP BY 1$$),
('waiting', 'SELECT id, coalesce(checked, now()) - at AS waited FROM reading'),
('late_checks', $$SELECT id FROM reading
                  WHERE greatest(checked, now()) > at + interval '5 hours' AND at > now() - interval '9 hours'$$),
-- No rule helps here, which shows that a costly run is seen.
('lifetime_median', 'SELECT meter, ' || :'median' || ' FROM reading GROUP BY 1')
) q (name, query);

SELECT DISTINCT command[1]
FROM kept, incremental_load.explain(target), regexp_matches(advice, 'CREATE INDEX[^;]*', 'g') command
ORDER BY 1 \gexec
ANALYZE meter, reading, tariff, calendar;
-- Each of them is recognised.
SELECT target, advice FROM kept, incremental_load.explain(target) WHERE advice ~ 'CREATE INDEX';

CREATE FUNCTION rows_returned() RETURNS numeric RETURN (
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relkind IN ('r', 'i') AND relnamespace = 'load_long_histories'::regnamespace);
-- Runs all loads, and names those that were full or read more than their writes account for.
CREATE FUNCTION costly() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    name text;
    before numeric;
    run record;
BEGIN
    FOR name IN SELECT target FROM kept ORDER BY n LOOP
        before := rows_returned();
        PERFORM incremental_load.run(name);
        SELECT *, rows_returned() - before AS of_tables INTO run
        FROM incremental_load.runs r WHERE r.target = name::regclass ORDER BY run_id DESC LIMIT 1;
        PERFORM require_equal(name);
        CONTINUE WHEN run.started_at < now();
        IF run.rows_read IS NULL OR run.rows_read < run.of_tables THEN
            RAISE '% read % rows, and reports %', name, run.of_tables, run.rows_read;
        END IF;
        IF run.strategy = 'full' OR run.rows_read > 600 + 20 * (run.inserted + run.updated + run.deleted) THEN
            RETURN NEXT format('%s: %s', name, concat_ws(', ', run.strategy, run.reason));
        END IF;
    END LOOP;
END $$;

-- Appended rows
INSERT INTO reading SELECT 10000 + n, 1 + n, ago(0), 7.25, 3, nullif(n, 0), NULL FROM generate_series(0, 3) n;
INSERT INTO calendar VALUES (date_trunc('hour', ago(-4)));
UPDATE tariff SET until = ago(0) WHERE until IS NULL;
INSERT INTO tariff VALUES (1251, ago(0), NULL, 9);
SELECT costly();
-- A late row, and old values that change without moving a running result
INSERT INTO reading VALUES (10004, 1, ago(20.5), 0.25, 8, NULL, ago(19));
UPDATE reading SET power = power - 0.25 WHERE id IN (1201, 5000);
UPDATE tariff SET price = price + 1 WHERE id = 300;
SELECT costly();
-- An extreme leaves, and a meter gets its first reading and a new name.
DELETE FROM reading WHERE id IN (10000, 10001);
INSERT INTO reading VALUES (10005, 5, ago(1), 1, 1, 5, ago(0));
UPDATE meter SET name = 'renamed' WHERE id = 2;
SELECT costly();
-- Two meters come to share a name, which merges their distinct values, and part again.
UPDATE meter SET name = 'renamed' WHERE id = 3;
SELECT substring(step('distinct_by_name') FROM '1 staged.*deleted');
UPDATE reading SET units = 77 WHERE id = 6002;
SELECT step('distinct_by_name');
UPDATE meter SET name = 'meter 3' WHERE id = 3;
SELECT count(step(target)) FROM kept;
-- The oldest row goes, which moves every running result after it.
DELETE FROM reading WHERE id = 1;
SELECT costly();

-- Any dense numbering is right. A gap is filled by the last row, and no other moves.
SELECT strategy FROM incremental_load.create_load(
    'numbered', 'SELECT row_number() OVER () AS n, id, units FROM reading', key => '{n}');
CREATE TABLE numbers_before AS TABLE numbered;
DELETE FROM reading WHERE id IN (10, 20, 30);
INSERT INTO reading VALUES (20000, 1, ago(-1), 1, 1, 1, NULL);
UPDATE reading SET units = -1 WHERE id = 40;
SELECT strategy, inserted, updated, deleted FROM incremental_load.run('numbered');
SELECT rows_read < 200 FROM incremental_load.runs WHERE target = 'numbered'::regclass ORDER BY run_id DESC LIMIT 1;
SELECT min(n), max(n) = count(*), count(*) = (SELECT count(*) FROM reading) FROM numbered;
SELECT count(*) FROM numbered a JOIN numbers_before b USING (id) WHERE a.n <> b.n;
SELECT id, units FROM reading EXCEPT SELECT id, units FROM numbered;
SELECT action FROM incremental_load.verify('numbered');
-- verify leaves the numbers aside, and still sees a row that is wrong.
CREATE SEQUENCE bias MINVALUE 0;
CREATE FUNCTION biased(int) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS
    $$ BEGIN RETURN $1 + CASE WHEN $1 = 50 THEN (SELECT last_value FROM load_long_histories.bias) ELSE 0 END; END $$;
SELECT strategy FROM incremental_load.create_load(
    'misled', 'SELECT row_number() OVER () + 1 AS n, biased(id) FROM reading',
    assume_immutable => '{biased}');
SELECT setval('bias', 100000);
SELECT action, old_row, new_row FROM incremental_load.verify('misled') ORDER BY 1;

RESET ROLE;
DROP OWNED BY regress_histories CASCADE;
DROP ROLE regress_histories;
