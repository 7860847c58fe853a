#!/usr/bin/env bash
# Joins and groups under a collation for which different strings are equal.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
# One such collation is in the catalog of any server from 16 on.
[[ $(sql "SELECT count(*) > 1 FROM pg_collation WHERE collprovider = 'i'") == t ]] ||
  skip "this PostgreSQL has no ICU"

export PGOPTIONS="-c search_path=public,incremental_load -c incremental_load.enable_full_fallback=off"
sql <<'SQL'
CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE word (id int PRIMARY KEY, s text);
INSERT INTO word VALUES (1, 'a'), (2, 'A'), (3, 'b'), (4, NULL);
CREATE VIEW pairs_now AS
SELECT w.id, o.id AS other FROM word w JOIN word o ON upper(o.s) = w.s COLLATE folded;
CREATE VIEW counts_now AS SELECT id, count(*) OVER (PARTITION BY s COLLATE folded) FROM word;
SELECT FROM create_load('pairs', 'TABLE pairs_now');
SELECT FROM create_load('counts', 'TABLE counts_now');
SQL

for change in "INSERT INTO word VALUES (5, 'B')" "UPDATE word SET s = 'b' WHERE id = 2" \
  "UPDATE word SET s = 'A' WHERE id = 4" "DELETE FROM word WHERE id = 3"; do
  sql "$change"
  for target in pairs counts; do
    expect "SELECT strategy FROM run('$target')" incremental
    expect_same_rows "TABLE $target" "TABLE ${target}_now"
  done
done
