-- Named bookmarks: their routines, their view, bad input and privileges.
CREATE SCHEMA bookmarks;
SET search_path = bookmarks, incremental_load;
CREATE TABLE orders (id int PRIMARY KEY, customer text);
CREATE TABLE order_line (order_id int, amount numeric);
CREATE VIEW status AS
    SELECT name, sources, advanced_at IS NOT NULL AS advanced, pending_changes
    FROM bookmarks WHERE target IS NULL;

SELECT create_bookmark('nightly', '{orders, order_line, orders}');
TABLE status;
SELECT * FROM changes('nightly', NULL::order_line);
SELECT * FROM advance_bookmark('nightly');
SELECT * FROM changes('nightly', NULL::order_line);
INSERT INTO orders VALUES (1, 'Ada');
INSERT INTO order_line VALUES (1, 10), (1, 20);
TABLE status;
SELECT (advance_bookmark('nightly')).*;
UPDATE order_line SET amount = 25 WHERE amount = 20;
SELECT change, (data).* FROM changes('nightly', NULL::order_line) ORDER BY 1, 3;
SELECT change, (data).* FROM changes('nightly', NULL::orders);
TABLE status;
SELECT * FROM advance_bookmark('nightly');
BEGIN READ ONLY;
SELECT change, (data).* FROM changes('nightly', NULL::order_line) ORDER BY 1, 3;
SELECT * FROM advance_bookmark('nightly');
ROLLBACK;
-- The window has no values for a column that came after it.
ALTER TABLE order_line ADD discount numeric;
SELECT * FROM changes('nightly', NULL::order_line);

-- Bad input.
CREATE TEMP TABLE scratch (id int);
SELECT create_bookmark('nightly', '{order_line}');
SELECT create_bookmark('', '{order_line}');
SELECT create_bookmark(repeat('n', 5000), '{order_line}');
SELECT create_bookmark(NULL, '{order_line}');
SELECT create_bookmark('b', '{}');
SELECT create_bookmark('b', '{order_line, NULL}');
SELECT create_bookmark('b', '{0}');
SELECT create_bookmark('b', '{status}');
SELECT create_bookmark('b', '{scratch}');
SELECT create_bookmark('b', '{pg_class}');
SELECT create_bookmark('b', '{change_log}');
SELECT * FROM advance_bookmark('Nightly');
SELECT * FROM changes('nightly', 1);
SELECT * FROM changes('nightly', NULL::status);
SELECT drop_bookmark('weekly');

-- Any text is a name, and long names may begin alike.
SELECT create_bookmark(name, '{order_line}'), drop_bookmark(name)
FROM (VALUES ('it''s "odd"; --')) v (name);
SELECT create_bookmark(repeat('n', 100) || i, '{order_line}') FROM generate_series(1, 2) i;
SELECT drop_bookmark(repeat('n', 100) || i) FROM generate_series(1, 2) i;

-- The last reader takes the triggers with it.
SELECT drop_bookmark('nightly');
SELECT count(*) FROM pg_trigger WHERE tgrelid IN ('orders'::regclass, 'order_line'::regclass);

CREATE ROLE regress_loader;
CREATE ROLE regress_writer;
GRANT ALL ON SCHEMA bookmarks TO regress_loader, regress_writer;
GRANT INSERT ON order_line TO regress_writer;
SET ROLE regress_loader;
SELECT create_bookmark('mine', '{order_line}');
RESET ROLE;
GRANT SELECT ON order_line TO regress_loader;
SET ROLE regress_loader;
SELECT create_bookmark('mine', '{order_line}');
RESET ROLE;
GRANT TRIGGER ON order_line TO regress_loader;
SET ROLE regress_loader;
SELECT create_bookmark('mine', '{order_line}');
SELECT needs_full FROM advance_bookmark('mine');

-- A writer needs no new right, and gains none.
SET ROLE regress_writer;
INSERT INTO order_line VALUES (2, 5);
SELECT count(*) FROM bookmarks;
SELECT * FROM advance_bookmark('mine');
SELECT * FROM changes('mine', NULL::order_line);
SELECT drop_bookmark('mine');
SELECT * FROM change_log;

SET ROLE regress_loader;
SELECT name, owner, pending_changes FROM bookmarks;
SELECT needs_full FROM advance_bookmark('mine');
SELECT * FROM changes('mine', NULL::order_line);
RESET ROLE;
ALTER TABLE order_line ENABLE ROW LEVEL SECURITY;
SET ROLE regress_loader;
SELECT * FROM changes('mine', NULL::order_line);
SELECT name, pending_changes FROM bookmarks;
RESET ROLE;
ALTER TABLE order_line DISABLE ROW LEVEL SECURITY;
REVOKE SELECT ON order_line FROM regress_loader;
GRANT SELECT (order_id) ON order_line TO regress_loader;
SET ROLE regress_loader;
SELECT * FROM changes('mine', NULL::order_line);
SELECT * FROM advance_bookmark('mine');

-- The owner of a tracked table can still add partitions.
CREATE TABLE sale (month int) PARTITION BY LIST (month);
SELECT create_bookmark('sales', '{sale}');
CREATE TABLE jan PARTITION OF sale FOR VALUES IN (1);

-- A bookmark goes with its source, and changes hands or goes with its owner's other objects.
DROP TABLE sale;
DROP TABLE sale CASCADE;
RESET ROLE;
REASSIGN OWNED BY regress_loader TO regress_writer;
SELECT name, owner FROM bookmarks WHERE target IS NULL;
DROP OWNED BY regress_loader, regress_writer;
DROP ROLE regress_loader, regress_writer;
TABLE status;

SET client_min_messages = warning;
DROP SCHEMA bookmarks CASCADE;
