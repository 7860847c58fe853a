# Under REPEATABLE READ the snapshot is older than the locks that an advance takes.

setup { CREATE TABLE t (id int); CREATE TABLE other (id int); }
teardown { SELECT incremental_load.drop_bookmark('b'); DROP TABLE t, other; }

session r
step r_begin { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM other; }
step r_create { SELECT incremental_load.create_bookmark('b', ARRAY['t'::regclass]); }
step r_advance { SELECT * FROM incremental_load.advance_bookmark('b'); }
step r_changes { SELECT * FROM incremental_load.changes('b', NULL::t) ORDER BY 2; }
step r_end { COMMIT; }

session w
step w_create { SELECT incremental_load.create_bookmark('b', ARRAY['t'::regclass]); }
step w_advance { SELECT needs_full FROM incremental_load.advance_bookmark('b'); }
step w_insert { INSERT INTO t SELECT count(*) + 1 FROM t; }
step w_truncate { TRUNCATE t; }

# What is committed after the snapshot belongs to the next window, from the first advance on.
permutation w_create r_begin w_insert r_advance r_end r_begin w_insert r_advance r_changes r_end
            r_advance r_changes
# A row is written after the snapshot and before tracking begins: one more full load, and only one.
permutation r_begin w_insert r_create r_advance r_end r_begin w_insert r_advance r_end
            r_advance r_changes
# The snapshot keeps its window while the bookmark moves and the log is pruned, but cannot advance.
permutation w_create w_advance w_insert w_advance r_begin w_insert w_advance w_advance r_changes
            r_advance r_end
# The snapshot would see a truncated table as empty.
permutation w_create w_advance r_begin w_truncate r_advance r_end
