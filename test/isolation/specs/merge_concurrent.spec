# Two merges into a table with no unique index give the result of one after the other.

setup {
    CREATE TABLE target (id int, label text);
    INSERT INTO target VALUES (1, 'old'), (2, 'old');
    CREATE VIEW input_a AS SELECT * FROM (VALUES (1, 'a'), (3, 'a')) v (id, label);
    CREATE VIEW input_b AS SELECT * FROM (VALUES (1, 'b'), (3, 'b')) v (id, label);
}
teardown { DROP TABLE target; DROP VIEW input_a, input_b; }

session a
step a_begin { BEGIN; }
step a_merge {
    SELECT inserted, updated, deleted
    FROM incremental_load.merge('input_a', 'target', key => ARRAY['id'], on_missing => 'delete');
}
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM target; }
step b_merge {
    SELECT inserted, updated FROM incremental_load.merge('input_b', 'target', key => ARRAY['id']);
}
step b_begin { BEGIN; }
step b_update_1 { UPDATE target SET label = 'outside' WHERE id = 1; }
step b_update_2 { UPDATE target SET label = 'outside' WHERE id = 2; }
step b_delete_1 { DELETE FROM target WHERE id = 1; }
step b_commit { COMMIT; }

session reader
step read { SELECT * FROM target ORDER BY id; }
step diff {
    SELECT action, key FROM incremental_load.diff('input_b', 'target', key => ARRAY['id']) ORDER BY 1;
}

# Readers do not wait.
permutation a_begin a_merge b_merge read diff a_commit read
permutation a_begin a_merge b_merge a_rollback read
# A snapshot from before the other merge would insert its key a second time.
permutation b_snapshot a_merge b_merge b_commit read
# A row that is changed from outside after it was compared is never skipped.
permutation b_begin b_update_1 a_merge b_commit read
permutation b_begin b_update_2 a_merge b_commit read
permutation b_begin b_delete_1 a_merge b_commit read
