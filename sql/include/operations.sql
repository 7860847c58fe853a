-- Runs a load, compares the target with its query, and tells how the run went.
CREATE FUNCTION checked_run(load regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result record;
    query text;
    columns text;
    wrong bigint;
BEGIN
    SELECT * INTO result FROM incremental_load.run(load);
    SELECT rtrim(l.query, ';') INTO STRICT query FROM incremental_load.loads l WHERE target = load;
    EXECUTE format('SELECT string_agg(quote_ident(name), '','')
                    FROM (SELECT q.* FROM (SELECT) one LEFT JOIN (%s) q ON false) r,
                         json_object_keys(to_json(r)) name', query) INTO columns;
    EXECUTE format('WITH a AS (SELECT ROW(%1$s)::text FROM %2$s), b AS (SELECT ROW(%1$s)::text FROM (%3$s) q)
                    SELECT count(*) FROM ((TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a)) d',
                   columns, load, query) INTO wrong;
    IF wrong > 0 THEN RAISE '% differs from its query in % rows', load, wrong; END IF;
    RETURN format('%s +%s ~%s -%s', result.strategy, result.inserted, result.updated, result.deleted)
        || coalesce(': ' || result.reason, '');
END $$;

-- All that the extension holds in this database, beyond its own members.
CREATE FUNCTION leftovers() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT 'relation ' || relname FROM pg_class c
    WHERE relnamespace = 'incremental_load'::regnamespace AND relkind IN ('r', 'v')
        AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
    UNION ALL SELECT 'trigger on ' || tgrelid::regclass FROM pg_trigger WHERE tgname LIKE 'incremental_load%'
    UNION ALL SELECT 'definition' FROM incremental_load.load_definition
    UNION ALL SELECT 'stage' FROM incremental_load.load_stage
    UNION ALL SELECT 'subscription' FROM incremental_load.subscription
    UNION ALL SELECT 'channel' FROM incremental_load.channel
    UNION ALL SELECT 'log entry' FROM incremental_load.change_log
    UNION ALL SELECT 'bookmark' FROM incremental_load.bookmark
$$;
