-- Rows that come and go with a whole table: partitions, children, TRUNCATE and rewrites.
CREATE ROLE regress_partitions;
CREATE SCHEMA load_partitions AUTHORIZATION regress_partitions;
SET ROLE regress_partitions;
SET search_path = load_partitions;
\set ECHO none
\i sql/include/loads.sql
\i sql/include/rows_read.sql
\set ECHO all
SET client_min_messages = warning;
SET TimeZone = 'Europe/Berlin';

-- Forty days of 240 rows, each in a partition.
CREATE TABLE ping (id int NOT NULL, at timestamptz NOT NULL, host int, ms int) PARTITION BY RANGE (at);
CREATE FUNCTION day(n int) RETURNS timestamptz IMMUTABLE
    RETURN '2024-03-01 00:00+00'::timestamptz + n * interval '24 hours';
CREATE FUNCTION bounds(n int) RETURNS text
    RETURN format('FOR VALUES FROM (%L) TO (%L)', day(n), day(n + 1));
CREATE FUNCTION pings(n int) RETURNS TABLE (id int, at timestamptz, host int, ms int) LANGUAGE sql
    AS 'SELECT n * 240 + i, day(n) + i * interval ''6 min'', i % 7, i * n % 300 FROM generate_series(0, 239) i';
SELECT format('CREATE TABLE ping_%s PARTITION OF ping %s', n, bounds(n)) FROM generate_series(0, 39) n
\set ECHO none
\gexec
\set ECHO all
INSERT INTO ping SELECT p.* FROM generate_series(0, 39) n, pings(n) p;
CREATE INDEX ON ping (at);
CREATE INDEX ON ping (id);
CREATE TABLE host (id int PRIMARY KEY, name text);
INSERT INTO host SELECT n, 'host ' || n FROM generate_series(0, 5) n;
ANALYZE ping, host;

SELECT count(make(name, query)) FROM (VALUES
('slow', 'SELECT id, at, ms FROM ping WHERE ms > 280'),
('daily', 'SELECT at::date AS day, count(*), sum(ms), max(ms) FROM ping GROUP BY 1'),
('named', $$SELECT date_trunc('day', at) AS day, name, count(*) FROM ping
            LEFT JOIN host h ON h.id = host GROUP BY 1, 2$$),
('printed', $$SELECT to_char(at, 'YYYY-MM-DD'), count(*) FROM ping GROUP BY 1$$),
-- No column of these says where a lost row has gone.
('by_host', 'SELECT host, count(*), sum(ms) FROM ping GROUP BY 1'),
('thin_hours', $$SELECT date_bin('5 hours', at, '2024-01-01') AS bin, mode() WITHIN GROUP (ORDER BY ms)
                 FROM ping GROUP BY 1 HAVING count(*) < 50$$)
) q (name, query);
CREATE INDEX ON slow (at);

-- Runs all loads, and names those that were full or read more than a few days.
CREATE FUNCTION costly() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    name text;
    names text[];
BEGIN
    FOR name IN SELECT target FROM kept ORDER BY n LOOP
        IF step(name) LIKE 'full%' OR (SELECT rows_read > 4000 AND started_at > now() FROM incremental_load.runs
                                       WHERE target = name::regclass ORDER BY run_id DESC LIMIT 1) THEN
            names := names || name;
        END IF;
    END LOOP;
    RETURN coalesce(array_to_string(names, ', '), 'none');
END $$;

-- Partitions that come cost their rows, and empty ones nothing.
SELECT 'CREATE TABLE IF NOT EXISTS ping_40 PARTITION OF ping ' || bounds(40) AS new_partition \gset
:new_partition;
SELECT step('daily');
:new_partition;
INSERT INTO ping SELECT * FROM pings(40);
SELECT costly();
CREATE TABLE ping_41 AS SELECT ms, host, at, id FROM pings(41);
ALTER TABLE ping_41 ALTER id SET NOT NULL, ALTER at SET NOT NULL;
SELECT 'ALTER TABLE ping ATTACH PARTITION ping_41 ' || bounds(41) \gexec
UPDATE ping SET ms = 299 WHERE id % 240 = 1 AND at >= day(40);
SELECT costly();

-- Small ones are copied as they go.
DELETE FROM ping WHERE id = 5;
DROP TABLE ping_0;
TRUNCATE ping_1;
ALTER TABLE ping DETACH PARTITION ping_2;
SELECT costly();
SELECT count(*) AS triggers_left FROM pg_trigger WHERE tgrelid = 'ping_2'::regclass;
ALTER TABLE ping DETACH PARTITION ping_3 CONCURRENTLY;
SELECT costly();

-- Out, changed where no trigger sees it, and back; and one that is gone again before a run.
ALTER TABLE ping DETACH PARTITION ping_4;
UPDATE ping_4 SET ms = 290 WHERE id % 100 = 0;
SELECT format('ALTER TABLE ping ATTACH PARTITION ping_%s %s', n, bounds(n)) FROM generate_series(3, 4) n \gexec
DELETE FROM ping WHERE id IN (730, 970);
DROP TABLE ping_3;
SELECT costly();

-- What is rolled back has not happened.
BEGIN;
DROP TABLE ping_5;
ROLLBACK;
BEGIN;
SAVEPOINT s;
TRUNCATE ping_6;
ALTER TABLE ping DETACH PARTITION ping_7;
ROLLBACK TO s;
COMMIT;
SELECT step('daily');

-- Of large ones only the bounds are known.
SET incremental_load.max_copy_size = 0;
UPDATE ping SET ms = 299 WHERE id IN (1300, 9000);
DROP TABLE ping_5;
SELECT step('by_host');
SELECT costly();
TRUNCATE ping_20;
INSERT INTO ping SELECT * FROM pings(20) WHERE host = 1;
UPDATE host SET name = 'first' WHERE id = 0;
SELECT costly();
-- The clocks go forward on this day.
ALTER TABLE ping DETACH PARTITION ping_30 CONCURRENTLY;
SELECT costly();
RESET incremental_load.max_copy_size;

-- Rewrites that keep the rows
VACUUM FULL ping, host, daily;
CLUSTER host USING host_pkey;
ALTER TABLE host ADD COLUMN born timestamptz DEFAULT clock_timestamp();
SELECT DISTINCT step(target) FROM kept;
RESET ROLE;
VACUUM FULL pg_trigger, pg_attribute, host;
SET ROLE regress_partitions;
SELECT DISTINCT step(target) FROM kept;

-- Lists and hashes, two levels deep
CREATE TABLE sale (shop text, day date NOT NULL, amount int) PARTITION BY LIST (shop);
CREATE TABLE sale_a PARTITION OF sale FOR VALUES IN ('a') PARTITION BY RANGE (day);
CREATE TABLE sale_a1 PARTITION OF sale_a FOR VALUES FROM (MINVALUE) TO ('2024-02-01');
CREATE TABLE sale_a2 PARTITION OF sale_a DEFAULT;
CREATE TABLE sale_b PARTITION OF sale FOR VALUES IN ('b', NULL);
CREATE TABLE sale_c PARTITION OF sale FOR VALUES IN ('c') PARTITION BY HASH (amount);
CREATE TABLE sale_c1 PARTITION OF sale_c FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE sale_c2 PARTITION OF sale_c FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO sale SELECT ('{a,b,c,NULL}'::text[])[1 + n % 4], '2024-01-01'::date + n % 61, n FROM generate_series(1, 2000) n;
SELECT make('takings', 'SELECT shop, day, sum(amount) FROM sale GROUP BY 1, 2');
SET incremental_load.max_copy_size = 0;
DROP TABLE sale_a1;
SELECT step('takings');
TRUNCATE sale_c1;
SELECT step('takings');
ALTER TABLE sale DETACH PARTITION sale_a;
SELECT step('takings');
DROP TABLE sale_b;
SELECT step('takings');
RESET incremental_load.max_copy_size;
ALTER TABLE sale ATTACH PARTITION sale_a FOR VALUES IN ('a');
SELECT step('takings');

-- A lookup table that is filled again cancels against its copy, also beyond work_mem.
CREATE TABLE price (id int PRIMARY KEY, price int);
INSERT INTO price SELECT n, n % 9 FROM generate_series(0, 5999) n;
ANALYZE price;
SELECT make('priced', 'SELECT id, ms * price AS cost FROM ping JOIN price USING (id)');
TRUNCATE price;
INSERT INTO price SELECT n, CASE WHEN n = 2001 THEN 77 ELSE n % 9 END FROM generate_series(0, 5999) n;
SET work_mem = '128kB';
SELECT cheap_step('priced', 100);
RESET work_mem;
-- Twice in one transaction, the second time in place
BEGIN;
TRUNCATE price;
INSERT INTO price VALUES (2001, 1), (2002, 2);
SELECT step('priced') ~ 'deleted';
TRUNCATE price;
INSERT INTO price VALUES (2001, 1);
SELECT step('priced');
COMMIT;
-- A trigger that fires after ours writes rows that the TRUNCATE takes too.
CREATE FUNCTION last_word() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO price VALUES (2003, 3); RETURN NULL; END';
CREATE TRIGGER last_word BEFORE TRUNCATE ON price EXECUTE FUNCTION last_word();
SELECT make('price_total', 'SELECT count(*), sum(price) FROM price');
TRUNCATE price;
SELECT step('price_total');

-- Inheritance children go by their CHECK constraints.
CREATE TABLE log (day date NOT NULL, n int);
CREATE TABLE log_1 (CHECK (day >= '2024-01-01' AND day < '2024-02-01')) INHERITS (log);
CREATE TABLE log_2 (CHECK (day >= '2024-02-01' AND day < '2024-03-01')) INHERITS (log);
INSERT INTO log_1 SELECT '2024-01-01'::date + n % 31, n FROM generate_series(1, 3100) n;
INSERT INTO log_2 SELECT '2024-02-01'::date + n % 29, n FROM generate_series(1, 2900) n;
ANALYZE log;
SELECT make('per_day', 'SELECT day, count(*), sum(n) FROM log GROUP BY 1');
CREATE TABLE log_3 (CHECK (day IN ('2024-03-01', '2024-03-02'))) INHERITS (log);
INSERT INTO log_3 VALUES ('2024-03-01', 1), ('2024-03-02', 2);
CALL incremental_load.run_all('{per_day}');
SELECT strategy, inserted, rows_read < 1000 FROM incremental_load.runs
WHERE target = 'per_day'::regclass ORDER BY run_id DESC LIMIT 1;
DROP TABLE log_1;
UPDATE log SET n = 0 WHERE n = 2;
SELECT step('per_day');
TRUNCATE log_3;
INSERT INTO log_3 VALUES ('2024-03-01', 5);
SELECT step('per_day');
-- Its old rows may lie outside a constraint that has come since.
DELETE FROM log_2 WHERE day > '2024-02-10';
ALTER TABLE log_2 ADD CHECK (day <= '2024-02-10');
ALTER TABLE log_2 NO INHERIT log;
SELECT step('per_day');

-- A partitioned target gets empty partitions for nothing.
CREATE TABLE copy (id int, at timestamptz) PARTITION BY RANGE (id);
CREATE TABLE copy_1 PARTITION OF copy FOR VALUES FROM (0) TO (100000);
SELECT make('copy', 'SELECT id, at FROM ping WHERE ms = 7');
CREATE TABLE copy_2 PARTITION OF copy FOR VALUES FROM (100000) TO (200000);
SELECT step('copy');
TRUNCATE copy_1;
SELECT step('copy') ~ '^full.*truncated';

-- A view or a function that is replaced by the same is no change.
CREATE FUNCTION twice(n int) RETURNS int RETURN n * 2;
CREATE VIEW doubled AS SELECT id, twice(id) FROM host WHERE id IN (SELECT 1 UNION SELECT 2);
SELECT make('of_view', 'TABLE doubled');
CREATE OR REPLACE FUNCTION twice(n int) RETURNS int /* as before */ RETURN n  *  2;
SELECT 1 AS first_statement \; CREATE OR REPLACE VIEW doubled AS
    SELECT id, twice(id) FROM host WHERE id IN (SELECT 1 UNION SELECT 2);
SELECT step('of_view');

-- A rollback brings a child back, and the plan that was made without it must go.
CREATE TABLE elder (v int);
CREATE TABLE first_born () INHERITS (elder);
SELECT make('of_elder', 'TABLE elder');
CREATE TABLE second_born () INHERITS (elder);
INSERT INTO second_born VALUES (2);
BEGIN;
DROP TABLE second_born;
SELECT step('of_elder');
ROLLBACK;
SELECT step('of_elder');
DROP TABLE second_born;
SELECT lag > '0' FROM incremental_load.loads WHERE target = 'of_elder'::regclass;

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_partitions CASCADE;
DROP ROLE regress_partitions;
