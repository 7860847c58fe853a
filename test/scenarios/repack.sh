#!/usr/bin/env bash
# pg_repack and VACUUM FULL rewrite sources, targets and stages, and cost no full run.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
require_extension pg_repack

cat sql/include/operations.sql - <<'SQL' | sql >/dev/null
CREATE EXTENSION pg_repack;
CREATE TABLE post (id int PRIMARY KEY, author int, body text);
ALTER TABLE post ALTER body SET STORAGE EXTERNAL;
INSERT INTO post SELECT i, i % 3, repeat('x', CASE i WHEN 1 THEN 9000 ELSE 9 END) FROM generate_series(1, 3000) i;
ANALYZE post;
SELECT incremental_load.create_load('copy', 'TABLE post');
SELECT incremental_load.create_load('total', 'SELECT author, count(*) FROM post GROUP BY 1');
SQL
file="SELECT pg_relation_filenode('post')"

before=$(sql "$file")
sql "UPDATE post SET author = 7 WHERE id = 2"
pg_repack --table post --table copy --elevel WARNING
[[ $(sql "$file") != "$before" ]]
sql "DELETE FROM post WHERE id = 3"
expect "SELECT checked_run('copy'), checked_run('total')" "incremental +0 ~1 -1|incremental +1 ~2 -0"

sql "UPDATE post SET author = 8 WHERE id = 1"
vacuumdb --quiet --full
expect "SELECT checked_run('copy'), checked_run('total')" "incremental +0 ~1 -0|incremental +1 ~1 -0"

# The log only points to a large value that an update has left alone, and pg_repack moves that.
sql "UPDATE post SET author = 9 WHERE id = 1"
pg_repack --table post --elevel WARNING
expect "SELECT checked_run('copy') ~ '^full .0 ~1 -0', checked_run('total')" "t|incremental +1 ~0 -1"
