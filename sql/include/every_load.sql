-- Loads of every kind, with history, rejects and pending changes. Needs operations.sql.
CREATE TABLE item (id int PRIMARY KEY, g int, n int, day date DEFAULT current_date);
CREATE TABLE sale (id int, n int) PARTITION BY RANGE (id);
CREATE TABLE sale_low PARTITION OF sale FOR VALUES FROM (MINVALUE) TO (500);
CREATE TABLE sale_high PARTITION OF sale DEFAULT;
INSERT INTO item SELECT i, i % 5, i FROM generate_series(1, 1000) i;
INSERT INTO sale SELECT i, i FROM generate_series(1, 1000) i;
CREATE INDEX ON sale (id);
CREATE TABLE picky (id int PRIMARY KEY, n int CHECK (n >= 0));
ANALYZE item, sale;

CREATE PROCEDURE change_sources() LANGUAGE sql AS $$
    UPDATE item SET n = n + 1 WHERE id = 1;
    UPDATE item SET n = -1 WHERE id = 2;
    INSERT INTO sale VALUES (1, 1), (600, 1);
$$;

-- Runs everything, and returns the strategies of those loads that must equal their queries.
CREATE FUNCTION check_loads() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    strategies text;
BEGIN
    SELECT string_agg(DISTINCT split_part(checked_run(name), ' ', 1), ' ') INTO strategies
    FROM unnest('{total, joined, bag, audited, downstream}'::regclass[]) name;
    PERFORM incremental_load.run(target) FROM incremental_load.loads;
    PERFORM checked_run(target) FROM incremental_load.loads
    WHERE watermark_column IS NOT NULL OR window_column IS NOT NULL;
    ASSERT (SELECT count(*) FROM audited_history WHERE id = 1) = (SELECT n - 1 FROM item WHERE id = 1);
    ASSERT (SELECT count(*) FROM versions WHERE id = 1) = (SELECT n FROM item WHERE id = 1);
    ASSERT (SELECT count(*) FROM satellite WHERE id = 1) = (SELECT n FROM item WHERE id = 1);
    ASSERT (SELECT array_agg(data ->> 'id') FROM incremental_load.rejects) = '{2}';
    ASSERT (SELECT n FROM picky WHERE id = 1) = (SELECT n FROM item WHERE id = 1);
    ASSERT (SELECT state FROM incremental_load.loads WHERE target = 'bag'::regclass) = 'paused';
    RETURN strategies;
END $$;

SET search_path = public, incremental_load;
SET client_min_messages = warning;
SELECT FROM create_load('total', 'SELECT g, sum(n), max(n), count(DISTINCT n % 3) FROM item GROUP BY g');
SELECT FROM create_load('joined',
    'SELECT i.id, i.g, count(s.n) AS sales FROM item i LEFT JOIN sale s USING (id) GROUP BY i.id');
SELECT FROM create_load('bag', 'TABLE sale');
SELECT FROM create_load('audited', 'SELECT id, n FROM item', history => 'table');
SELECT FROM create_load('downstream', 'SELECT id, n * 2 AS n FROM audited');
SELECT FROM create_load('versions', 'SELECT id, n FROM item', history => 'scd2', hash_column => 'hash');
SELECT FROM create_load('satellite', 'SELECT id, n FROM item', history => 'satellite');
SELECT FROM create_load('picky', 'SELECT id, n FROM item', on_bad_row => 'reject');
SELECT FROM create_load('recent', 'TABLE item', watermark_column => 'day', overlap => '2 days');
SELECT FROM create_load('daily', 'SELECT day, sum(n) FROM item GROUP BY day',
    window_column => 'day', lookback => '2 days');
SELECT FROM alter_load('bag', paused => true);
CALL change_sources();
SELECT FROM check_loads();
CALL change_sources();
