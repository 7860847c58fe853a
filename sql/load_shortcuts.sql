-- The ways by which a run does less: signed changes in place of drivers, and no statement for a
-- plain table. Each must give what the long way gives.
CREATE ROLE regress_shortcuts;
CREATE SCHEMA load_shortcuts AUTHORIZATION regress_shortcuts;
SET ROLE regress_shortcuts;
SET search_path = load_shortcuts;
\set ECHO none
\i sql/include/loads.sql
\i sql/include/rows_read.sql
\set ECHO all
SET client_min_messages = warning;

-- A join. The old line never met the new order, and the quotient must not be asked of that pair.
CREATE TABLE orders (id int PRIMARY KEY, paid int NOT NULL);
CREATE TABLE line (id int PRIMARY KEY, order_id int NOT NULL, price int NOT NULL, weight numeric);
CREATE INDEX ON line (order_id);
INSERT INTO orders SELECT n, 1 FROM generate_series(1, 2000) n;
INSERT INTO line SELECT n, n, 2, 1.0 FROM generate_series(1, 2000) n;
ANALYZE orders, line;
SELECT make('owed', $$SELECT l.id, 100 / (price - paid) AS share, weight
                      FROM line l JOIN orders o ON o.id = order_id$$);
UPDATE orders SET paid = 2 WHERE id = 1;
UPDATE line SET price = 4 WHERE id = 1;
SELECT cheap_step('owed', 10);
-- Equal is not identical.
UPDATE line SET weight = 1.00 WHERE id = 2;
SELECT cheap_step('owed', 10);
-- Two rows exchange their keys, and a pair comes and goes.
UPDATE line SET id = -id WHERE id IN (1, 2);
UPDATE line SET id = 3 + id WHERE id < 0;
INSERT INTO orders VALUES (0, 0);
INSERT INTO line VALUES (0, 0, 1, NULL);
DELETE FROM orders WHERE id = 0;
SELECT cheap_step('owed', 20);
-- Pairs cancel beyond work_mem too.
SET work_mem = '64kB';
INSERT INTO line SELECT n, 1, 7, n FROM generate_series(3001, 4000) n;
UPDATE orders SET paid = 3 WHERE id > 10 OR id = 1;
UPDATE line SET price = 5;
DELETE FROM line WHERE id > 3001;
SET incremental_load.enable_full_fallback = off;
SELECT step('owed');
RESET incremental_load.enable_full_fallback;
RESET work_mem;

-- A key that is newer than the last run did not hold for the old rows.
CREATE TABLE twin (id int NOT NULL, version int);
INSERT INTO twin VALUES (1, 1), (1, 2), (2, 1);
SELECT make('twins', 'TABLE twin');
SELECT inserted FROM incremental_load.create_load('latest', 'TABLE twin', key => '{id}', version_column => 'version');
DELETE FROM twin WHERE (id, version) = (1, 1);
ALTER TABLE twin ADD PRIMARY KEY (id);
SELECT step('twins'), deleted FROM incremental_load.run('latest');
DELETE FROM twin WHERE id = 2;
SELECT cheap_step('twins', 1);

-- A bag needs no index on its source, and loses just as many copies as went.
CREATE TABLE visit (page int, note text, detail json);
INSERT INTO visit SELECT n / 4, 'seen' FROM generate_series(0, 3999) n;
ANALYZE visit;
SELECT make('visited', 'SELECT page, upper(note) AS note, detail FROM visit WHERE page >= 0');
INSERT INTO visit VALUES (5, 'seen'), (5, 'SEEN'), (6, NULL), (-1, 'out');
SELECT cheap_step('visited', 0);
DELETE FROM visit WHERE ctid IN (SELECT ctid FROM visit WHERE page = 5 LIMIT 3) OR note IS NULL;
UPDATE visit SET note = 'Seen' WHERE page = 7;
SELECT cheap_step('visited', 20);
-- A trigger has stored another value than the query's, so the row that went is not found by it.
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.detail := '1'; RETURN NEW; END$$;
CREATE TRIGGER stamp BEFORE INSERT ON visited FOR EACH ROW WHEN (NEW.page = 2000) EXECUTE FUNCTION stamp();
INSERT INTO visit VALUES (2000, 'new');
SELECT inserted FROM incremental_load.run('visited');
DELETE FROM visit WHERE page IN (8, 2000);
INSERT INTO visit VALUES (9, 'new');
SELECT step('visited');

-- Windows whose partition the target does not show read it once. A row moves to another one.
CREATE TABLE reading (id int PRIMARY KEY, meter int, units int);
CREATE INDEX ON reading (meter);
INSERT INTO reading SELECT n, nullif(n / 20, 0), 1 FROM generate_series(0, 19999) n;
ANALYZE reading;
SELECT make('so_far', $$SELECT id, sum(units) OVER (PARTITION BY meter ORDER BY id)
                        FROM reading WHERE units > 0$$);
SELECT make('by_result', 'SELECT id, sum(units) OVER (PARTITION BY meter ORDER BY id) FROM reading',
            $$key => '{id,sum}'$$);
UPDATE reading SET meter = NULL WHERE id = 50;
DELETE FROM reading WHERE id = 59;
UPDATE reading SET units = 0 WHERE id = 18;
SELECT cheap_step('so_far', 90), step('by_result');
-- Rows before a partition's first change are not looked up, unless a call reads later rows or
-- could take peers in another order.
SELECT make('backwards', 'SELECT id, lag(units) OVER (PARTITION BY meter ORDER BY id DESC) FROM reading');
SELECT make('ahead', 'SELECT id, lead(units) OVER (PARTITION BY meter ORDER BY id) FROM reading');
SELECT make('by_units', 'SELECT id, count(*) OVER (PARTITION BY meter ORDER BY units) FROM reading');
SELECT step('so_far');
UPDATE reading SET units = 2 WHERE id IN (117, 122);
UPDATE reading SET units = NULL WHERE id = 140;
SELECT target, staged, updated, deleted
FROM unnest('{so_far,backwards,ahead,by_units}'::regclass[]) load, incremental_load.run(load);
SELECT step(load) FROM unnest('{so_far,backwards,ahead,by_units}'::text[]) load;

-- A left join that keeps only its padded rows stops at a row's first partner.
CREATE TABLE site (id int PRIMARY KEY);
INSERT INTO site SELECT generate_series(1, 1100);
ANALYZE site;
SELECT make('unread', 'SELECT s.id, units FROM site s LEFT JOIN reading r ON meter = s.id WHERE r.id IS NULL');
SELECT make('unknown', $$SELECT s.id, r.id AS reading FROM site s LEFT JOIN reading r ON meter = s.id
                         WHERE units IS NULL$$);
DELETE FROM reading WHERE id = 10000;
INSERT INTO reading VALUES (20000, 1050, NULL);
SELECT cheap_step('unread', 15), step('unknown');
DELETE FROM reading WHERE meter = 500;
SELECT step('unread'), step('unknown');

-- A condition on the clock narrows the drivers while its value stands still.
CREATE TABLE login (customer int, day date);
CREATE INDEX ON login (customer);
SELECT make('absent', $$SELECT id FROM orders WHERE NOT EXISTS
                            (SELECT FROM login WHERE customer = id AND day > current_date - 30)$$);
INSERT INTO login SELECT n, current_date - CASE n WHEN 1 THEN 0 ELSE 99 END FROM generate_series(1, 50) n;
SELECT driver_keys, deleted FROM incremental_load.run('absent');

-- One row of a filtered table rules out many of another before those are read.
CREATE TABLE meter (id int PRIMARY KEY, is_audited boolean);
INSERT INTO meter SELECT n, n = 7 FROM generate_series(1, 999) n;
ANALYZE meter;
SELECT make('audited', $$SELECT r.id FROM reading r JOIN meter m ON m.id = r.meter
                         WHERE is_audited AND units > (SELECT avg(units) FROM reading WHERE meter = m.id)$$);
UPDATE reading SET units = 5 WHERE id % 20 = 0 AND meter BETWEEN 5 AND 24;
SELECT driver_keys, inserted FROM incremental_load.run('audited');
SELECT require_equal('audited');

-- Small groups are totalled if their rows are scattered over a large table.
CREATE TABLE sale (scattered int, together int);
INSERT INTO sale SELECT n % 4000, n / 16 FROM generate_series(0, 63999) n;
CREATE INDEX ON sale (scattered);
CREATE INDEX ON sale (together);
ANALYZE sale;
SELECT make(name, format('SELECT %s, count(*) FROM sale GROUP BY 1', name))
FROM unnest('{scattered,together}'::text[]) name;
SELECT DISTINCT name, method FROM unnest('{scattered,together}'::text[]) name,
    incremental_load.explain(name::regclass) ORDER BY 1;

-- A merge that has slid along its target, and then has many keys to find, reads it from the start.
CREATE TABLE price (id int PRIMARY KEY, amount int);
INSERT INTO price SELECT n, 0 FROM generate_series(1, 20000) n;
CREATE TABLE new_price AS SELECT n AS id, n % 2 AS amount FROM generate_series(1, 20000) n;
ANALYZE price, new_price;
SELECT inserted, updated, unchanged FROM incremental_load.merge('new_price', 'price', on_missing => 'keep');

-- What a target demands holds without a statement too.
CREATE TABLE item (id int PRIMARY KEY, code text, span int4range, body text);
INSERT INTO item SELECT n, 'c' || n, int4range(n, n + 1), 'short' FROM generate_series(1, 100) n;
CREATE TABLE strict (gone int, id int PRIMARY KEY, code text NOT NULL CHECK (code <> 'bad'),
                     span int4range, EXCLUDE USING gist (span WITH &&));
ALTER TABLE strict DROP gone;
CREATE UNIQUE INDEX strict_code ON strict (lower(code)) WHERE id > 0;
INSERT INTO strict SELECT id, code, span FROM item;
ALTER TABLE strict ADD body text DEFAULT 'short';
SELECT make('strict', 'TABLE item');
CREATE FUNCTION refusal(change text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE change;
    RETURN step('strict');
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
SELECT refusal(change) FROM (VALUES
    ($$UPDATE item SET code = NULL WHERE id = 1$$),
    ($$UPDATE item SET code = 'bad' WHERE id = 1$$),
    ($$UPDATE item SET code = 'C2' WHERE id = 1$$),
    ($$INSERT INTO item VALUES (101, 'c101', '[5,9)')$$),
    ($$INSERT INTO item VALUES (101, 'bad')$$),
    ($$UPDATE item SET code = 'one', body = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 999) n) WHERE id = 1$$),
    ($$UPDATE item SET code = 'first' WHERE id = 1$$),
    ($$INSERT INTO item VALUES (101, 'FIRST')$$),
    ($$INSERT INTO item VALUES (101, 'ONE')$$),
    ($$REVOKE UPDATE ON strict FROM regress_shortcuts; UPDATE item SET code = 'x' WHERE id = 3$$),
    ($$REVOKE DELETE ON strict FROM regress_shortcuts; DELETE FROM item WHERE id = 3$$),
    ($$REVOKE SELECT ON strict FROM regress_shortcuts; DELETE FROM item WHERE id = 3$$),
    ($$ALTER TABLE strict ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
       INSERT INTO item VALUES (102, 'c102')$$)) v(change);
ALTER TABLE strict REPLICA IDENTITY NOTHING;
RESET ROLE;
SET client_min_messages = error;
CREATE PUBLICATION regress_shortcuts FOR TABLE strict;
SET ROLE regress_shortcuts;
SELECT refusal($$UPDATE item SET code = 'x' WHERE id = 3$$), refusal('DELETE FROM item WHERE id = 3');

RESET ROLE;
DROP PUBLICATION regress_shortcuts;
DROP OWNED BY regress_shortcuts CASCADE;
DROP ROLE regress_shortcuts;
