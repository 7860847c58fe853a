-- Change capture. None of these tables is dumped: they speak of this cluster's OIDs and
-- transaction ids, and losing them costs each reader one full run.

-- A channel is a source's OID, or the negated OID of a target that is watched for outside writes.
CREATE TABLE incremental_load.channel (
    channel bigint PRIMARY KEY,
    -- Entries of older transactions may be gone.
    horizon xid8 NOT NULL
);

-- A reader is a load, by its target's OID, or a named bookmark, by a negative number.
CREATE TABLE incremental_load.subscription (
    channel bigint,
    reader bigint,
    columns smallint[] NOT NULL,
    PRIMARY KEY (channel, reader)
);
CREATE INDEX subscription_by_reader ON incremental_load.subscription (reader);

CREATE TABLE incremental_load.change_log (
    channel bigint NOT NULL,
    -- The writer's top-level transaction, and how many runs it had made before the write.
    xid xid8 NOT NULL,
    epoch integer NOT NULL,
    images integer NOT NULL,
    -- Not 0 for something that images cannot tell.
    event smallint NOT NULL,
    -- Those that the images come from. One that has left the table since takes its rows with it.
    partitions oid[],
    data bytea NOT NULL
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.02);
-- Compressing would cost writers more than it saves in a table that is emptied each minute.
ALTER TABLE incremental_load.change_log ALTER data SET STORAGE EXTERNAL;
CREATE INDEX change_log_by_xid ON incremental_load.change_log (channel, xid);

CREATE TABLE incremental_load.bookmark (
    reader bigint PRIMARY KEY,
    -- xmin, xmax, own xid, own epoch, then the xids that were in progress.
    position bigint[] NOT NULL,
    window_start bigint[],
    facts jsonb NOT NULL,
    notes jsonb NOT NULL,
    advanced_at timestamptz NOT NULL
) WITH (fillfactor = 50, toast_tuple_target = 8160);

-- Emptied by a crash, like every unlogged source.
CREATE UNLOGGED TABLE incremental_load.crash_token (token xid8 NOT NULL);

CREATE FUNCTION incremental_load.capture() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_capture';
COMMENT ON FUNCTION incremental_load.capture() IS 'internal: logs the changes of a source';

CREATE FUNCTION incremental_load.watch() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_watch';
COMMENT ON FUNCTION incremental_load.watch() IS
    'internal: notes that a target was written from outside its load';

-- Whoever adds a partition needs this right, for the copy of the trigger.
GRANT EXECUTE ON FUNCTION incremental_load.capture(), incremental_load.watch() TO PUBLIC;
