# A partition is attached in the middle of an advance, whose reader may then see its rows, and is
# detached before the next one. The catalogs look the same at the start of both.

setup
{
  CREATE TABLE t (id int) PARTITION BY LIST (id);
  CREATE TABLE part AS SELECT 1 AS id;
  SELECT incremental_load.create_bookmark('b', ARRAY['t'::regclass]);
}
setup { SELECT needs_full FROM incremental_load.advance_bookmark('b'); }
teardown { SELECT incremental_load.drop_bookmark('b'); DROP TABLE t, part; }

session r
step advance { SELECT * FROM incremental_load.advance_bookmark('b'); }
step done { }

session w
step hold { BEGIN; LOCK incremental_load.change_log; }
step attach { ALTER TABLE t ATTACH PARTITION part FOR VALUES IN (1); COMMIT; }
step detach { ALTER TABLE t DETACH PARTITION part; }

permutation hold advance attach done detach advance advance
