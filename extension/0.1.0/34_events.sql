CREATE FUNCTION incremental_load.on_command() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_on_command';
COMMENT ON FUNCTION incremental_load.on_command IS
    'internal: keeps loads in step with tables that are altered or dropped';
CREATE EVENT TRIGGER incremental_load_on_command ON ddl_command_start
    WHEN TAG IN ('ALTER TABLE', 'ALTER FOREIGN TABLE', 'ALTER SCHEMA', 'DROP TABLE', 'DROP VIEW',
                 'DROP FOREIGN TABLE', 'DROP MATERIALIZED VIEW', 'DROP EXTENSION')
    EXECUTE FUNCTION incremental_load.on_command();
ALTER EVENT TRIGGER incremental_load_on_command ENABLE ALWAYS;

CREATE FUNCTION incremental_load.on_drop() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_on_drop';
COMMENT ON FUNCTION incremental_load.on_drop IS 'internal: cleans up after dropped relations';
CREATE EVENT TRIGGER incremental_load_on_drop ON sql_drop
    EXECUTE FUNCTION incremental_load.on_drop();
ALTER EVENT TRIGGER incremental_load_on_drop ENABLE ALWAYS;
