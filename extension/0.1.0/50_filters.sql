-- Incremental filters, for an extract that another system runs.

CREATE TABLE incremental_load.filter_config (
    target regclass PRIMARY KEY,
    key_columns text[],
    date_column text,
    overlap interval,
    filter text,
    dialect text,
    combine text
);
-- A temporary table goes without telling us.
SELECT pg_catalog.pg_extension_config_dump('incremental_load.filter_config',
    $$WHERE target IN (SELECT oid FROM pg_catalog.pg_class WHERE relpersistence <> 't')$$);

CREATE FUNCTION incremental_load.get_filter(
    target regclass, key_columns text[] DEFAULT NULL, date_column text DEFAULT NULL,
    overlap interval DEFAULT NULL, filter text DEFAULT NULL, dialect text DEFAULT NULL,
    combine text DEFAULT NULL)
    RETURNS TABLE (key_filter text, date_filter text, combined_filter text, is_empty boolean,
                   max_values jsonb) ROWS 1
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_get_filter';
COMMENT ON FUNCTION incremental_load.get_filter IS
    'the condition, in the SQL of another system, that selects what a table has not loaded yet';

CREATE FUNCTION incremental_load.set_filter_config(
    target regclass, key_columns text[] DEFAULT NULL, date_column text DEFAULT NULL,
    overlap interval DEFAULT NULL, filter text DEFAULT NULL, dialect text DEFAULT NULL,
    combine text DEFAULT NULL) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_set_filter_config';
COMMENT ON FUNCTION incremental_load.set_filter_config IS
    'stores the arguments of get_filter for a table, in place of any earlier ones';

CREATE FUNCTION incremental_load.drop_filter_config(target regclass) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_drop_filter_config';
COMMENT ON FUNCTION incremental_load.drop_filter_config IS
    'forgets the stored arguments of get_filter for a table';

CREATE VIEW incremental_load.filter_configs WITH (security_barrier) AS
    SELECT * FROM incremental_load.filter_config
    WHERE pg_catalog.has_any_column_privilege(target::oid, 'SELECT');
COMMENT ON VIEW incremental_load.filter_configs IS
    'the stored filter configurations of the tables that you can read';
GRANT SELECT ON incremental_load.filter_configs TO PUBLIC;
