-- Deployments that are run again and again: replace, if_exists and definitions.
CREATE ROLE regress_deployment;
CREATE SCHEMA load_deployment AUTHORIZATION regress_deployment;
SET ROLE regress_deployment;
SET search_path = load_deployment;
\set ECHO none
\i sql/include/loads.sql
\i sql/include/rows_read.sql
\set ECHO all

CREATE TABLE sale (id int PRIMARY KEY, shop varchar(9), at timestamptz, amount int);
INSERT INTO sale SELECT n, 'shop ' || n % 3, '2024-01-01 23:30+00', n FROM generate_series(1, 30) n;
CREATE FUNCTION deploy(query text, arguments text DEFAULT '') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r record;
BEGIN
    EXECUTE format('SELECT * FROM incremental_load.create_load(''total'', %L, replace => true%s)',
                   query, ', ' || nullif(arguments, '')) INTO r;
    DELETE FROM kept;
    INSERT INTO kept VALUES ('total', query);
    IF arguments !~ 'populate|settings' THEN PERFORM require_equal('total'); END IF;
    RETURN concat_ws(': ', r.strategy, r.reason);
END $$;
\set query 'SELECT shop, at::date AS day, sum(amount) FROM sale WHERE shop IN (''shop 1'', ''shop 2'') GROUP BY 1, 2'

SELECT deploy(:'query');
SELECT deploy(:'query');
UPDATE sale SET amount = 0 WHERE id = 1;
SELECT deploy(E'-- with a comment\n' || lower(:'query'));
-- Options that cannot change a row, or that say what held anyway
SELECT deploy(:'query', $$max_deletes => '10%', on_missing => 'Delete', key => '{shop, day}'$$);
SELECT max_deletes FROM incremental_load.loads;
SELECT incremental_load.alter_load('total', max_inserts => 5);
SELECT deploy(:'query');
SELECT max_deletes, max_inserts FROM incremental_load.loads;
-- Those that can
SELECT deploy(:'query', $$history => 'table'$$);
SELECT deploy(replace(:'query', 'sum(amount)', 'sum(amount / 2.0), count(*)'), 'populate => false');
SELECT step('total');

-- The settings are the call's, as for a new load.
SET TimeZone = 'Asia/Tokyo';
SELECT deploy(query) FROM kept;
SET TimeZone = 'UTC';
SELECT deploy(query, $$settings => '{"timezone": "Asia/Tokyo"}'$$) FROM kept;
SELECT DISTINCT day, current_setting('TimeZone') FROM total;
SELECT deploy(:'query', $$settings => '{"work_mem": "1GB"}'$$);
SELECT strategy FROM incremental_load.create_load('total', :'query');

-- The calls that definitions gives change nothing, whatever the session's settings.
SELECT strategy FROM incremental_load.create_load('"A $query$ name"',
    $$SELECT shop, '$query$ \ ''' AS odd FROM total$$, bind => 'name', key => '{shop}', on_missing => 'mark',
    column_names => '{"deleted_at": "gone"}', frozen_where => $$shop = 'shop 1'$$, max_deletes => '50%');
SELECT strategy FROM incremental_load.create_load('marks', 'SELECT id, at FROM sale',
    watermark_column => 'at', overlap => '1 hour');
SELECT target, regexp_replace(sql, 'settings => .*', '...') FROM incremental_load.definitions('{"\"A $query$ name\""}');
CREATE TABLE script AS SELECT row_number() OVER () AS n, * FROM incremental_load.definitions();
SELECT target FROM script ORDER BY n;
CREATE FUNCTION play() RETURNS SETOF text LANGUAGE plpgsql SET search_path = '' SET DateStyle = 'German' AS $$
DECLARE
    call text;
    r record;
BEGIN
    FOR call IN SELECT sql FROM load_deployment.script ORDER BY n LOOP
        EXECUTE call INTO r;
        RETURN NEXT format('%s, %s inserted', r.strategy, r.inserted);
    END LOOP;
END $$;
SELECT play();
-- And they make the same loads from nothing.
DROP TABLE "A $query$ name", marks, total;
SELECT play();
SELECT play();

SELECT incremental_load.drop_load(to_regclass('missing'), if_exists => true);
SELECT incremental_load.drop_load('sale', if_exists => true);
SELECT incremental_load.drop_load('sale');
SELECT incremental_load.drop_load(NULL);
SELECT incremental_load.drop_load('marks', if_exists => true);
SELECT count(*) FROM incremental_load.definitions('{marks}');

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_deployment CASCADE;
DROP ROLE regress_deployment;
