# Tracking begins while others write, read and prune.

setup { CREATE TABLE t (id int); }
teardown
{
  SELECT count(incremental_load.drop_bookmark(name)) FROM incremental_load.bookmarks
  WHERE 't'::regclass = ANY (sources);
  DROP TABLE t;
}

session w
step w_begin { BEGIN; }
step w_insert { INSERT INTO t SELECT count(*) + 1 FROM t; }
step w_commit { COMMIT; }

session a
step a_begin { BEGIN; }
step a_create { SELECT incremental_load.create_bookmark('a', ARRAY['t'::regclass]); }
step a_advance { SELECT * FROM incremental_load.advance_bookmark('a'); }
step a_changes { SELECT * FROM incremental_load.changes('a', NULL::t) ORDER BY 2; }
step a_commit { COMMIT; }

session b
step b_create { SELECT incremental_load.create_bookmark('b', ARRAY['t'::regclass]); }
step b_advance { SELECT needs_full FROM incremental_load.advance_bookmark('b'); }

# The first reader waits for open writers; a second one need not.
permutation w_begin w_insert a_create w_commit a_advance w_insert a_advance a_changes
permutation b_create w_begin w_insert a_create a_advance w_commit a_advance a_changes
# Nobody prunes what a reader will need whose first advance is not committed yet.
permutation b_create a_create b_advance a_begin a_advance w_insert b_advance b_advance a_commit
            a_advance a_changes
permutation b_create b_advance a_begin a_create a_advance w_insert b_advance b_advance a_commit
            a_advance a_changes
