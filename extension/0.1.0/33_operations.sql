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

CREATE FUNCTION incremental_load.schedule(cron text, target regclass DEFAULT NULL) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_schedule';
COMMENT ON FUNCTION incremental_load.schedule IS
    'lets pg_cron run your loads, or one and its upstreams; returns the id of the job';

CREATE FUNCTION incremental_load.unschedule(target regclass DEFAULT NULL) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_unschedule';
COMMENT ON FUNCTION incremental_load.unschedule IS
    'removes the job that schedule made; returns whether there was one';

CREATE FUNCTION incremental_load.list_progress()
    RETURNS TABLE (pid integer, target regclass, started_at timestamptz, phase text,
                   rows_read bigint, rows_expected bigint) ROWS 5
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_list_progress';
COMMENT ON FUNCTION incremental_load.list_progress IS 'internal: the rows of the view progress';

CREATE VIEW incremental_load.progress AS SELECT * FROM incremental_load.list_progress();
COMMENT ON VIEW incremental_load.progress IS 'the runs of your loads that are under way';
GRANT SELECT ON incremental_load.progress TO PUBLIC;
