# Runs against writers, other runs and changes to the load, at READ COMMITTED and REPEATABLE READ.

setup {
  CREATE TABLE t (id int PRIMARY KEY, n int);
  INSERT INTO t SELECT i, 0 FROM generate_series(1, 1000) i;
  CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';
  SELECT FROM incremental_load.create_load('positive', 'SELECT id, n FROM t WHERE n > 0');
  CREATE TRIGGER gate BEFORE INSERT ON positive FOR EACH ROW EXECUTE FUNCTION gate();
  SELECT FROM incremental_load.run('positive');
}
teardown { DROP TABLE IF EXISTS t, positive; DROP FUNCTION gate; }

session a
step a_begin { BEGIN; }
step a_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step a_write { UPDATE t SET n = 1 WHERE id = 1; }
step a_run { SELECT strategy, inserted FROM incremental_load.run('positive'); }
step a_pause { SELECT FROM incremental_load.alter_load('positive', paused => true); }
step a_alter { SELECT FROM incremental_load.alter_load('positive', 'SELECT id, -n AS n FROM t WHERE n > 0'); }
step a_drop { DROP TABLE positive; }
step a_close_gate { SELECT FROM pg_advisory_xact_lock(1); }
step a_progress { SELECT target, phase, rows_read FROM incremental_load.progress; }
step a_commit { COMMIT; }

session b
step b_write { UPDATE t SET n = 2 WHERE id = 2; }
step b_run { SELECT strategy, inserted FROM incremental_load.run('positive'); }
step b_run_all { CALL incremental_load.run_all(); }
step b_impatient { SET lock_timeout = '10ms'; }
step b_patient { RESET lock_timeout; }
step b_state { SELECT state, last_error FROM incremental_load.loads; }
step b_rows { SELECT * FROM positive ORDER BY id; }

session c
step c_lock { BEGIN; LOCK t; }
step c_commit { COMMIT; }

# A write that commits late arrives with the next run.
permutation a_begin a_write b_write b_run a_commit b_run b_rows
# A run waits for another, and then does only what is left.
permutation a_begin a_write a_run b_write b_run a_commit b_rows
# An old snapshot leaves later writes pending, and cannot follow a later run.
permutation a_repeatable b_write a_run a_commit b_run b_rows
permutation a_repeatable b_write b_run a_run a_commit b_rows
# run_all finds the load as the transaction that it waited for has left it.
permutation b_write a_begin a_pause b_run_all a_commit b_rows
permutation b_write a_begin a_alter b_run_all a_commit b_rows
permutation b_write a_begin a_drop b_run_all a_commit b_state
# A lock that does not come is a failure like any other, and an idle run ends it.
permutation c_lock b_impatient b_run_all(*) b_patient c_commit b_state b_run b_state
# Another connection sees a run, and only while it lasts.
permutation b_write a_begin a_close_gate b_run a_progress a_commit b_rows a_progress
