# A window holds what was committed, in whatever order transactions began.

setup
{
  CREATE TABLE t (id int PRIMARY KEY, note text);
  INSERT INTO t VALUES (0, 'first');
  SELECT incremental_load.create_bookmark('b', ARRAY['t'::regclass]);
}
setup { SELECT needs_full FROM incremental_load.advance_bookmark('b'); }
teardown { SELECT incremental_load.drop_bookmark('b'); DROP TABLE t; }

session a
setup { BEGIN; }
step a_insert { INSERT INTO t VALUES (1, 'a'); }
step a_insert_many { SAVEPOINT s; INSERT INTO t SELECT i, 'a' FROM generate_series(10, 5000) i;
                     DELETE FROM t WHERE id > 10; }
step a_update { UPDATE t SET note = 'new' WHERE id = 0; }
step a_advance { SELECT * FROM incremental_load.advance_bookmark('b'); }
step a_drop { SELECT incremental_load.drop_bookmark('b'); }
step a_create { SELECT incremental_load.create_bookmark('b', ARRAY['t'::regclass]); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_insert { INSERT INTO t VALUES (2, 'b'); }
step b_update { UPDATE t SET note = 'old' WHERE id = 0; }
step b_create { SELECT incremental_load.create_bookmark('b', ARRAY['t'::regclass]); }
step advance { SELECT * FROM incremental_load.advance_bookmark('b'); }
step changes { SELECT * FROM incremental_load.changes('b', NULL::t) ORDER BY 2, 1; }

# A transaction that commits late, also one whose entries are in the log already.
permutation a_insert b_insert advance changes a_commit changes advance changes
permutation a_insert_many b_insert advance advance a_commit advance changes
# The transaction that began first writes last.
permutation a_insert b_update a_update a_commit advance changes
# Two readers of one bookmark take turns, and each change goes to one of them.
permutation b_insert a_advance advance a_commit changes
permutation b_insert a_advance advance a_rollback changes
# An open advance does not hold up writers.
permutation a_advance b_insert a_commit advance changes
# The bookmark is replaced while others wait for it or for its name.
permutation a_drop a_create advance a_commit
permutation a_drop a_create b_create a_commit
