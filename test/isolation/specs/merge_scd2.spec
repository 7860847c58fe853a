# However transactions overlap, each key has one current version, and periods follow each other.

setup {
    CREATE TABLE dim (id int, label text, valid_from timestamptz, valid_to timestamptz);
    CREATE FUNCTION load(label text) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN
        CREATE TEMP TABLE staging AS SELECT 1 AS id, label;
        PERFORM incremental_load.merge('staging', 'dim', key => ARRAY['id'], history => 'scd2');
        DROP TABLE staging;
        RETURN label;
    END $$;
}
teardown { DROP TABLE dim; DROP FUNCTION load; }

session a
step a_begin { BEGIN; SELECT pg_current_xact_id() IS NOT NULL AS began; }
step a_load { SELECT load('a'); }
step a_commit { COMMIT; }

session b
step b_load { SELECT load('b'); }
step b_again { SELECT load('c'); }
step b_once_more { SELECT load('d'); }
step versions {
    SELECT label, valid_from < valid_to AS runs_forward,
           valid_to IS NOT DISTINCT FROM lead(valid_from) OVER (ORDER BY valid_from) AS meets_next
    FROM dim ORDER BY valid_from;
}

# Both at once.
permutation a_begin a_load b_load a_commit versions
# An unrelated transaction stays open.
permutation a_begin b_load b_again b_once_more versions a_commit
# The transaction that began first loads last.
permutation a_begin b_load a_load a_commit versions
