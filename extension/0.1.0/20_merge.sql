CREATE TYPE incremental_load.difference AS (
    action text,
    key jsonb,
    old_row jsonb,
    new_row jsonb,
    changed_columns text[]
);
COMMENT ON TYPE incremental_load.difference IS 'a row that is, or would be, written';

CREATE FUNCTION incremental_load.merge(
    staging regclass,
    target regclass,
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
    scope regclass DEFAULT NULL,
    force boolean DEFAULT false,
    as_of timestamptz DEFAULT NULL)
RETURNS SETOF incremental_load.load_result
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'incremental_load_merge';
COMMENT ON FUNCTION incremental_load.merge IS
    'writes the difference between a staging relation and a target table';

CREATE FUNCTION incremental_load.diff(
    staging regclass,
    target regclass,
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
    scope regclass DEFAULT NULL)
RETURNS SETOF incremental_load.difference
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_diff';
COMMENT ON FUNCTION incremental_load.diff IS 'shows what merge would write';
