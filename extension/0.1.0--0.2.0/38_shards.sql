-- The empty tables through which a target's loads and merges reach the shards of Citus.
CREATE TABLE incremental_load.shard_anchor (
    target regclass,
    anchor regclass,
    -- Otherwise it has one shard, for queries of reference tables alone.
    is_colocated boolean NOT NULL,
    -- Stands for the queries and the placements that the shards were last set up for.
    set_up text NOT NULL,
    is_slow boolean NOT NULL,
    PRIMARY KEY (target, anchor)
);
-- A dump has anchors as ordinary tables, so it must say whose they are.
SELECT pg_catalog.pg_extension_config_dump('incremental_load.shard_anchor',
    'WHERE target IN (SELECT oid FROM pg_catalog.pg_class)
        AND anchor IN (SELECT oid FROM pg_catalog.pg_class)');
GRANT SELECT ON incremental_load.shard_anchor TO pg_database_owner;

CREATE FUNCTION incremental_load.seed_anchor() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_seed_anchor';
COMMENT ON FUNCTION incremental_load.seed_anchor IS
    'internal: gives a shard of an anchor the row for which serve_shard is called';

CREATE FUNCTION incremental_load.serve_shard(anchor regclass, errand jsonb) RETURNS SETOF text
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'incremental_load_serve_shard';
COMMENT ON FUNCTION incremental_load.serve_shard IS
    'internal: does the share of a run or a merge that falls to one shard group';

CREATE FUNCTION incremental_load.backlog_of_shards(shards bigint[]) RETURNS text
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'incremental_load_backlog_of_shards';
COMMENT ON FUNCTION incremental_load.backlog_of_shards IS
    'internal: the changes that wait for the loads of these shards of an anchor';
