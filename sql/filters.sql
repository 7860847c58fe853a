-- Incremental filters: marks, dialects, stored settings, bad input and privileges.
CREATE SCHEMA filters;
SET search_path = filters, incremental_load;
\pset format unaligned
\pset null NULL
CREATE TABLE orders ("OrderId" bigint PRIMARY KEY, batch int, modified timestamp, day date,
                     stamped timestamptz, doc json, done boolean);

SELECT * FROM get_filter('orders', '{OrderId}', filter => 'live');
INSERT INTO orders VALUES (1042, NULL, '2025-12-28 14:30:00.999999', '2025-12-28',
                           '2025-03-30 12:00+02');
-- One column without a maximum is enough for a full load.
SELECT * FROM get_filter('orders', '{OrderId, batch}', combine => 'or');
UPDATE orders SET batch = 7;

SELECT * FROM get_filter('orders');
SELECT * FROM get_filter('orders', filter => 'a = 1 OR b = 2');
SELECT * FROM get_filter('orders', '{orderid, BATCH}', 'modified', '1 hour', 'a = 1 OR b = 2');
SELECT * FROM get_filter('orders', '{orderid, batch}', 'modified', filter => 'live', combine => 'OR');
SELECT key_filter FROM get_filter('orders', ARRAY['"ORDERID"'], dialect => 'Oracle');

-- Nothing depends on the session's settings. The day before that timestamptz had 23 hours here.
SET DateStyle = 'German';
SET TimeZone = 'Europe/Berlin';
SET extra_float_digits = -5;
SET bytea_output = escape;
SELECT dialect, f.combined_filter
FROM unnest('{ansi, mssql, sqlserver, synapse, mysql, mariadb, postgres, postgresql, oracle}'::text[])
     dialect, get_filter('orders', '{OrderId}', 'modified', dialect => dialect, combine => 'and') f;
SELECT dialect, f.date_filter, f.max_values
FROM unnest('{ansi, mssql, mysql, postgres, oracle}'::text[]) dialect,
     get_filter('orders', date_column => 'stamped', overlap => '1 day', dialect => dialect) f;
-- A date is lowered to the day on which the overlap begins.
SELECT date_filter FROM get_filter('orders', date_column => 'day', overlap => interval '1 hour');

-- The filter over these values, and how many of them it selects here.
CREATE FUNCTION probe(type text, vals text[], dialect text = 'postgres', overlap interval = NULL,
                      OUT filter text, OUT maximum text, OUT selected bigint)
LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format('CREATE TABLE probed AS SELECT unnest($1)::%s AS c', type) USING vals;
    SELECT combined_filter, max_values ->> 'c' INTO filter, maximum
    FROM get_filter('probed', CASE WHEN overlap IS NULL THEN '{c}'::text[] END,
                    CASE WHEN overlap IS NOT NULL THEN 'c' END, overlap, dialect => dialect);
    EXECUTE 'SELECT count(*) FROM probed WHERE ' || coalesce(filter, 'true') INTO selected;
    DROP TABLE probed;
END $$;
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
\pset tuples_only on
\set VERBOSITY terse
SELECT * FROM probe('smallint', '{-7, -5}');
SELECT * FROM probe('bigint', '{9223372036854775807}');
SELECT * FROM probe('positive', '{9, 10}');
SELECT * FROM probe('numeric', '{12345678901234567890.1234567890}');
SELECT * FROM probe('real', '{0.1}');
SELECT * FROM probe('float8', '{0.30000000000000004}');
SELECT * FROM probe('float8', '{1.7976931348623157e308}');
SELECT * FROM probe('text', ARRAY['a', $$it's a \ in Zürich$$]);
SELECT * FROM probe('varchar(5)', '{""}');
SELECT * FROM probe('char(5)', '{ab}');
SELECT * FROM probe('name', '{ab, b}');
SELECT * FROM probe('uuid', '{0190c1f0-0000-7000-8000-00000000000a, 00000000-0000-0000-0000-000000000001}');
SELECT * FROM probe('uuid', '{0190c1f0-0000-7000-8000-00000000000a}', 'mssql');
SELECT * FROM probe('bytea', ARRAY['\x00ff', '\x0001']);

-- NULLs, infinities and far years never make a filter that loses rows in silence.
SELECT * FROM probe('int', '{NULL}');
SELECT * FROM probe('int', '{1, NULL}');
SELECT * FROM probe('numeric', '{1, NaN, Infinity}');
SELECT * FROM probe('float8', '{NaN, -Infinity}');
SELECT * FROM probe('timestamp', '{2020-01-01, infinity}');
SELECT * FROM probe('date', '{-infinity}');
SELECT * FROM probe('date', '{0099-01-02}', 'ansi');
SELECT * FROM probe('timestamptz', '{0044-03-15 12:00+00 BC}');
SELECT * FROM probe('timestamp', '{0001-01-01}', 'mysql', '1 day');
SELECT * FROM probe('timestamp', '{12000-01-01}', 'ansi');
SELECT * FROM probe('date', '{5874897-12-31}');
SELECT * FROM probe('date', '{2025-03-01}', 'ansi', '1 month -29 days');
\set VERBOSITY default
\pset tuples_only off
RESET DateStyle;
RESET TimeZone;

-- Stored settings. An argument wins, and an empty one takes a setting away.
SELECT set_filter_config('orders', '{OrderId}', 'modified', '2 days', 'live', 'mssql', 'or');
TABLE filter_configs;
SELECT combined_filter FROM get_filter('orders');
SELECT combined_filter FROM get_filter('orders', overlap => '0', dialect => 'mysql', combine => 'and');
SELECT combined_filter FROM get_filter('orders', date_column => '', filter => '');
SELECT combined_filter FROM get_filter('orders', key_columns => '{}');
SELECT set_filter_config('orders', '{batch}');
ALTER TABLE orders RENAME TO sales;
TABLE filter_configs;
BEGIN READ ONLY;
SELECT (get_filter('sales')).combined_filter;
SELECT drop_filter_config('sales');
ROLLBACK;

-- Bad input.
SELECT * FROM get_filter(NULL);
SELECT * FROM get_filter('orders_pkey');
SELECT * FROM get_filter('sales', '{nope}');
SELECT * FROM get_filter('sales', '{batch, NULL}');
SELECT * FROM get_filter('sales', '{doc}');
SELECT * FROM get_filter('sales', '{done}');
SELECT * FROM get_filter('sales', date_column => 'batch');
SELECT * FROM get_filter('sales', date_column => 'day', overlap => '-1 day');
SELECT * FROM get_filter('sales', overlap => '1 day');
SELECT * FROM get_filter('sales', dialect => 'db2');
SELECT * FROM get_filter('sales', combine => 'xor');
SELECT set_filter_config('sales', '{nope}');

-- get_filter reads as the caller; storing needs ownership.
CREATE ROLE regress_extractor;
GRANT USAGE ON SCHEMA filters TO regress_extractor;
SET ROLE regress_extractor;
SELECT * FROM get_filter('sales');
SELECT count(*) FROM filter_configs;
RESET ROLE;
GRANT SELECT (batch) ON sales TO regress_extractor;
SET ROLE regress_extractor;
SELECT key_filter FROM get_filter('sales');
SELECT key_filter FROM get_filter('sales', '{OrderId}');
SELECT count(*) FROM filter_configs;
SELECT set_filter_config('sales', '{batch}');
SELECT drop_filter_config('sales');
RESET ROLE;
SELECT drop_filter_config('sales');
SELECT drop_filter_config('sales');

-- With indexes it reads a few pages of a table that has a thousand.
CREATE TABLE big AS
    SELECT i AS id, md5(i::text)::uuid AS tag, timestamp '2020-01-01' + i * interval '1 s' AS at
    FROM generate_series(1, 150000) i;
CREATE INDEX ON big (id);
CREATE INDEX ON big (tag);
CREATE INDEX ON big (at DESC NULLS LAST);
ANALYZE big;
CREATE VIEW pages_read AS
    SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) AS pages FROM pg_class
    WHERE relnamespace = 'filters'::regnamespace AND relname LIKE 'big%';
BEGIN;
SELECT pages AS before FROM pages_read \gset
SELECT max_values FROM get_filter('big', '{id, tag}', 'at', combine => 'or');
SELECT pages - :before BETWEEN 3 AND 40 AS few FROM pages_read;
COMMIT;

SET client_min_messages = warning;
DROP SCHEMA filters CASCADE;
DROP ROLE regress_extractor;
