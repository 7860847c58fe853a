-- Both are STABLE, so that the server calls them only for the rows and columns that a query wants.
CREATE FUNCTION incremental_load.last_advance(relation regclass) RETURNS timestamptz
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'incremental_load_last_advance';
COMMENT ON FUNCTION incremental_load.last_advance IS 'internal: when a bookmark last advanced';

CREATE FUNCTION incremental_load.count_pending_changes(relation regclass) RETURNS bigint
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'incremental_load_count_pending_changes';
COMMENT ON FUNCTION incremental_load.count_pending_changes IS
    'internal: the row images that a bookmark has not passed';

-- A function cannot change its columns, nor go while a view reads it.
ALTER FUNCTION incremental_load.list_bookmarks() RENAME TO list_bookmarks_with_counts;
CREATE FUNCTION incremental_load.list_bookmarks()
    RETURNS TABLE (name text, sources regclass[], target regclass, owner regrole, relation regclass)
    ROWS 20 LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_list_bookmarks';
COMMENT ON FUNCTION incremental_load.list_bookmarks IS 'internal: the rows of the view bookmarks';

CREATE OR REPLACE VIEW incremental_load.bookmarks AS
SELECT name, sources, incremental_load.last_advance(relation) AS advanced_at,
    incremental_load.count_pending_changes(relation) AS pending_changes, target, owner
FROM incremental_load.list_bookmarks()
WHERE relation NOT IN (SELECT target FROM incremental_load.load_definition WHERE options ? 'anchor_shard');
DROP FUNCTION incremental_load.list_bookmarks_with_counts();

CREATE FUNCTION incremental_load.list_job_failures()
    RETURNS TABLE (target regclass, failed_at timestamptz, error text) ROWS 5
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'incremental_load_list_job_failures';
COMMENT ON FUNCTION incremental_load.list_job_failures IS
    'internal: your loads whose job of pg_cron last failed before it could run them';

CREATE FUNCTION incremental_load.lag_of(target regclass) RETURNS interval
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'incremental_load_lag_of';
COMMENT ON FUNCTION incremental_load.lag_of IS
    'internal: how long the oldest change that a target lacks has waited';

CREATE FUNCTION incremental_load.is_broken(target regclass) RETURNS boolean
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'incremental_load_is_broken';
COMMENT ON FUNCTION incremental_load.is_broken IS
    'internal: whether what a load keeps as text fails to resolve';

-- Idle runs leave no row in run_log, but they move the bookmark.
CREATE OR REPLACE VIEW incremental_load.loads WITH (security_barrier) AS
SELECT d.target,
    CASE WHEN is_owned THEN coalesce(options ->> 'query_text', pg_get_viewdef(query_view, true)) END AS query,
    incremental_load.option_list(options -> 'key') AS key,
    lower(coalesce(options ->> 'on_missing', nullif(lower(options ->> 'on_change'), 'update'),
                   'delete')) AS on_missing,
    lower(coalesce(options ->> 'on_change', 'update')) AS on_change,
    incremental_load.option_list(options -> 'ignore_columns') AS ignore_columns,
    incremental_load.option_list(options -> 'keep_columns') AS keep_columns,
    options ->> 'version_column' AS version_column,
    lower(coalesce(options ->> 'history', 'none')) AS history,
    options -> 'column_names' AS column_names,
    options ->> 'stamp_column' AS stamp_column,
    options ->> 'hash_column' AS hash_column,
    lower(coalesce(options ->> 'on_bad_row', 'error')) AS on_bad_row,
    options ->> 'max_inserts' AS max_inserts,
    options ->> 'max_updates' AS max_updates,
    options ->> 'max_deletes' AS max_deletes,
    options ->> 'max_rejects' AS max_rejects,
    options ->> 'watermark_column' AS watermark_column,
    options ->> 'overlap' AS overlap,
    options ->> 'window_column' AS window_column,
    (options ->> 'lookback')::interval AS lookback,
    CASE WHEN paused THEN 'paused'
         WHEN options ?| '{query_text,frozen_where}' AND incremental_load.is_broken(d.target) THEN 'broken'
         WHEN incremental_load.is_filling(d.target) THEN 'filling'
         WHEN coalesce(failure.error, job.error, worker.error) IS NOT NULL THEN 'failed'
         ELSE 'ok' END AS state,
    success.at AS last_success,
    incremental_load.count_pending_changes(d.target) AS pending_changes,
    CASE WHEN is_owned THEN coalesce(worker.error, failure.error, job.error)
         WHEN failure.error IS NOT NULL THEN '(shown to the owner)' ELSE worker.error END AS last_error,
    c.relowner::regrole AS owner,
    settings,
    (options ->> 'open_end')::timestamptz AS open_end,
    incremental_load.option_list(options -> 'assume_immutable') AS assume_immutable,
    CASE WHEN is_owned THEN options ->> 'frozen_where'
         WHEN options ? 'frozen_where' THEN '(shown to the owner)' END AS frozen_where,
    lower(coalesce(options ->> 'bind', 'table')) AS bind,
    incremental_load.lag_of(d.target) AS lag,
    (options ->> 'target_lag')::interval AS target_lag,
    coalesce((options ->> 'on_commit')::boolean, false) AS on_commit,
    nullif(worker.pid, 0) AS worker_pid
FROM incremental_load.load_definition d
JOIN pg_class c ON c.oid = d.target
CROSS JOIN LATERAL pg_has_role(c.relowner, 'USAGE') is_owned
CROSS JOIN LATERAL (
    SELECT greatest(incremental_load.last_advance(d.target),
                    (SELECT r.last_success FROM incremental_load.run_log r
                     WHERE r.target = d.target ORDER BY ordinal DESC LIMIT 1)) AS at
) success
LEFT JOIN LATERAL (
    SELECT error FROM incremental_load.run_log r
    WHERE r.target = d.target AND error IS NOT NULL
        AND started_at + duration > coalesce(success.at, '-infinity')
    ORDER BY ordinal DESC LIMIT 1
) failure ON true
LEFT JOIN (
    SELECT pid, CASE pid WHEN 0 THEN 'no background worker is free: raise max_worker_processes' END AS error
    FROM incremental_load.worker_pid() pid
) worker ON options ? 'target_lag' AND NOT paused
LEFT JOIN incremental_load.list_job_failures() job
    ON job.target = d.target AND job.failed_at > coalesce(success.at, '-infinity')
WHERE (is_owned OR pg_has_role('pg_monitor', 'USAGE')) AND query_view IN (SELECT oid FROM pg_class)
    AND NOT options ? 'anchor_shard';

-- An error may quote a row of a source, and so may a reason that holds one.
CREATE OR REPLACE VIEW incremental_load.runs WITH (security_barrier) AS
SELECT run_id, started_at, r.target, strategy,
    CASE WHEN t.is_owned THEN reason
         ELSE regexp_replace(reason, ': .*[(]SQLSTATE', ': (shown to the owner) (SQLSTATE') END AS reason,
    driver_keys, staged, inserted, updated, deleted, unchanged, stale, rejected, duration,
    CASE WHEN t.is_owned THEN error WHEN error IS NOT NULL THEN '(shown to the owner)' END AS error,
    rows_read
FROM incremental_load.run_log r
JOIN pg_class c ON c.oid = r.target
LEFT JOIN incremental_load.readable_target t ON t.target = r.target
WHERE t.target IS NOT NULL OR pg_has_role('pg_monitor', 'USAGE');

-- A filter's text can tell of values in any column.
CREATE OR REPLACE VIEW incremental_load.filter_configs WITH (security_barrier) AS
SELECT target, key_columns, date_column, overlap,
    CASE WHEN has_table_privilege(c.oid, 'SELECT') OR pg_has_role(relowner, 'USAGE') THEN filter
         WHEN filter IS NOT NULL THEN '(shown to readers of the whole table)' END AS filter,
    dialect, combine
FROM incremental_load.filter_config
JOIN pg_class c ON c.oid = target
WHERE has_schema_privilege(relnamespace, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT');
