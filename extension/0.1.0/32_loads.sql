CREATE FUNCTION incremental_load.create_load(
    target text,
    query text,
    populate boolean DEFAULT true,
    key text[] DEFAULT NULL,
    on_missing text DEFAULT NULL,
    on_change text DEFAULT NULL,
    ignore_columns text[] DEFAULT NULL,
    keep_columns text[] DEFAULT NULL,
    version_column text DEFAULT NULL,
    history text DEFAULT NULL,
    column_names jsonb DEFAULT NULL,
    stamp_column text DEFAULT NULL,
    hash_column text DEFAULT NULL,
    on_bad_row text DEFAULT NULL,
    max_inserts "any" DEFAULT NULL::text,
    max_updates "any" DEFAULT NULL::text,
    max_deletes "any" DEFAULT NULL::text,
    max_rejects "any" DEFAULT NULL::text,
    watermark_column text DEFAULT NULL,
    overlap "any" DEFAULT NULL::text,
    window_column text DEFAULT NULL,
    lookback interval DEFAULT NULL,
    as_of timestamptz DEFAULT NULL)
RETURNS SETOF incremental_load.load_result
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'incremental_load_create_load';
COMMENT ON FUNCTION incremental_load.create_load IS
    'creates or adopts a table, and keeps it equal to a query';

CREATE FUNCTION incremental_load.run(
    target regclass,
    reload boolean DEFAULT false,
    force boolean DEFAULT false,
    as_of timestamptz DEFAULT NULL,
    driver text DEFAULT NULL,
    since "any" DEFAULT NULL::text)
RETURNS SETOF incremental_load.load_result
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'incremental_load_run';
COMMENT ON FUNCTION incremental_load.run IS 'brings the target of a load up to date';

CREATE FUNCTION incremental_load.drop_load(target regclass) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_drop_load';
COMMENT ON FUNCTION incremental_load.drop_load IS 'stops maintaining a table, and keeps it';
