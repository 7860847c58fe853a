-- convert_matview, for a stack with all that hangs on it.
CREATE ROLE regress_viewer;
CREATE ROLE regress_matviews;
CREATE SCHEMA load_matviews AUTHORIZATION regress_matviews;
SET ROLE regress_matviews;
SET search_path = load_matviews;
\set ECHO none
\i sql/include/loads.sql
\i sql/include/rows_read.sql
\set ECHO all

CREATE TABLE sale (id int PRIMARY KEY, shop varchar(5), amount int);
INSERT INTO sale SELECT n, n % 20, n FROM generate_series(1, 200) n;
CREATE MATERIALIZED VIEW total WITH (fillfactor = 70) AS SELECT shop, sum(amount) FROM sale GROUP BY 1;
CREATE UNIQUE INDEX total_by_shop ON total (shop);
CREATE VIEW large AS SELECT * FROM total WHERE sum > 1000;
CREATE MATERIALIZED VIEW ranking (place, shop) AS SELECT rank() OVER (ORDER BY sum DESC), shop FROM large WITH NO DATA;
CREATE INDEX ranking_by_place ON ranking (place) WHERE place < 4;
CREATE VIEW winner AS SELECT shop FROM ranking WHERE place = 1;
CREATE MATERIALIZED VIEW stays AS SELECT count(*) FROM total;
CREATE FUNCTION best() RETURNS total BEGIN ATOMIC SELECT * FROM total ORDER BY sum DESC LIMIT 1; END;
SELECT make('watcher', 'SELECT max(sum) FROM total');
COMMENT ON MATERIALIZED VIEW total IS 'by shop';
COMMENT ON COLUMN total.sum IS 'in cents';
GRANT ALL ON SCHEMA load_matviews TO regress_viewer;
GRANT SELECT ON total, winner TO regress_viewer;
GRANT SELECT (shop) ON ranking TO regress_viewer;
CREATE VIEW described AS
SELECT oid, relname, relowner, relacl::text, reloptions, obj_description(oid, 'pg_class'), col_description(oid, 2),
    (SELECT attacl::text FROM pg_attribute WHERE attrelid = c.oid AND attnum = 2)
FROM pg_class c WHERE relnamespace = 'load_matviews'::regnamespace;
CREATE TABLE before AS TABLE described;
CREATE VIEW kinds AS SELECT string_agg(relname || ' ' || relkind::text, ', ' ORDER BY relname) FROM pg_class
WHERE oid IN ('total'::regclass, 'ranking'::regclass, 'stays'::regclass);

-- An error, also one at the top of the stack, changes nothing.
SELECT target FROM incremental_load.convert_matview('large');
SELECT target FROM incremental_load.convert_matview('ranking', key => '{nothing}');
SELECT target FROM incremental_load.convert_matview('ranking', history => 'scd2');
SET ROLE regress_viewer;
SELECT target FROM incremental_load.convert_matview('total');
CREATE MATERIALIZED VIEW theirs AS SELECT count(*) FROM total;
SELECT target FROM incremental_load.convert_matview('theirs');
SELECT target, inserted FROM incremental_load.convert_matview('theirs', upstream => false);
DROP TABLE theirs;
SET ROLE regress_matviews;
SELECT c.target FROM total, incremental_load.convert_matview('total') c;
TABLE kinds;

-- Only what was stale is written.
UPDATE sale SET amount = 5000 WHERE id = 7;
SELECT target, inserted, updated, deleted FROM incremental_load.convert_matview('ranking', max_deletes => 99);
TABLE kinds;
SELECT count(*) AS lost FROM (TABLE before EXCEPT TABLE described) d;
SELECT target, key, max_deletes FROM incremental_load.loads ORDER BY target::text;
INSERT INTO kept VALUES ('total', 'SELECT shop, sum(amount) FROM sale GROUP BY 1'),
    ('ranking', 'SELECT rank() OVER (ORDER BY sum DESC), shop FROM large');
UPDATE sale SET amount = 9000 WHERE id = 8;
SELECT step('total'), step('ranking'), step('watcher');
REFRESH MATERIALIZED VIEW stays;
SELECT best(), (TABLE stays);
SET ROLE regress_viewer;
TABLE winner;
SET ROLE regress_matviews;
VACUUM FULL total;
SELECT step('total');

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_matviews, regress_viewer CASCADE;
DROP ROLE regress_matviews, regress_viewer;
