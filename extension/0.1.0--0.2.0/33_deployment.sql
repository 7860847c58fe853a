
CREATE FUNCTION incremental_load.definitions(targets regclass[] DEFAULT NULL)
    RETURNS TABLE (target regclass, sql text) ROWS 20
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_definitions';
COMMENT ON FUNCTION incremental_load.definitions IS
    'the calls that make these loads, or all of yours, upstream first';

-- It takes every option of create_load.
DO $$ BEGIN
    EXECUTE (SELECT format(
                 'CREATE FUNCTION incremental_load.convert_matview(matview regclass,
                      upstream boolean DEFAULT true, %s)
                  RETURNS SETOF incremental_load.load_result LANGUAGE c ROWS 5 AS %L, %L',
                 string_agg(format('%I %s DEFAULT %s', name, type::regtype,
                                   pg_get_function_arg_default(oid, n::integer)), ', ' ORDER BY n),
                 probin, 'incremental_load_convert_matview')
             FROM pg_proc, unnest(proargnames, proargtypes::oid[]) WITH ORDINALITY a (name, type, n)
             WHERE oid = 'incremental_load.create_load'::regproc
                 AND name NOT IN ('target', 'query', 'populate', 'as_of', 'replace', 'settings')
             GROUP BY probin);
END $$;
COMMENT ON FUNCTION incremental_load.convert_matview IS
    'turns a materialized view, and those that it reads, into loads of the same names';

CREATE FUNCTION incremental_load.bound_by_name() RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_bound_by_name';
COMMENT ON FUNCTION incremental_load.bound_by_name IS
    'internal: fails, so that nobody takes the view of such a load for its query';

-- The names that a load's sources have now count as those of its creation.
UPDATE incremental_load.load_definition d
SET options = options || jsonb_build_object('source_names', (
    SELECT coalesce(jsonb_object_agg(format('%s.%I', c.relnamespace::regnamespace, c.relname), ''), '{}')
    FROM pg_rewrite r
    JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
        AND refclassid = 'pg_class'::regclass AND refobjid <> r.ev_class
    JOIN pg_class c ON c.oid = refobjid AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
    WHERE r.ev_class = d.query_view AND refobjsubid > 0));
