
-- Like the other tables of change capture, these are not dumped.

-- Transactions before the horizon whose entries are still there.
ALTER TABLE incremental_load.channel ADD COLUMN spared xid8[];

-- One row, which writers overwrite in place: about how many bytes they have ever logged.
CREATE TABLE incremental_load.log_counter (bytes bigint NOT NULL);
INSERT INTO incremental_load.log_counter VALUES (0);

-- At most one row: what a run last found in the log. Its times are values of the counter.
CREATE TABLE incremental_load.log_census (
    taken_at bigint NOT NULL,
    bytes bigint NOT NULL,
    channels bigint NOT NULL,
    vacuumed_at bigint NOT NULL
);

-- Channels whose writers found the log full. Writers who commit together each leave a row.
CREATE TABLE incremental_load.log_overflow (channel bigint NOT NULL);

-- NULL in the entries of an earlier library.
ALTER TABLE incremental_load.change_log ADD COLUMN logged_at timestamptz;
