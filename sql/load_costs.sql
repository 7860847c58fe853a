-- What explain, explain_query and create_load say about the cost of a change.
CREATE ROLE regress_costs;
CREATE SCHEMA load_costs AUTHORIZATION regress_costs;
SET ROLE regress_costs;
SET search_path = load_costs;
\set ECHO none
\i sql/include/loads.sql
\set ECHO all

CREATE TABLE event (id int PRIMARY KEY, tenant int NOT NULL, at timestamptz NOT NULL, n int, word text);
INSERT INTO event SELECT i, i % 4, timestamptz '2025-01-01' + i * interval '10 minutes', i % 9,
                         CASE WHEN i % 2 = 0 THEN i::text ELSE 'none' END
FROM generate_series(1, 8000) i;
CREATE INDEX ON event (tenant, at);
ANALYZE event;

CREATE FUNCTION cost_of(query text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT concat_ws(' | ', method, substring(reason FROM 'makes a run read (.*)'), advice)
    FROM incremental_load.explain_query(query) WHERE change = 'update'
$$;
SELECT cost_of('SELECT id, n FROM event');
SELECT cost_of('SELECT tenant, sum(n) FROM event GROUP BY 1');
SELECT cost_of('SELECT id, lag(n) OVER (PARTITION BY tenant ORDER BY at) FROM event');
SELECT cost_of('SELECT id, sum(n) OVER (PARTITION BY tenant ORDER BY at) FROM event');
SELECT cost_of('SELECT tenant, at::date, array_agg(n) FROM event GROUP BY 1, 2');
SELECT cost_of('SELECT at::date, array_agg(n) FROM event GROUP BY 1');
SELECT cost_of('SELECT tenant, array_agg(n) FROM event GROUP BY 1');
SELECT cost_of('SELECT id, ntile(4) OVER (PARTITION BY tenant ORDER BY at) FROM event');
SELECT cost_of('SELECT id, n - (SELECT avg(n) FROM event) AS deviation FROM event');
SELECT cost_of('SELECT id, random() FROM event');
-- No index is advised that could not be built: the first depends on the zone, the second would fail.
SELECT cost_of('SELECT extract(dow FROM at), array_agg(n) FROM event GROUP BY 1');
SELECT cost_of($$SELECT word::int, array_agg(n) FROM event WHERE word <> 'none' GROUP BY 1$$);
-- Other keys narrow a bucket only if its index has them.
CREATE INDEX by_time ON event (at);
SELECT cost_of($$SELECT date_trunc('month', at), extract(dow FROM at), array_agg(n) FROM event GROUP BY 1, 2$$);
SELECT cost_of($$SELECT date_trunc('month', at), n, array_agg(id) FROM event GROUP BY 1, 2$$);
DROP INDEX by_time;
-- No index is advised twice.
CREATE TABLE login (id int PRIMARY KEY, account int NOT NULL, at timestamptz NOT NULL);
SELECT DISTINCT advice FROM incremental_load.explain_query($$SELECT id FROM event e
    WHERE NOT EXISTS (SELECT FROM login WHERE account = e.id AND at > now() - interval '90 days')$$)
WHERE source = 'login'::regclass;

-- It creates nothing, holds no lock, and needs no more rights than the query.
BEGIN READ ONLY;
SELECT count(*) FROM incremental_load.explain_query('SELECT tenant, sum(n) FROM event GROUP BY 1');
SELECT count(*) FROM pg_locks WHERE relation = 'event'::regclass;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'event'::regclass;
COMMIT;
SELECT * FROM incremental_load.explain_query('SELECT rolpassword FROM pg_authid');
SELECT * FROM incremental_load.explain_query('DELETE FROM event');
SELECT * FROM incremental_load.explain_query('SELECT nothing FROM event');
SELECT * FROM incremental_load.explain_query('SELECT id, id FROM event');
SELECT * FROM incremental_load.explain_query(NULL);

-- A notice comes where the cost grows with the table, and only there.
SELECT make('daily', 'SELECT tenant, at::date, array_agg(n ORDER BY id) FROM event GROUP BY 1, 2');
SELECT make('lifetime', 'SELECT tenant, array_agg(n ORDER BY id) FROM event GROUP BY 1');
SELECT make('unindexed', 'SELECT at::date, array_agg(n ORDER BY id) FROM event GROUP BY 1');
SELECT make('quartiles', 'SELECT id, ntile(4) OVER (PARTITION BY tenant ORDER BY at) FROM event');
-- A load is explained as its query was.
SELECT count(*) FROM kept k, LATERAL (
    SELECT source, change, target_actions, method, reason FROM incremental_load.explain(target) EXCEPT
    SELECT source, change, target_actions, method, reason FROM incremental_load.explain_query(query)) differing;

-- The runs bear it out. From PostgreSQL 18 on, a skip scan stands in for the missing index.
UPDATE event SET n = 100 WHERE id = 4000;
SELECT count(step(target)) FROM kept;
SELECT DISTINCT ON (target::text) target, 10 ^ floor(log(rows_read)) AS at_least
FROM incremental_load.runs WHERE target <> 'unindexed'::regclass ORDER BY target::text, run_id DESC;

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_costs CASCADE;
DROP ROLE regress_costs;
