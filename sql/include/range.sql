-- For tests of range loads: a run's result without its duration, and what a target gets wrong.
CREATE FUNCTION brief(r incremental_load.load_result) RETURNS text
    RETURN format('%s%s: staged %s, +%s ~%s -%s', r.strategy, ' (' || r.reason || ')', r.staged,
                  r.inserted, r.updated, r.deleted)
        || coalesce(', stale ' || nullif(r.stale, 0), '')
        || coalesce(', rejected ' || nullif(r.rejected, 0), '');
CREATE FUNCTION differences(target text, query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    found bigint;
BEGIN
    EXECUTE format('SELECT count(*) FROM ((TABLE %1$s EXCEPT ALL TABLE %2$s)
                    UNION ALL (TABLE %2$s EXCEPT ALL TABLE %1$s)) d', target, query) INTO found;
    RETURN found;
END $$;
\pset format unaligned
\pset tuples_only on
