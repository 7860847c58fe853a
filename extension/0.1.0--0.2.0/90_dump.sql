-- pg_dump reads these as the role that runs it, and refuses tables with row security.
GRANT SELECT ON incremental_load.run_id, incremental_load.run_log, incremental_load.reject_log,
    incremental_load.load_definition, incremental_load.load_stage, incremental_load.range_progress,
    incremental_load.bookmark_definition, incremental_load.filter_config
TO pg_database_owner;

-- A definition travels in a rule on its view, so that a dump of the schema alone has it.
DO $$
DECLARE
    d record;
BEGIN
    FOR d IN SELECT * FROM incremental_load.load_definition
             WHERE target IN (SELECT oid FROM pg_class) AND query_view IN (SELECT oid FROM pg_class)
    LOOP
        EXECUTE format('CREATE RULE definition AS ON INSERT TO %s DO INSTEAD
                        SELECT %L::regclass AS target, %L::jsonb AS options, %L::jsonb AS settings,
                            %s AS paused',
                       d.query_view, d.target::oid, d.options, d.settings, d.paused::text);
        UPDATE pg_depend SET deptype = 'a'
        WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = d.target
            AND objid = (SELECT oid FROM pg_rewrite WHERE ev_class = d.query_view AND rulename = 'definition');
    END LOOP;
END $$;

-- A load that was restored from a dump of 0.1.0 has no rule until its first run.
SELECT pg_catalog.pg_extension_config_dump('incremental_load.load_definition',
    $$WHERE target IN (SELECT oid FROM pg_catalog.pg_class)
        AND query_view IN (SELECT oid FROM pg_catalog.pg_class)
        AND query_view NOT IN (SELECT ev_class FROM pg_catalog.pg_rewrite WHERE rulename = 'definition')$$);
