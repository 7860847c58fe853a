-- A month in the life of ten loads: daily partitions with retention, a nightly swap, a lookup table
-- that is filled again, two migrations and weekly deployments.
CREATE ROLE regress_month;
CREATE SCHEMA load_month AUTHORIZATION regress_month;
SET ROLE regress_month;
SET search_path = load_month;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all
SET client_min_messages = warning;
-- The lookup table is below it, and each day's events are above.
SET incremental_load.max_copy_size = '8kB';

-- Day 0 is 31 days ago, and the raw data begins 40 days before that.
CREATE FUNCTION day(n int) RETURNS date STABLE RETURN current_date - 31 + n;
CREATE TABLE event (id int NOT NULL, at timestamptz NOT NULL, shop int, kind varchar(5), amount int)
    PARTITION BY RANGE (at);
CREATE INDEX ON event (at);
CREATE INDEX ON event (id);
CREATE INDEX ON event (shop);
CREATE TABLE every_event (LIKE event);
CREATE PROCEDURE add_day(n int) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I PARTITION OF event FOR VALUES FROM (%L) TO (%L)', 'event ' || n, day(n), day(n + 1));
    WITH added AS (
        INSERT INTO event SELECT (n + 40) * 300 + i, day(n) + i * interval '4 min', (n + 40 + i) % 100, 'k' || i % 4, i
        FROM generate_series(0, 299) i RETURNING id, at, shop, kind, amount)
    INSERT INTO every_event TABLE added;
END $$;
DO $$ BEGIN FOR n IN -40..0 LOOP CALL add_day(n); END LOOP; END $$;
CREATE TABLE shop (id int PRIMARY KEY, name text, region int);
INSERT INTO shop SELECT n, 'shop ' || n, n % 4 FROM generate_series(0, 99) n;
CREATE TABLE rate (shop int PRIMARY KEY, rate int);
INSERT INTO rate SELECT n, 1 FROM generate_series(0, 99) n;
ANALYZE event, shop, rate;

-- The summaries that are frozen must equal their queries over all events that there ever were.
CREATE TABLE model (n serial, target text, query text, arguments text);
INSERT INTO model (target, query, arguments) VALUES
('daily', 'SELECT at::date AS day, kind, count(*), sum(amount) FROM event GROUP BY 1, 2', 'frozen'),
('hourly', $$SELECT date_trunc('hour', at) AS day, avg(amount) FROM event GROUP BY 1$$, 'frozen'),
('large', 'SELECT id, at, amount FROM event WHERE amount > 290', ''),
('named', 'SELECT e.id, at, name FROM event e JOIN shop s ON s.id = shop WHERE amount > 250', $$, bind => 'name'$$),
('charged', 'SELECT id, at, amount * rate AS charge FROM event JOIN rate USING (shop) WHERE amount > 250', ''),
('shops', 'SELECT * FROM shop', $$, bind => 'name'$$),
('monthly', $$SELECT date_trunc('month', day) AS month, sum(sum) FROM daily GROUP BY 1$$, ''),
('lifetime', 'SELECT kind, sum(count) AS events FROM daily GROUP BY 1', ''),
('best_days', 'SELECT day, kind, sum FROM daily ORDER BY sum DESC, day, kind LIMIT 3', ''),
('regions', 'SELECT region, count(*) FROM shops GROUP BY 1', '');
CREATE PROCEDURE deploy(threshold int) LANGUAGE plpgsql AS $$
DECLARE
    m record;
BEGIN
    FOR m IN SELECT * FROM model ORDER BY n LOOP
        EXECUTE format('SELECT incremental_load.create_load(%L, %L, replace => true, max_deletes => %s%s)',
            m.target, m.query, threshold,
            replace(m.arguments, 'frozen', $a$, frozen_where => 'day < current_date - 31'$a$));
    END LOOP;
END $$;
CALL deploy(1000);
INSERT INTO kept SELECT target, CASE arguments WHEN 'frozen' THEN replace(query, 'FROM event', 'FROM every_event')
                                ELSE query END FROM model;

CREATE TABLE costly (day int, target text);
CREATE PROCEDURE live(n int) LANGUAGE plpgsql AS $$
DECLARE
    dawn timestamptz := clock_timestamp();
BEGIN
    CALL add_day(n);
    EXECUTE format('ALTER TABLE event DETACH PARTITION %I', 'event ' || n - 41);
    EXECUTE format('DROP TABLE %I', 'event ' || n - 41);
    UPDATE event SET amount = amount + 1 WHERE id = (n + 39) * 300 + 295;
    UPDATE every_event SET amount = amount + 1 WHERE id = (n + 39) * 300 + 295;
    COMMIT;
    CREATE TABLE new_shop (LIKE shop INCLUDING ALL);
    INSERT INTO new_shop TABLE shop;
    UPDATE new_shop SET name = 'renamed ' || n, region = n % 5 WHERE id = n;
    DROP TABLE shop;
    ALTER TABLE new_shop RENAME TO shop;
    TRUNCATE rate;
    INSERT INTO rate SELECT i, 1 + (i <= n)::int FROM generate_series(0, 99) i;
    COMMIT;
    IF n = 10 THEN
        ALTER TABLE event ALTER kind TYPE varchar(20);
    ELSIF n = 20 THEN
        ALTER TABLE event ADD COLUMN source text DEFAULT 'web';
        ALTER TABLE event RENAME source TO channel;
        ALTER TABLE shop ADD COLUMN city text;
    END IF;
    IF n % 7 = 0 THEN CALL deploy(1000 + n); END IF;
    COMMIT;
    CALL incremental_load.run_all();
    PERFORM require_equal(target) FROM kept;
    INSERT INTO costly SELECT n, target FROM incremental_load.runs
    WHERE started_at > dawn AND rows_read >= (SELECT count(*) FROM event) * 3 / 4;
END $$;
DO $$ BEGIN FOR n IN 1..30 LOOP CALL live(n); END LOOP; END $$;

SELECT count(DISTINCT at::date) AS raw_days, (SELECT count(DISTINCT day) FROM daily) AS summed_days FROM event;
-- Only the load whose column changed its type has read the events whole, and once.
SELECT day, target FROM costly ORDER BY 1, 2;

RESET ROLE;
DROP OWNED BY regress_month CASCADE;
DROP ROLE regress_month;
