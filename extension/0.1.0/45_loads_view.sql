CREATE FUNCTION incremental_load.option_list(jsonb) RETURNS text[]
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN ARRAY(SELECT jsonb_array_elements_text($1));
COMMENT ON FUNCTION incremental_load.option_list IS 'internal: a stored list of column names';

-- Idle runs leave no row in run_log, but they move the bookmark.
CREATE VIEW incremental_load.loads WITH (security_barrier) AS
SELECT d.target,
    pg_get_viewdef(query_view, true) AS query,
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
    CASE WHEN paused THEN 'paused' WHEN failure.error IS NOT NULL THEN 'failed' ELSE 'ok' END
        AS state,
    success.at AS last_success,
    b.pending_changes,
    failure.error AS last_error,
    c.relowner::regrole AS owner,
    settings
FROM incremental_load.load_definition d
JOIN pg_class c ON c.oid = d.target
LEFT JOIN incremental_load.bookmarks b ON b.target = d.target
CROSS JOIN LATERAL (
    SELECT greatest(b.advanced_at, (SELECT r.last_success FROM incremental_load.run_log r
                                    WHERE r.target = d.target ORDER BY ordinal DESC LIMIT 1)) AS at
) success
LEFT JOIN LATERAL (
    SELECT error FROM incremental_load.run_log r
    WHERE r.target = d.target AND error IS NOT NULL
        AND started_at + duration > coalesce(success.at, '-infinity')
    ORDER BY ordinal DESC LIMIT 1
) failure ON true
WHERE pg_has_role(c.relowner, 'USAGE') AND query_view IN (SELECT oid FROM pg_class);
COMMENT ON VIEW incremental_load.loads IS 'your loads, with their options and their state';
GRANT SELECT ON incremental_load.loads TO PUBLIC;
