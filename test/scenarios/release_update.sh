#!/usr/bin/env bash
# What an ordinary role stored under the real release 0.1.0 opens whole: in place, from a dump, and
# after pg_upgrade. UPGRADE_TO can name the pg_config of a newer server for that.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
# shellcheck source=scripts/lib/release.sh
source scripts/lib/release.sh

build_release
include=test/scenarios/include
as_superuser() { PGUSER=postgres "$@"; }
sql <$include/objects.sql >"$SANDBOX/fresh_objects"
sql "CREATE ROLE loader LOGIN"
createdb --owner loader shop
createdb --owner loader restored
export PGDATABASE=shop PGUSER=loader
export PGOPTIONS="-c search_path=public,incremental_load -c client_min_messages=warning"

sandbox_install_release
as_superuser sql "CREATE EXTENSION incremental_load"
expect "SELECT extversion FROM pg_extension WHERE extname = 'incremental_load'" 0.1.0
as_superuser sql <$include/interface.sql | sort >"$SANDBOX/old_interface"
cat "$RELEASE"/sql/include/{operations,every_load}.sql | sql >/dev/null
sql <<'SQL' >/dev/null
CREATE TABLE note (id int PRIMARY KEY, body text, version int, at timestamptz DEFAULT now());
CREATE TABLE doomed (id int);
INSERT INTO note SELECT i, md5(i::text), 1 FROM generate_series(1, 100) i;
SELECT create_load('top', 'SELECT g, sum(n) FROM item GROUP BY g ORDER BY 2 DESC, 1 LIMIT 2');
SELECT create_load('ranked', 'SELECT id, rank() OVER (PARTITION BY g ORDER BY n) FROM item');
SELECT create_load('by_clock', $$SELECT id FROM note WHERE at > now() - interval '1 day'$$);
SELECT create_load('untracked', 'SELECT id, body FROM note WHERE random() < 2');
SELECT create_load('versioned', 'SELECT id, body, version FROM note', version_column => 'version',
                   stamp_column => 'loaded_at', max_deletes => '50%');
SELECT create_load('marked', 'SELECT id, body FROM note', on_missing => 'mark');
SELECT create_load('unfilled', 'SELECT id, body FROM note', populate => false);
CREATE TABLE merged (id int PRIMARY KEY);
CREATE VIEW staging AS SELECT unnest('{1, one}'::text[]) AS id;
CREATE PROCEDURE merge_with_reject() LANGUAGE sql AS
    $$SELECT merge('staging', 'merged', on_bad_row => 'reject')$$;
SELECT set_filter_config('item', '{id}', 'day', '2 days', 'g <> 4', 'mysql', 'or');
SELECT create_bookmark('by_hand', '{note}');
SELECT advance_bookmark('by_hand');
DELETE FROM note WHERE id = 1;
SELECT advance_bookmark('by_hand');
UPDATE note SET body = repeat('long', 5000), version = 2 WHERE id = 2;
DELETE FROM note WHERE id = 3;
SQL

# In the columns of the release. Pending changes and the times of bookmarks are not dumped.
stored=$(sql "
  SELECT string_agg(format('SELECT %s FROM %s ORDER BY 1, 2;', columns, name), ' ' ORDER BY name)
  FROM (SELECT attrelid::regclass::text, string_agg(quote_ident(attname), ', ' ORDER BY attnum)
        FROM pg_attribute
        WHERE attrelid = ANY ('{loads, runs, rejects, filter_configs, bookmarks, audited_history,
                                versions, satellite, marked}'::regclass[])
          AND attnum > 0 AND attname NOT IN ('pending_changes', 'advanced_at', 'last_success')
          AND (attrelid, attname) <> ('bookmarks'::regclass, 'sources')
        GROUP BY 1) t (name, columns)")
list_stored() { sql <<<"$stored SELECT * FROM get_filter('item');" | sort; }
list_stored >"$SANDBOX/stored"
# Each version of the server prints a query in its own way.
without_queries=${stored/ query,/}
stored=$without_queries list_stored >"$SANDBOX/stored_without_queries"
top_is_indexed="SELECT bool_and(relhasindex) FROM load_stage JOIN pg_class ON oid = stage
                WHERE target = 'top'::regclass"
as_superuser expect "$top_is_indexed" f
as_superuser pg_dump -Fc -f "$SANDBOX/dump"
make_server_directory old
as_superuser as_server_user pg_basebackup -D "$SANDBOX/old/data" -c fast --no-sync

# A connection that outlives the update keeps the release's library.
coproc OLD_SESSION { sql; }
in_old_session() {
  echo "$1; SELECT 'done';" >&"${OLD_SESSION[1]}"
  read -r -u "${OLD_SESSION[0]}" _ || die "The old session failed: $1"
}
in_old_session "INSERT INTO note VALUES (101, 'old library, old tables', 1)"

# Until the SQL follows the library, writers, DDL and dumps go on, and routines say what to do.
sandbox_install_extension
sql "INSERT INTO note VALUES (102, 'new library, old tables', 1); CALL change_sources()"
sql "BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO sale VALUES (7, 7); COMMIT"
sql "UPDATE note SET version = 3 WHERE id = 2; DELETE FROM sale WHERE id = 8; TRUNCATE sale_high"
sql "UPDATE joined SET sales = -1 WHERE id = 9"
sql "ALTER TABLE doomed RENAME id TO n; DROP TABLE doomed"
as_superuser pg_dump >/dev/null
for statement in "SELECT run('total')" "CALL run_all()" "SELECT create_load('t', 'TABLE note')" \
  "CALL merge_with_reject()" "SELECT get_filter('item')" "SELECT advance_bookmark('by_hand')" \
  "TABLE loads"; do
  expect_error "$statement" "ALTER EXTENSION incremental_load UPDATE"
done

as_superuser sql "ALTER EXTENSION incremental_load UPDATE"
in_old_session "INSERT INTO note VALUES (103, 'old library, new tables', 1)"
echo '\q' >&"${OLD_SESSION[1]}"
as_superuser sql <$include/objects.sql | diff "$SANDBOX/fresh_objects" -
gone=$(as_superuser sql <$include/interface.sql | sort | comm -23 "$SANDBOX/old_interface" -)
[[ -z $gone ]] || die "The interface has lost:"$'\n'"$gone"
for kind in routine argument column setting; do grep -q "^$kind " "$SANDBOX/old_interface"; done

window="SELECT string_agg(change || ' ' || (data).id, ', ' ORDER BY (data).id, change)
        FROM changes('by_hand', NULL::note)"
list_stored | diff "$SANDBOX/stored" -
expect "$window" "removed 1"
expect "SELECT needs_full FROM advance_bookmark('by_hand')" f
expect "$window" "added 2, removed 2, removed 3, added 101, added 102, added 103"

# check_loads() counts one version for each change of item 1, and two changes have been run as one.
sql "UPDATE item SET n = n - 1 WHERE id = 1"

# The first run may rebuild stages.
expect_loads_go_on() {
  local others="SELECT string_agg(DISTINCT split_part(checked_run(name), ' ', 1), ' ')
                FROM unnest('{top, ranked, by_clock, versioned, unfilled}'::regclass[]) name"
  sql "SELECT check_loads(); $others" >/dev/null
  as_superuser expect "$top_is_indexed" t
  sql "CALL change_sources(); INSERT INTO note VALUES (104, 'after', 1)"
  expect "$others" incremental
  expect "SELECT check_loads()" incremental
  expect "SELECT checked_run('untracked') LIKE 'full%'" t
  expect_same_rows "SELECT id, body FROM marked WHERE deleted_at IS NULL" "SELECT id, body FROM note"
  expect "SELECT array_agg(id ORDER BY id) FROM marked WHERE deleted_at IS NOT NULL" "{1,3}"
  sql "CALL run_all()"
  sql "CALL merge_with_reject()"
  expect "SELECT count(*) = count(DISTINCT run_id) FROM runs" t
}
expect_loads_go_on

export PGDATABASE=restored
as_superuser pg_restore --exit-on-error -d restored "$SANDBOX/dump"
list_stored | diff "$SANDBOX/stored" -
expect "SELECT needs_full FROM advance_bookmark('by_hand')" t
expect_loads_go_on
expect "SELECT needs_full FROM advance_bookmark('by_hand')" f
expect "$window" "added 104"

sandbox_install_release
server_stop main immediate
server_configure old
server_start old
server_stop old
old=$SANDBOX old_bin=$SANDBOX_BIN
at_exit "rm -rf '$old'"
export PG_CONFIG=${UPGRADE_TO:-$PG_CONFIG} MAKEFLAGS=
make_quietly all
sandbox_create
sandbox_install_extension
server_init_for_tests upgraded
# Checksums are the default from 18 on, and both clusters must agree.
checksums_of() { "$1/pg_controldata" "$2/data" | grep 'checksum version'; }
[[ $(checksums_of "$old_bin" "$old/old") == "$(checksums_of "$SANDBOX_BIN" "$SANDBOX/upgraded")" ]] ||
  as_server_user pg_checksums --disable --no-sync "$SANDBOX/upgraded/data" >/dev/null
upgrade_cluster "$old_bin" "$old/old/data" upgraded
server_start upgraded
export PGHOST=$SANDBOX/upgraded PGDATABASE=shop
echo "pg_upgrade from $("$old_bin/postgres" --version) to $(sql "SHOW server_version")"
expect_error "CALL run_all()" "ALTER EXTENSION incremental_load UPDATE"
as_superuser sql "ALTER EXTENSION incremental_load UPDATE"
stored=$without_queries list_stored | diff "$old/stored_without_queries" -
expect "SELECT needs_full FROM advance_bookmark('by_hand')" t
expect_loads_go_on
