# Writers of a load with on_commit take turns as they commit.

setup {
    CREATE TABLE l (k int, n int);
    CREATE TABLE r (k int, n int);
    CREATE VIEW plain AS SELECT sum(l.n * r.n) FROM l JOIN r USING (k);
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
    SELECT count(*) FROM incremental_load.create_load('product', 'TABLE plain', on_commit => true);
    SELECT count(*) FROM incremental_load.create_load('later', 'TABLE l');
    CREATE TRIGGER gate AFTER INSERT OR UPDATE OR DELETE ON product EXECUTE FUNCTION gate();
}
teardown { DROP TABLE product, later; DROP TABLE l, r CASCADE; DROP FUNCTION gate; }

session one
step begin_1 { BEGIN; INSERT INTO l VALUES (1, 2); }
step fill { INSERT INTO l VALUES (1, 1); INSERT INTO r VALUES (1, 1); }
step commit_1 { COMMIT; }

session two
step begin_2 { BEGIN; INSERT INTO r VALUES (1, 3); }
step begin_strict { BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO r VALUES (1, 3); }
step truncate { BEGIN; TRUNCATE r; INSERT INTO r VALUES (1, 5); }
step commit_2 { COMMIT; }

session other
step close_gate { BEGIN; SELECT FROM pg_advisory_xact_lock(1); }
step open_gate { COMMIT; }
step enable { SELECT incremental_load.alter_load('later', on_commit => true); }
step alter { SELECT incremental_load.alter_load('product', max_deletes => 5); }
step check { SELECT (TABLE product), (TABLE plain) AS plain, (SELECT count(*) FROM later); }

# Neither saw the other's row when it wrote.
permutation fill begin_1 begin_2 close_gate commit_1 commit_2(commit_1) open_gate check
permutation fill begin_1 begin_strict commit_1 commit_2 check
# The first waits for the table before it takes the load.
permutation fill begin_1 truncate commit_1 commit_2 check
# A writer that began before on_commit did, and one that is open while the load is altered
permutation begin_1 enable commit_1 check
permutation fill begin_1 alter commit_1 check
