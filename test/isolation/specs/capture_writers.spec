# A writer is never a deadlock's victim, and does not queue behind a call that waits for another.

setup {
  CREATE ROLE regress_writer;
  CREATE SCHEMA AUTHORIZATION regress_writer;
  SET ROLE regress_writer;
  CREATE TABLE a (id int, n int);
  CREATE TABLE b (id int, n int);
  CREATE TABLE c (id int);
  CREATE TABLE d (id int);
  CREATE VIEW pairs AS SELECT a.id, 0 AS n FROM a JOIN b USING (id);
  CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
  SELECT FROM incremental_load.create_load('paired', 'TABLE pairs');
  CREATE TRIGGER gate AFTER INSERT ON paired EXECUTE FUNCTION gate();
  SELECT FROM incremental_load.run('paired');
}
teardown {
  RESET ROLE;
  SET client_min_messages = warning;
  DROP OWNED BY regress_writer CASCADE;
  DROP ROLE regress_writer;
}

session writer
setup { RESET ROLE; SET deadlock_timeout = '1s'; SET ROLE regress_writer; }
step write_b { BEGIN; INSERT INTO b VALUES (1, 1); }
step write_a { INSERT INTO a VALUES (1, 2); }
step write_d { BEGIN; INSERT INTO d VALUES (1); }
step write_c { INSERT INTO c VALUES (1); }
step has_written_c { }
step commit { COMMIT; }

session other
setup { SET ROLE regress_writer; }
step write_both { INSERT INTO a VALUES (2, 2); INSERT INTO b VALUES (2, 2); }
step has_written { }
step close_gate { SELECT FROM pg_advisory_lock(1); }
step open_gate { SELECT FROM pg_advisory_unlock(1); }

session loader
setup { SET ROLE regress_writer; }
step toggle {
  ALTER TABLE a DISABLE TRIGGER ALL; ALTER TABLE a ENABLE TRIGGER ALL;
  ALTER TABLE b DISABLE TRIGGER ALL; ALTER TABLE b ENABLE TRIGGER ALL;
}
step widen { CREATE OR REPLACE VIEW pairs AS SELECT a.id, a.n + b.n AS n FROM a JOIN b USING (id); }
step run_all { CALL incremental_load.run_all(); }
step run { SELECT strategy FROM incremental_load.run('paired'); }
step rows { SELECT * FROM paired ORDER BY id; }
step drop { SELECT FROM incremental_load.drop_load('paired'); }
step create_both { SELECT inserted FROM incremental_load.create_load('of_both', 'TABLE c UNION ALL TABLE d'); }
step create_c { BEGIN; SELECT FROM incremental_load.create_load('of_c', 'TABLE c'); }
step create_d { SELECT FROM incremental_load.create_load('of_d', 'TABLE d'); }
step roll_back { ROLLBACK; }
step impatient { SET lock_timeout = '50ms'; }
step patient { RESET lock_timeout; }

# The call locks its first table and waits for the second, whose writer then wants the first. A
# writer that is held up for a moment is reported as waiting, so these steps always are.
permutation toggle write_b run_all write_a(*) commit rows
permutation widen write_b run write_a(*) commit rows
permutation write_d create_both write_c(*) commit
permutation write_b drop write_a(*) commit
# Other writers go on while it waits.
permutation toggle write_b run_all write_both(*) has_written commit rows
# run_all has committed the triggers before it begins the full run.
permutation write_both toggle close_gate run_all write_b write_a commit open_gate rows run rows
# A lock of an earlier call cannot be given back, so the caller gets the error.
permutation write_d create_c create_d write_c(create_d) has_written_c roll_back commit
# The caller's lock_timeout holds.
permutation write_d impatient create_both(*) patient commit
