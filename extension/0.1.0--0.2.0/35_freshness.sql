
-- It follows from load_definition, so it is not dumped.
CREATE TABLE incremental_load.fresh_load (
    target regclass PRIMARY KEY,
    is_lagged boolean NOT NULL,
    on_commit boolean NOT NULL
);
COMMENT ON TABLE incremental_load.fresh_load IS
    'internal: the loads that have target_lag or on_commit, and are not paused';

CREATE FUNCTION incremental_load.wait_for(target regclass, timeout interval) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_wait_for';
COMMENT ON FUNCTION incremental_load.wait_for IS
    'waits until the target holds all that has committed; false at the timeout';

CREATE PROCEDURE incremental_load.backfill(
    target regclass, batch_rows bigint DEFAULT 100000, force boolean DEFAULT false)
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_backfill';
COMMENT ON PROCEDURE incremental_load.backfill IS
    'does a first load, or a pending full run, in batches that commit one by one';

CREATE FUNCTION incremental_load.worker_pid() RETURNS integer
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'incremental_load_worker_pid';
COMMENT ON FUNCTION incremental_load.worker_pid IS
    'internal: the process of this database''s worker, or 0 if no slot is free for it';

CREATE FUNCTION incremental_load.is_filling(target regclass) RETURNS boolean
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'incremental_load_is_filling';
COMMENT ON FUNCTION incremental_load.is_filling IS 'internal: whether a backfill is unfinished';
