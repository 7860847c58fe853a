-- What a user defined. Dumped.
CREATE TABLE incremental_load.load_definition (
    target regclass PRIMARY KEY,
    -- The query lives in this view, so that the server follows renames and drops.
    query_view regclass NOT NULL,
    options jsonb NOT NULL,
    -- Settings that shape the query's result, as they were at creation.
    settings jsonb NOT NULL,
    paused boolean NOT NULL
);
SELECT pg_catalog.pg_extension_config_dump('incremental_load.load_definition', '');
