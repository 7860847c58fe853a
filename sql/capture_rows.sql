-- Every way of writing a row, and every shape of row, reaches the log.
CREATE SCHEMA capture_rows;
SET search_path = capture_rows, incremental_load;
\set ECHO none
\i sql/include/mirror.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on

CREATE TABLE t (a int, b int, note text, UNIQUE (a, b));
SELECT create_bookmark('t', '{t}');
SELECT follow('t', 't');
INSERT INTO t VALUES (1, NULL, 'one'), (1, NULL, 'one'), (2, 2, NULL), (NULL, NULL, NULL);
SELECT follow('t', 't');
UPDATE t SET note = 'uno' WHERE a = 1;
SELECT follow('t', 't');
-- Changes that cancel out, and an update that changes nothing.
UPDATE t SET note = note;
INSERT INTO t VALUES (9, 9, 'brief');
DELETE FROM t WHERE a = 9;
SELECT follow('t', 't');
COPY t FROM stdin;
3	3	copied
\.
INSERT INTO t VALUES (2, 2, 'upserted') ON CONFLICT (a, b) DO UPDATE SET note = excluded.note;
INSERT INTO t VALUES (2, 2, 'ignored') ON CONFLICT DO NOTHING;
MERGE INTO t USING (VALUES (1), (4)) v (a) ON t.a = v.a
    WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (v.a, 0, 'merged');
SELECT follow('t', 't');
SET session_replication_role = replica;
INSERT INTO t VALUES (5, 5, 'replicated');
RESET session_replication_role;
SELECT follow('t', 't');
-- Many pages of log, and more changes than work_mem holds.
SET work_mem = '64kB';
INSERT INTO t SELECT i, -i, md5(i::text) FROM generate_series(1, 20000) i;
SELECT follow('t', 't');
DELETE FROM t WHERE b < 0;
SELECT follow('t', 't');
RESET work_mem;

-- The table's own triggers, before and after ours by name, and a cascade change a row again.
CREATE TABLE tree (id int PRIMARY KEY, touched int DEFAULT 0,
                   parent int REFERENCES tree ON UPDATE CASCADE ON DELETE CASCADE);
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN UPDATE tree SET touched = touched + 1 WHERE id = NEW.id; RETURN NULL; END $$;
CREATE TRIGGER a_touch AFTER INSERT ON tree FOR EACH ROW EXECUTE FUNCTION touch();
CREATE CONSTRAINT TRIGGER z_touch AFTER INSERT ON tree INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION touch();
SELECT create_bookmark('tree', '{tree}');
SELECT follow('tree', 'tree');
INSERT INTO tree (id, parent) VALUES (1, 1), (2, 1), (3, 2);
SELECT follow('tree', 'tree');
UPDATE tree SET id = 10 WHERE id = 1;
SELECT follow('tree', 'tree');
DELETE FROM tree WHERE id = 2;
SELECT follow('tree', 'tree');

-- Awkward names, a dropped column, and types that have no equality.
CREATE TABLE "A table whose name is exactly as long as names can be: 63 bytes" (
    gone int, "Net Sum" numeric, action text, xid int, j json, x xml, p point, n name, f bool);
ALTER TABLE "A table whose name is exactly as long as names can be: 63 bytes" DROP gone;
\set odd '"A table whose name is exactly as long as names can be: 63 bytes"'
SELECT create_bookmark('odd', ARRAY[:'odd'::regclass]);
SELECT follow('odd', :'odd');
INSERT INTO :odd VALUES (1.0, 'a', 1, '{"a":  1}', '<a/>', '(1,2)', 'n', true);
SELECT follow('odd', :'odd');
UPDATE :odd SET "Net Sum" = 1.00;
SELECT follow('odd', :'odd');
UPDATE :odd SET j = '{"a": 1}', x = NULL, p = '(2,1)';
SELECT follow('odd', :'odd');
SELECT * FROM changes('odd', NULL:::odd) ORDER BY change;
ALTER TABLE :odd ADD later int DEFAULT 7;
SELECT follow('odd', :'odd');
UPDATE :odd SET action = 'b';
SELECT follow('odd', :'odd');
ALTER TABLE :odd RENAME action TO deed;
ALTER TABLE :odd RENAME TO odd;
DELETE FROM odd;
SELECT follow('odd', 'odd');

-- Values that are compressed, stored out of line, or both, outlive their rows.
CREATE TABLE wide (id int, plain text, packed text);
ALTER TABLE wide ALTER plain SET STORAGE EXTERNAL;
SELECT create_bookmark('wide', '{wide}');
SELECT follow('wide', 'wide');
INSERT INTO wide SELECT n, repeat('x', n), repeat('abc', n * 10)
    FROM unnest('{1, 200, 3000, 100000}'::int[]) n;
SELECT follow('wide', 'wide');
UPDATE wide SET id = id + 1;
SELECT follow('wide', 'wide');
DELETE FROM wide;
VACUUM wide;
SELECT follow('wide', 'wide');
-- A row that is too large for the log does not fail its writer.
INSERT INTO wide VALUES (1, repeat('x', 40000000), NULL);
DELETE FROM wide;
SELECT follow('wide', 'wide');

-- A table without columns.
CREATE TABLE bare ();
SELECT create_bookmark('bare', '{bare}');
SELECT follow('bare', 'bare');
INSERT INTO bare SELECT FROM generate_series(1, 3);
SELECT follow('bare', 'bare');

-- Triggers that a user makes with our function log nothing.
CREATE TRIGGER a_copy AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION capture();
CREATE TRIGGER a_part AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION capture();
INSERT INTO t VALUES (6, 6, 'once');
SELECT follow('t', 't');

-- From PostgreSQL 18 on this column is virtual, and triggers see it as NULL.
SELECT CASE WHEN current_setting('server_version_num')::int >= 180000
            THEN 'VIRTUAL' ELSE 'STORED' END AS kind \gset
CREATE TABLE derived (gone int, a int, twice text GENERATED ALWAYS AS ((a * 2)::text) :kind);
ALTER TABLE derived DROP gone;
SELECT create_bookmark('derived', '{derived}');
SELECT follow('derived', 'derived');
INSERT INTO derived VALUES (1), (2), (NULL);
SELECT follow('derived', 'derived');

SET client_min_messages = warning;
DROP SCHEMA capture_rows CASCADE;
