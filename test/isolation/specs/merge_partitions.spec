# Merges into two partitions run side by side. One into their parent waits for both.

setup {
    CREATE TABLE whole (id int) PARTITION BY LIST (id);
    CREATE TABLE one PARTITION OF whole FOR VALUES IN (1);
    CREATE TABLE two PARTITION OF whole FOR VALUES IN (2);
    CREATE VIEW input_one AS SELECT 1 AS id;
    CREATE VIEW input_two AS SELECT 2 AS id;
}
teardown { DROP TABLE whole; DROP VIEW input_one, input_two; }

session a
step a_begin { BEGIN; }
step a_one { SELECT inserted FROM incremental_load.merge('input_one', 'one', ARRAY['id']); }
step a_commit { COMMIT; }

session b
step b_two { SELECT inserted FROM incremental_load.merge('input_two', 'two', ARRAY['id']); }
step b_whole { SELECT inserted FROM incremental_load.merge('input_one', 'whole', ARRAY['id']); }

permutation a_begin a_one b_two b_whole a_commit
