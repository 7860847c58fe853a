CREATE TYPE incremental_load.load_result AS (
    target regclass,
    strategy text,
    reason text,
    driver_keys bigint,
    staged bigint,
    inserted bigint,
    updated bigint,
    deleted bigint,
    unchanged bigint,
    stale bigint,
    rejected bigint,
    duration interval
);
COMMENT ON TYPE incremental_load.load_result IS 'what a run or a merge did';

CREATE SEQUENCE incremental_load.run_id;

CREATE TABLE incremental_load.run_log (
    run_id bigint NOT NULL,
    -- Counts the runs of one target. Its latest row tells the state of its load.
    ordinal bigint NOT NULL,
    started_at timestamptz NOT NULL,
    LIKE incremental_load.load_result,
    error text,
    last_success timestamptz,
    -- The run whose rejects the load tries again.
    run_to_retry bigint
);
CREATE INDEX run_log_by_target ON incremental_load.run_log (target, ordinal DESC);

CREATE TABLE incremental_load.reject_log (
    run_id bigint NOT NULL,
    target regclass NOT NULL,
    data jsonb NOT NULL,
    reason text NOT NULL,
    -- The key's values as text, if they fit the target's types.
    key text[],
    -- The members of data that are no columns of the target, and the role that could read them.
    -- That is a name, so that a dump can be restored where the role does not exist.
    ignored_columns text[] NOT NULL,
    rejected_as name NOT NULL
);
CREATE INDEX reject_log_by_run ON incremental_load.reject_log (target, run_id);

SELECT pg_catalog.pg_extension_config_dump('incremental_load.run_id', '');
SELECT pg_catalog.pg_extension_config_dump('incremental_load.run_log',
    $$WHERE target IN (SELECT oid FROM pg_catalog.pg_class WHERE relpersistence <> 't')$$);
SELECT pg_catalog.pg_extension_config_dump('incremental_load.reject_log',
    $$WHERE target IN (SELECT oid FROM pg_catalog.pg_class WHERE relpersistence <> 't')$$);

CREATE VIEW incremental_load.readable_target AS
SELECT oid AS target, pg_has_role(relowner, 'USAGE') AS is_owned
FROM pg_class
WHERE has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT')
    AND NOT row_security_active(oid);
COMMENT ON VIEW incremental_load.readable_target IS
    'internal: the tables whose every row the current role can select';

CREATE VIEW incremental_load.runs WITH (security_barrier) AS
SELECT run_id, started_at, r.target, strategy, reason, driver_keys, staged, inserted, updated,
    deleted, unchanged, stale, rejected, duration,
    -- An error may quote a row of a source.
    CASE WHEN t.is_owned THEN error WHEN error IS NOT NULL THEN '(shown to the owner)' END AS error
FROM incremental_load.run_log r
JOIN incremental_load.readable_target t ON t.target = r.target;
COMMENT ON VIEW incremental_load.runs IS 'recent runs and merges that were not idle';

CREATE VIEW incremental_load.rejects WITH (security_barrier) AS
SELECT run_id, r.target,
    CASE WHEN pg_has_role(a.oid, 'USAGE') THEN data ELSE data - ignored_columns END AS data,
    reason
FROM incremental_load.reject_log r
JOIN incremental_load.readable_target t ON t.target = r.target
LEFT JOIN pg_roles a ON a.rolname = rejected_as;
COMMENT ON VIEW incremental_load.rejects IS 'rows that recent runs and merges turned away';

GRANT SELECT ON incremental_load.runs, incremental_load.rejects TO PUBLIC;
