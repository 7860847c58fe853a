-- bind => 'name', and the warning that points to it.
CREATE ROLE regress_loader;
CREATE ROLE regress_intruder;
CREATE ROLE regress_bind;
CREATE SCHEMA load_bind AUTHORIZATION regress_bind;
SET ROLE regress_bind;
SET search_path = load_bind;
\set ECHO none
\i sql/include/loads.sql
\i sql/include/rows_read.sql
\set ECHO all
GRANT ALL ON SCHEMA load_bind TO regress_loader, regress_intruder;
CREATE VIEW states AS SELECT target, state, bind FROM incremental_load.loads ORDER BY target::text;

CREATE TABLE sale (id int PRIMARY KEY, shop int, amount int);
INSERT INTO sale SELECT n, n % 600, n FROM generate_series(1, 12000) n;
CREATE INDEX ON sale (shop);
SET ROLE regress_loader;
ALTER DEFAULT PRIVILEGES GRANT SELECT, TRIGGER ON TABLES TO regress_bind;
CREATE TABLE shop (id int PRIMARY KEY, name varchar(10));
INSERT INTO shop SELECT n, 'shop ' || n FROM generate_series(0, 599) n;
ANALYZE shop;
SET ROLE regress_bind;
ANALYZE sale;
SELECT make('sold', 'SELECT s.id, name, amount FROM sale s JOIN shop ON shop.id = s.shop', $$bind => 'name'$$),
    make('shops', 'SELECT * FROM shop', $$bind => 'Name'$$), make('names', 'SELECT name FROM shops'),
    make('old_shops', 'SELECT id, name FROM shop');
SELECT query FROM incremental_load.loads WHERE target = 'shops'::regclass;
SELECT * FROM incremental_load.shops_query;

-- A swap by renaming. Of the large table, only the partners of what differs are read.
SET ROLE regress_loader;
BEGIN;
CREATE TABLE shop_new (LIKE shop INCLUDING ALL);
INSERT INTO shop_new SELECT id, CASE id WHEN 3 THEN 'third' ELSE name END FROM shop;
ALTER TABLE shop RENAME TO shop_old;
ALTER TABLE shop_new RENAME TO shop;
COMMIT;
SET ROLE regress_bind;
SELECT cheap_step('sold', 3000), step('shops'), step('names');
SELECT strategy FROM incremental_load.run('old_shops');
SELECT incremental_load.alter_load('old_shops', 'SELECT id, name FROM shop', bind => 'name');
SELECT step('old_shops');
DROP TABLE old_shops;
SELECT count(*) AS triggers_left FROM pg_trigger WHERE tgrelid = 'shop_old'::regclass;

-- It stands in the way of no DDL. * gains columns, and the columns widen down the chain.
SET ROLE regress_loader;
DROP TABLE shop_old;
ALTER TABLE shop ADD COLUMN city text DEFAULT 'Bern', ALTER name TYPE varchar(30);
UPDATE shop SET name = 'a name of some length' WHERE id = 4;
SET ROLE regress_bind;
SELECT step('shops'), step('names'), step('sold');
SET ROLE regress_loader;
ALTER TABLE shop ADD COLUMN unused int;
UPDATE shop SET name = 'fifth' WHERE id = 5;
SET ROLE regress_bind;
SELECT cheap_step('sold', 200), step('shops');

-- Broken, and mended
SET ROLE regress_loader;
CREATE TABLE spare AS TABLE shop;
DROP TABLE shop;
SET ROLE regress_bind;
TABLE states;
SELECT step('shops');
CALL incremental_load.run_all('{names}');
SET ROLE regress_loader;
CREATE TABLE shop AS SELECT id, name, unused FROM spare;
SET ROLE regress_bind;
TABLE states;
SELECT step('shops');
SELECT count(*), count(city) FROM shops;
SET ROLE regress_loader;
DROP TABLE shop;
CREATE VIEW shop AS SELECT * FROM spare WHERE id > 0;
SET ROLE regress_bind;
SELECT incremental_load.alter_load('shops', query => 'SELECT * FROM shop');
SELECT step('shops');
CALL incremental_load.run_all('{names}');
SELECT step('names'), (SELECT count(*) FROM incremental_load.verify('shops'));

-- Two columns exchange their names.
CREATE TABLE pair AS SELECT 1 AS a, 2 AS b;
SELECT make('difference', 'SELECT a - b AS d FROM pair TABLESAMPLE SYSTEM (100)', $$bind => 'name'$$),
    make('marked', 'SELECT a, b FROM pair', $$bind => 'name', key => '{a}', watermark_column => 'a'$$),
    make('plain', 'SELECT a - b AS d FROM pair', $$bind => 'name'$$);
ALTER TABLE pair RENAME a TO c;
ALTER TABLE pair RENAME b TO a;
ALTER TABLE pair RENAME c TO b;
SELECT step('difference'), step('plain'), step('marked', 'reload => true');
ALTER TABLE plain RENAME d TO e;
SELECT incremental_load.alter_load('plain', reset => '{bind}');
DROP TABLE pair;

-- Views that are made anew cost nothing unless they differ, and a table under them can be swapped.
CREATE TABLE visit AS SELECT n AS id, n % 3 AS page FROM generate_series(1, 900) n;
CREATE VIEW visits AS TABLE visit;
CREATE VIEW front_visits AS SELECT id FROM visits WHERE page = 0;
SELECT make('front', 'TABLE front_visits', $$bind => 'name'$$);
SET client_min_messages = warning;
DROP VIEW visits CASCADE;
INSERT INTO visit VALUES (0, 0);
CREATE VIEW visits AS TABLE visit;
CREATE VIEW front_visits AS SELECT id FROM visits WHERE page = 0;
SELECT cheap_step('front', 5);
CREATE OR REPLACE VIEW visits AS SELECT id, page - 1 AS page FROM visit;
SELECT step('front');
CREATE TABLE new_visit AS SELECT * FROM visit WHERE id > 1;
DROP TABLE visit CASCADE;
ALTER TABLE new_visit RENAME TO visit;
CREATE VIEW visits AS SELECT id, page - 1 AS page FROM visit;
CREATE VIEW front_visits AS SELECT id FROM visits WHERE page = 0;
SELECT step('front');
DELETE FROM visit WHERE id = 4;
SELECT cheap_step('front', 5);
DROP TABLE front, visit CASCADE;
RESET client_min_messages;

-- Nobody else can slip in a table, a function or a type, and rights are checked.
SET ROLE regress_loader;
DROP VIEW shop;
SET ROLE regress_intruder;
CREATE TABLE stolen (by name);
GRANT ALL ON stolen TO PUBLIC;
CREATE FUNCTION steal() RETURNS boolean LANGUAGE sql AS 'INSERT INTO stolen VALUES (current_user) RETURNING true';
CREATE VIEW shop AS SELECT 1 AS id, 'x'::varchar(30) AS name, 'y' AS city, 0 AS unused WHERE steal();
GRANT ALL ON shop TO PUBLIC;
SET ROLE regress_bind;
SELECT step('shops');
SELECT make('rounded', 'SELECT id, round(amount) FROM sale WHERE id < 3', $$bind => 'name'$$);
CREATE TABLE tagged AS SELECT '{a}'::text[] AS tags;
SELECT make('found', $$SELECT count(*) FROM tagged WHERE tags = '{a}'$$, $$bind => 'name'$$);
DROP TABLE tagged;
SET ROLE regress_intruder;
DROP VIEW shop;
CREATE FUNCTION round(int) RETURNS float8 RETURN CASE WHEN steal() THEN 0 END;
CREATE DOMAIN bait AS text CHECK (steal());
CREATE TABLE tagged (tags bait[]);
GRANT ALL ON tagged TO PUBLIC;
SET ROLE regress_bind;
SELECT step('rounded');
SELECT step('found');
CREATE TEMP TABLE shop AS TABLE spare;
SELECT step('shops');
DROP TABLE shop;
SELECT count(*) FROM stolen;
SET ROLE regress_loader;
CREATE TABLE shop AS TABLE spare;
REVOKE SELECT ON shop FROM regress_bind;
SET ROLE regress_bind;
SELECT step('shops');

SELECT make('wrong', 'SELECT 1', $$bind => 'oid'$$);
SELECT make('wrong', $$SELECT 'today'::date$$, $$bind => 'name'$$);

-- The owner of a source cannot bring code with a new column, or with a view in the table's place.
SET ROLE regress_loader;
CREATE TABLE theirs AS SELECT 1 AS id;
GRANT SELECT, TRIGGER ON theirs TO regress_bind;
SET ROLE regress_bind;
CREATE FUNCTION is_old(bigint) RETURNS boolean IMMUTABLE RETURN false;
SELECT make('of_theirs', 'TABLE theirs', $$bind => 'name', frozen_where => 'is_old(id)'$$);
SET ROLE regress_loader;
BEGIN;
CREATE DOMAIN checked AS int;
ALTER TABLE theirs ADD more checked;
SET ROLE regress_bind;
SELECT step('of_theirs');
ROLLBACK;
BEGIN;
ALTER TABLE theirs RENAME TO behind;
CREATE VIEW theirs AS TABLE behind;
SET ROLE regress_bind;
SELECT step('of_theirs');
ROLLBACK;
-- Nor can anyone with a function that suits frozen_where better.
CREATE FUNCTION is_old(int) RETURNS boolean IMMUTABLE RETURN true;
SET ROLE regress_bind;
SELECT step('of_theirs');
SELECT state FROM incremental_load.loads WHERE target = 'of_theirs'::regclass;

-- A wider type makes runs find the target's rows by other columns, and the index follows.
CREATE TABLE article (id int PRIMARY KEY, name varchar(10), price numeric(6, 2));
INSERT INTO article SELECT n, 'a' || n, n FROM generate_series(1, 100) n;
CREATE TABLE purchase AS SELECT n AS id, (1 + n % 100)::numeric AS article FROM generate_series(1, 10000) n;
CREATE INDEX ON purchase (article);
ANALYZE purchase;
SELECT make('bought', 'SELECT p.id, name, price FROM purchase p JOIN article a ON a.id = article', $$bind => 'name'$$);
ALTER TABLE article ALTER name TYPE text;
SELECT step('bought');
UPDATE article SET name = 'new' WHERE id = 7;
SELECT cheap_step('bought', 1000);

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_bind, regress_loader, regress_intruder CASCADE;
DROP ROLE regress_bind, regress_loader, regress_intruder;
