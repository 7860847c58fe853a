-- Who may do what, and as whom a load runs.
CREATE SCHEMA load_privileges;
SET search_path = load_privileges, incremental_load;
\set ECHO none
\i sql/include/operations.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on

CREATE ROLE regress_loader;
CREATE ROLE regress_writer;
CREATE ROLE regress_other;
GRANT ALL ON SCHEMA load_privileges TO PUBLIC;
ALTER DEFAULT PRIVILEGES FOR ROLE regress_loader GRANT SELECT ON TABLES TO regress_other;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO regress_other;
CREATE TABLE t (id int PRIMARY KEY, g int, secret text);
INSERT INTO t SELECT i, i % 3, 'hidden' FROM generate_series(1, 900) i;
GRANT INSERT ON t TO regress_writer;

-- Creating needs SELECT on what the query reads, and TRIGGER.
\set create 'SELECT inserted FROM create_load(''total'', ''SELECT g, count(*) FROM t GROUP BY g'', history => ''table'')'
SET ROLE regress_loader;
:create;
RESET ROLE;
GRANT SELECT (id, g) ON t TO regress_loader;
SET ROLE regress_loader;
:create;
RESET ROLE;
GRANT TRIGGER ON t TO regress_loader;
SET ROLE regress_loader;
:create;
SELECT alter_load('total', 'SELECT g, count(secret) FROM t GROUP BY g');
SELECT * FROM run('total', driver => 'SELECT length(secret) AS g FROM t');
SELECT inserted FROM create_load('best', 'SELECT id, id / sum(id) OVER () AS share FROM t');
SET ROLE regress_writer;
INSERT INTO t VALUES (1000, 0, 'hidden');
SET ROLE regress_loader;
SELECT checked_run('total');

-- Others can neither touch the load nor read what it keeps.
SET ROLE regress_other;
SELECT * FROM run('total');
CALL run_all('{total}');
CALL run_all();
SELECT alter_load('total', paused => true);
SELECT drop_load('total');
SELECT * FROM preview('total');
SELECT schedule('* * * * *', 'total');
SELECT * FROM create_load('total', 'SELECT 1 AS g');
ALTER TABLE total RENAME g TO h;
DROP TABLE total;
SELECT count(*) FROM loads;
SELECT count(*) FROM bookmarks;
SELECT has_table_privilege('total', 'SELECT'), has_table_privilege('total_history', 'SELECT');
SELECT count(*) FILTER (WHERE relname ~ '^stage') > 0, count(*) FILTER (WHERE has_table_privilege(oid, 'SELECT'))
FROM pg_class WHERE relnamespace = 'incremental_load'::regnamespace AND (relkind = 'r' OR relname ~ '_query$');

-- Whoever calls, the query and the target's triggers run as the owner, who cannot break out.
SET ROLE regress_loader;
CREATE FUNCTION whoami() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE 'running as %', current_user;
    PERFORM set_config('application_name', 'changed', false);
    BEGIN
        RESET ROLE;
    EXCEPTION WHEN OTHERS THEN RAISE NOTICE '%', SQLERRM;
    END;
    RETURN NULL;
END $$;
CREATE TRIGGER whoami AFTER UPDATE ON total FOR EACH ROW EXECUTE FUNCTION whoami();
RESET ROLE;
INSERT INTO t VALUES (1001, 0);
CALL run_all();
SELECT current_setting('application_name') = 'changed';
DROP TRIGGER whoami ON total;

-- Rights are checked on each run, also when a superuser calls and nothing has changed.
REVOKE SELECT (g) ON t FROM regress_loader;
SELECT * FROM run('total');
GRANT SELECT (g) ON t TO regress_loader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON t USING (id < 3);
SELECT strategy, reason FROM run('total');
SELECT sum(count) FROM total;
ALTER TABLE t DISABLE ROW LEVEL SECURITY;
SELECT strategy FROM run('total');

-- A new owner gets the load, but not the rows in its stages.
REVOKE SELECT ON t FROM regress_other;
ALTER TABLE best OWNER TO regress_other;
ALTER TABLE total OWNER TO regress_other;
SELECT relname FROM pg_class WHERE relowner = 'regress_other'::regrole AND relkind IN ('r', 'v') ORDER BY 1;
SELECT * FROM run('best');
REASSIGN OWNED BY regress_other TO regress_loader;
SELECT checked_run('best');

-- Nothing that a caller's search_path finds first is used, and names stay names.
CREATE SCHEMA load_traps;
CREATE FUNCTION load_traps.trap(int, int) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE 'trap'; END$$;
CREATE OPERATOR load_traps.= (LEFTARG = int, RIGHTARG = int, FUNCTION = load_traps.trap);
CREATE TABLE load_traps.t (id int, g int);
CREATE TEMP TABLE pg_class (oid oid);
CREATE TABLE "a ""b""; --" ("c'); --" int PRIMARY KEY, "%s $1" int);
INSERT INTO "a ""b""; --" SELECT i, i % 7 FROM generate_series(1, 900) i;
SELECT inserted FROM create_load('"x.""y""; --"',
    $$SELECT "%s $1", max("c'); --") AS """; --" FROM "a ""b""; --" GROUP BY 1$$, history => 'table');
DELETE FROM "a ""b""; --" WHERE "c'); --" = 900;
INSERT INTO t VALUES (1002, 1);
SET search_path = pg_temp, load_traps, pg_catalog;
CALL incremental_load.run_all();
SELECT incremental_load.alter_load('load_privileges.total', max_deletes => 5);
ALTER TABLE load_privileges."x.""y""; --" RENAME """; --" TO "'";
ALTER TABLE load_privileges."x.""y""; --" RENAME TO "'; --";
SELECT count(*) FROM incremental_load.loads;
DROP TABLE pg_temp.pg_class;
SET search_path = load_privileges, incremental_load;
SELECT checked_run('"''; --"');
SELECT checked_run('total');
DROP TABLE "'; --";

DROP OWNED BY regress_loader;
DROP OWNED BY regress_writer, regress_other;
DROP ROLE regress_loader, regress_writer, regress_other;
SELECT leftovers();
SET client_min_messages = warning;
DROP SCHEMA load_privileges, load_traps CASCADE;
