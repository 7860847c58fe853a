CREATE FUNCTION incremental_load.explain(target regclass)
    RETURNS TABLE (source regclass, change text, target_actions text[], driver_columns text[],
                   method text, reason text, advice text, sql text) ROWS 10
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_explain';
COMMENT ON FUNCTION incremental_load.explain IS
    'what each kind of change to each source can do to the target, and which index is missing';

CREATE FUNCTION incremental_load.drivers(target regclass) RETURNS TABLE (action text, key jsonb)
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_drivers';
COMMENT ON FUNCTION incremental_load.drivers IS
    'the keys that the next run would recompute, and those that it would delete';

CREATE FUNCTION incremental_load.preview(target regclass) RETURNS SETOF incremental_load.difference
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_preview';
COMMENT ON FUNCTION incremental_load.preview IS 'what the next run would write';

CREATE FUNCTION incremental_load.verify(target regclass, filter text DEFAULT NULL)
    RETURNS SETOF incremental_load.difference
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_verify';
COMMENT ON FUNCTION incremental_load.verify IS
    'where the target, as the next run would leave it, differs from the whole query';
