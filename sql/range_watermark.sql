-- Watermark loads: what they read, where the mark stands, and how they meet the mechanics.
CREATE SCHEMA range_watermark;
SET search_path = range_watermark, incremental_load;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\set ECHO none
\i sql/include/range.sql
\set ECHO all
CREATE TABLE src (id int PRIMARY KEY, v text, at timestamptz);
INSERT INTO src VALUES (1, 'a', '2024-01-01'), (2, 'b', '2024-01-02 08:00:00.123456');
SELECT brief(r) FROM create_load('exact', 'TABLE src', watermark_column => 'AT') r;
SELECT brief(r) FROM create_load('lax', 'TABLE src', watermark_column => 'at',
                                 overlap => interval '1 hour') r;
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = ANY ('{src, exact, lax}'::regclass[]);
SELECT indexdef FROM pg_indexes WHERE schemaname = 'range_watermark' AND tablename = 'lax' ORDER BY 1;

-- Microseconds: runs with no change write nothing, and a row that ties with the mark is loaded.
SELECT brief(run('exact')) FROM generate_series(1, 2);
INSERT INTO src VALUES (3, 'tie', '2024-01-02 08:00:00.123456');
SELECT brief(run('exact')), differences('exact', 'src');

-- A slow writer commits an earlier stamp. Only an overlap, a bound or a reload finds it.
INSERT INTO src VALUES (4, 'slow', '2024-01-02 07:30');
SELECT brief(run('lax')), differences('lax', 'src');
SELECT brief(run('exact')), differences('exact', 'src');
SELECT brief(run('exact', since => date '2024-01-02')), differences('exact', 'src');
-- A bound above the mark leaves no gap.
INSERT INTO src VALUES (5, 'e', '2024-02-01'), (6, 'f', '2024-03-01');
SELECT brief(run('exact', since => '2024-02-15')), differences('exact', 'src');

-- Deletes are seen by a driver or a reload alone.
DELETE FROM src WHERE id IN (1, 6);
SELECT brief(run('exact')), differences('exact', 'src');
SELECT brief(run('exact', driver => 'SELECT 1 AS id')), differences('exact', 'src');
SELECT brief(run('exact', reload => true)), differences('exact', 'src');
-- A row that no longer matches the driver is updated, and not deleted.
UPDATE src SET v = 'moved' WHERE id = 2;
SELECT brief(run('exact', driver => $$SELECT 'b' AS v$$)), differences('exact', 'src');

TRUNCATE exact;
SELECT brief(run('exact')), differences('exact', 'src');

-- NULL is never the mark, and is read on every run.
INSERT INTO src VALUES (7, 'null', NULL);
SELECT brief(run('exact'));
UPDATE src SET v = 'still null' WHERE id = 7;
SELECT brief(run('exact')), differences('exact', 'src');
SELECT brief(r) FROM create_load('nulls', 'SELECT * FROM src WHERE id = 7', watermark_column => 'at') r;
SELECT brief(run('nulls'));

-- The future does not move the mark.
INSERT INTO src VALUES (8, 'far', '2999-01-01'), (9, 'never', 'infinity'), (10, 'ever', '-infinity');
SELECT brief(run('exact', since => '-infinity'));
\set VERBOSITY terse
INSERT INTO src VALUES (11, 'soon', clock_timestamp() + '1 hour');
SELECT brief(run('exact'));
-- Not even when it has come: two hours pass, in which an earlier row arrives.
UPDATE src SET at = at - interval '2 hours' WHERE id = 11;
UPDATE exact SET at = at - interval '2 hours' WHERE id = 11;
UPDATE range_progress SET read_at = read_at - interval '2 hours' WHERE target = 'exact'::regclass;
INSERT INTO src VALUES (12, 'earlier', now() - interval '90 minutes');
SELECT brief(run('exact')), differences('exact', 'src');
\set VERBOSITY default

-- Other types. An overlap may reach below the lowest integer, and NaN is no mark.
SET client_min_messages = warning;
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE typed (id int PRIMARY KEY, small int2, dom positive, num numeric, float float4,
                    day date, stamp timestamp(0), word text COLLATE "C", uid uuid);
CREATE PROCEDURE add_typed(low int, high int) BEGIN ATOMIC
    INSERT INTO typed
    SELECT i, i, i, i, i / 10.0, date '2024-01-01' + i, date '2024-01-01' + i, 'it''s\' || i,
           lpad(i::text, 32, '0')::uuid
    FROM generate_series(low, high) i;
END;
CALL add_typed(1, 5);
UPDATE typed SET num = 'NaN', float = 'Infinity' WHERE id = 1;
CREATE TABLE marks (name, overlap) AS VALUES ('small', '100000'), ('dom', '7'), ('num', '1.5'),
    ('float', NULL), ('day', '1 day'), ('stamp', '0'), ('word', NULL), ('uid', NULL);
SELECT count(*) FROM marks,
    create_load('by_' || name, 'TABLE typed', watermark_column => name, overlap => overlap);
CALL add_typed(6, 7);
SELECT name, brief(run(('by_' || name)::regclass)), differences('by_' || name, 'typed') FROM marks;

-- Versions and history, thresholds, and rejects that lie below the mark by the next run.
CREATE TABLE feed (id int, version int, amount text, n bigint);
CREATE TABLE account (id int PRIMARY KEY, version int, amount text CHECK (amount <> 'bad'), n bigint);
INSERT INTO feed VALUES (1, 1, '10', 1), (2, 5, '20', 2);
SELECT brief(r) FROM create_load('account', 'TABLE feed', watermark_column => 'n',
    version_column => 'version', history => 'table', on_bad_row => 'reject', max_inserts => 2) r;
INSERT INTO feed VALUES (3, 1, 'bad', 3), (1, 2, '11', 4), (2, 4, 'late', 5), (4, 1, '40', 6);
SELECT brief(run('account'));
SELECT brief(run('account'));
UPDATE feed SET amount = '30' WHERE id = 3;
SELECT brief(run('account'));
INSERT INTO feed SELECT i, 1, '0', i + 10 FROM generate_series(5, 7) i;
SELECT brief(run('account'));
SELECT brief(run('account', force => true));
SELECT id, version, amount FROM account ORDER BY id;
SELECT id, version, action FROM account_history;

-- A query that only the server can run as it stands, and one with the clock and a subquery.
CREATE FUNCTION shout(t text) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN upper(t); END';
CREATE VIEW opaque_query AS SELECT id, shout(word) FROM typed;
CREATE VIEW clock_query AS
    SELECT id, word FROM typed WHERE day < current_date AND id > (SELECT min(id) FROM typed);
CREATE TABLE shapes (name) AS VALUES ('opaque'), ('clock');
SELECT count(*) FROM shapes,
    create_load(name, format('TABLE %s_query', name), key => '{id}', watermark_column => 'id');
CALL add_typed(8, 9);
SELECT name, brief(run(name::regclass)), differences(name, name || '_query') FROM shapes;

-- Another query or column is reconciled, another overlap is not, and tracking can come and go.
SELECT FROM alter_load('by_num', overlap => 0);
SELECT brief(run('by_num'));
SELECT FROM alter_load('by_num', 'SELECT * FROM typed WHERE id > 2');
SELECT brief(run('by_num'));
SELECT FROM alter_load('by_num', reset => '{watermark_column, overlap}');
SELECT strategy FROM run('by_num');
SELECT FROM alter_load('by_num', watermark_column => 'id');
SELECT brief(run('by_num'));
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = ANY ('{typed, by_num}'::regclass[]);

DROP SCHEMA range_watermark CASCADE;
SELECT count(*) AS left_over FROM range_progress;
