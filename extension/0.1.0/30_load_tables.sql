-- What a user defined. Dumped.
CREATE TABLE incremental_load.load_definition (
    target regclass PRIMARY KEY,
    -- The query lives in this view, so that the server follows renames and drops.
    query_view regclass NOT NULL UNIQUE,
    options jsonb NOT NULL,
    -- Settings that shape the query's result, as they were at creation.
    settings jsonb NOT NULL,
    paused boolean NOT NULL
);
-- A table can be dropped while event triggers are off, and its OID must not reach another cluster.
SELECT pg_catalog.pg_extension_config_dump('incremental_load.load_definition',
    'WHERE target IN (SELECT oid FROM pg_catalog.pg_class)
        AND query_view IN (SELECT oid FROM pg_catalog.pg_class)');

-- Stages are caches, but a dump has them as ordinary tables, so it must say whose they are.
CREATE TABLE incremental_load.load_stage (
    target regclass,
    stage regclass,
    PRIMARY KEY (target, stage)
);
SELECT pg_catalog.pg_extension_config_dump('incremental_load.load_stage',
    'WHERE target IN (SELECT oid FROM pg_catalog.pg_class)
        AND stage IN (SELECT oid FROM pg_catalog.pg_class)');

-- When a range load last read its sources. No later time can be its mark, and its window reaches
-- back to that day.
CREATE TABLE incremental_load.range_progress (
    target regclass PRIMARY KEY,
    read_at timestamptz NOT NULL
);
SELECT pg_catalog.pg_extension_config_dump('incremental_load.range_progress',
    'WHERE target IN (SELECT oid FROM pg_catalog.pg_class)');
