# Partitions come and go while runs and writers are under way.

setup {
    CREATE TABLE sale (day int NOT NULL, n int) PARTITION BY RANGE (day);
    CREATE TABLE sale_1 PARTITION OF sale FOR VALUES FROM (1) TO (2);
    CREATE TABLE sale_2 PARTITION OF sale FOR VALUES FROM (2) TO (3);
    CREATE TABLE sale_3 (day int NOT NULL, n int);
    INSERT INTO sale SELECT 1 + i % 2, 1 FROM generate_series(1, 1000) i;
    CREATE FUNCTION gate(n int) RETURNS int LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN n; END';
    SELECT count(*) FROM incremental_load.create_load('total', 'SELECT count(*), sum(gate(n)) FROM sale',
                                                      assume_immutable => ARRAY['gate']);
    SELECT count(*) FROM incremental_load.create_load('daily', 'SELECT day, sum(n) FROM sale GROUP BY 1');
}
teardown { DROP TABLE total, daily, sale; DROP TABLE IF EXISTS sale_1, sale_3; DROP FUNCTION gate; }

session holder
step hold { BEGIN; LOCK sale IN ROW EXCLUSIVE MODE; }
step close_gate { BEGIN; SELECT FROM pg_advisory_xact_lock(1); }
step let_go { COMMIT; }

session ddl
step detach { ALTER TABLE sale DETACH PARTITION sale_1 CONCURRENTLY; }
step attach_again { ALTER TABLE sale ATTACH PARTITION sale_1 FOR VALUES FROM (1) TO (2); }
step fill { INSERT INTO sale_3 VALUES (3, 5); }
step attach { ALTER TABLE sale ATTACH PARTITION sale_3 FOR VALUES FROM (3) TO (4); }

session runner
step write { INSERT INTO sale VALUES (2, 10); }
step write_leaving { INSERT INTO sale_1 VALUES (1, 100); }
step run { SELECT strategy FROM incremental_load.run('total'); }
step run_daily { SELECT strategy FROM incremental_load.run('daily'); }
step check {
    SELECT (SELECT sum FROM total) = sum(n) AS total, (SELECT sum(sum) FROM daily) = sum(n) AS daily FROM sale;
}

# A run falls between the two halves of a concurrent detach, and so does a write.
permutation hold detach run run_daily check write_leaving let_go run run_daily check
permutation hold detach run run_daily write_leaving let_go attach_again run run_daily check
permutation hold detach write_leaving let_go run run_daily check

# An empty partition that comes during a run does no harm. One with rows may have been read.
permutation write close_gate run attach let_go fill run run_daily check
permutation write fill close_gate run attach let_go run run_daily check
