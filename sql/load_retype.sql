-- ALTER COLUMN TYPE on a source, down a chain of loads.
CREATE ROLE regress_reader;
CREATE ROLE regress_retype;
CREATE SCHEMA load_retype AUTHORIZATION regress_retype;
SET ROLE regress_retype;
SET search_path = load_retype;
\set ECHO none
\i sql/include/loads.sql
\i sql/include/rows_read.sql
\set ECHO all
CREATE FUNCTION types_of(relation regclass) RETURNS text RETURN (
    SELECT string_agg(format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped);

CREATE TABLE item (id int, code varchar(4), price numeric(5, 2), qty int, PRIMARY KEY (id)) PARTITION BY HASH (id);
CREATE TABLE item_0 PARTITION OF item FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO item SELECT n, 'c' || n % 3, n / 4.0, n FROM generate_series(1, 600) n;
ANALYZE item;
SELECT make('copied', $$SELECT id, code, price FROM item WHERE code IN ('c1', 'c2', 'long code')$$, $$history => 'table'$$),
    make('by_code', 'SELECT code, sum(qty) AS qty, max(price) AS price FROM item GROUP BY code'),
    make('both_ways', 'SELECT code, c.id, b.qty FROM copied c JOIN by_code b USING (code) JOIN item i USING (id, code)'),
    make('halves', 'SELECT id, coalesce(qty, 0::bigint) / 2 AS half FROM item_0');
GRANT ALL ON SCHEMA load_retype TO regress_reader;
GRANT SELECT, TRIGGER ON copied TO regress_reader;
SET ROLE regress_reader;
SELECT inserted FROM incremental_load.create_load('theirs', 'SELECT DISTINCT code FROM copied');
SET ROLE regress_retype;

-- Changes that wait in the log are not lost.
UPDATE item SET code = 'c1' WHERE id = 3;
ALTER TABLE item ALTER code TYPE varchar(20), ALTER price TYPE numeric(9, 3);
UPDATE item SET code = 'long code', price = 123456.789 WHERE id = 1;
SELECT target, types_of(target::regclass), step(target) FROM kept ORDER BY n;
SELECT types_of('copied_history'), types_of('theirs');
UPDATE item SET qty = 0 WHERE id = 2;
SELECT step('by_code');
SET ROLE regress_reader;
SELECT inserted FROM incremental_load.run('theirs');
SET ROLE regress_retype;

-- The query is read anew, so no cast that suited the old type rounds the new one.
ALTER TABLE item ALTER qty TYPE numeric USING qty + 0.5;
SELECT target, types_of(target::regclass), step(target) FROM kept ORDER BY n;
-- A narrower type leaves the targets as they are.
ALTER TABLE item ALTER code TYPE varchar(10);
SELECT types_of('copied'), step('copied');

-- Where a value might not fit, the error gives the command, and nothing has changed.
CREATE TABLE event (id int PRIMARY KEY, at text, n int);
INSERT INTO event VALUES (1, '2024-01-01', 1);
CREATE TABLE adopted (id int, n int);
SELECT make('events', 'SELECT id, at FROM event'), make('adopted', 'SELECT id, n FROM event'),
    make('lengths', 'SELECT id FROM event WHERE length(at) > 1');
ALTER TABLE event ALTER n TYPE bigint;
ALTER TABLE adopted ALTER COLUMN n TYPE bigint USING n::bigint;
ALTER TABLE event ALTER n TYPE bigint;
ALTER TABLE event ALTER at TYPE date USING at::date;
ALTER TABLE events ALTER COLUMN at TYPE date USING at::date;
ALTER TABLE event ALTER at TYPE date USING at::date;
SELECT types_of('event'), step('lengths');
DROP TABLE lengths;
ALTER TABLE event ALTER at TYPE date USING at::date;
SELECT step('events'), step('adopted');
DROP TABLE event;

-- The same type with other values, where no view is in the way
CREATE TABLE plain AS SELECT 1 AS n;
SELECT make('by_name', 'TABLE plain', $$bind => 'name'$$);
ALTER TABLE plain ALTER n TYPE int USING n + 1;
SELECT step('by_name');

-- Literals take the new type, as they do in the query that was written.
CREATE TYPE mood AS ENUM ('a', 'b');
CREATE TABLE typed AS SELECT 1 AS id, 0.1::real AS x, date '2024-01-01' AS day, 'a' AS mood, 1 AS n;
SELECT make('over', $$SELECT id FROM typed WHERE x > '0.1'$$),
    make('since', $$SELECT id FROM typed WHERE day >= '2024-01-01 12:00'$$),
    make('moody', $$SELECT id FROM typed WHERE mood = 'a'$$);
ALTER TABLE typed ALTER x TYPE float8, ALTER day TYPE timestamp, ALTER mood TYPE mood USING mood::mood;
SELECT step('over'), step('since'), step('moody');

-- A column of the target that was renamed, and a view that is in the way
SELECT make('renamed', 'SELECT n FROM typed UNION SELECT 5');
ALTER TABLE renamed RENAME n TO m;
SELECT sql ~ 'AS m\M' FROM incremental_load.definitions('{renamed}');
CREATE VIEW above AS TABLE renamed;
ALTER TABLE typed ALTER n TYPE bigint;
DROP VIEW above;
ALTER TABLE typed ALTER n TYPE bigint;
SELECT step('renamed'), types_of('renamed');
ALTER TABLE typed ALTER x TYPE numeric, DROP day CASCADE, ALTER id TYPE bigint;

-- A column that has room for the new values, but would compare them in another way, is mentioned.
CREATE TABLE coded (code text PRIMARY KEY);
SELECT make('codes', 'TABLE coded');
ALTER TABLE coded ALTER code TYPE char(4);

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_retype, regress_reader CASCADE;
DROP ROLE regress_retype, regress_reader;
