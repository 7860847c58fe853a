CREATE PROCEDURE incremental_load.run_all(targets regclass[] DEFAULT NULL)
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_run_all';
COMMENT ON PROCEDURE incremental_load.run_all IS
    'runs your loads, or these and their upstreams, upstream first and with a commit for each';

CREATE FUNCTION incremental_load.alter_load(
    target regclass,
    query text DEFAULT NULL,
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
    paused boolean DEFAULT NULL,
    reset text[] DEFAULT NULL)
RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_alter_load';
COMMENT ON FUNCTION incremental_load.alter_load IS
    'changes the query or the options of a load, or pauses it';
