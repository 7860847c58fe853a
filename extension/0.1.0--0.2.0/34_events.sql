
CREATE FUNCTION incremental_load.on_truncate() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_on_truncate';
COMMENT ON FUNCTION incremental_load.on_truncate() IS
    'internal: logs the rows of a tracked table before it is truncated';

-- An event trigger cannot change its tags.
DROP EVENT TRIGGER incremental_load_on_command;
CREATE EVENT TRIGGER incremental_load_on_command ON ddl_command_start
    WHEN TAG IN ('ALTER TABLE', 'ALTER FOREIGN TABLE', 'ALTER SCHEMA', 'DROP TABLE', 'DROP VIEW',
                 'DROP FOREIGN TABLE', 'DROP MATERIALIZED VIEW', 'DROP EXTENSION', 'DROP RULE',
                 'ALTER EXTENSION')
    EXECUTE FUNCTION incremental_load.on_command();
ALTER EVENT TRIGGER incremental_load_on_command ENABLE ALWAYS;

CREATE FUNCTION incremental_load.after_command() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_after_command';
COMMENT ON FUNCTION incremental_load.after_command IS
    'internal: follows new partitions, new column types, restored loads and replaced sources';
CREATE EVENT TRIGGER incremental_load_after_command ON ddl_command_end
    WHEN TAG IN ('ALTER TABLE', 'ALTER FOREIGN TABLE', 'CREATE TABLE', 'CREATE RULE',
                 'CREATE TABLE AS', 'SELECT INTO', 'CREATE VIEW', 'ALTER VIEW', 'CREATE FUNCTION',
                 'ALTER TYPE', 'DROP TABLE', 'REFRESH MATERIALIZED VIEW')
    EXECUTE FUNCTION incremental_load.after_command();
ALTER EVENT TRIGGER incremental_load_after_command ENABLE ALWAYS;
