#!/usr/bin/env bash
# A merge's private memory follows work_mem, and running out of it is an ordinary error.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
[[ -z ${SANITIZE:-} ]] || skip "the sanitizer needs memory of its own"
command -v prlimit >/dev/null || skip "there is no prlimit"

sql <<'SQL'
CREATE UNLOGGED TABLE source AS
SELECT id, repeat(md5(id::text), 4) AS body FROM generate_series(1, 500000) id;
CREATE VIEW reversed AS SELECT (500001 - id)::text AS id, body FROM source;
CREATE UNLOGGED TABLE target (id int, body text);
-- Lets the calling backend allocate 32 MB more than it has.
CREATE PROCEDURE limit_memory() LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L', format(
        'prlimit --pid %s --data=%s', pg_backend_pid(), 1024 * (32 * 1024 +
        substring(pg_read_file('/proc/self/status') FROM 'VmData:\s*(\d+)')::bigint)));
END $$;
SQL

merge_of() {
  echo "SET jit = off; SET work_mem = '$2'; CALL limit_memory(); SELECT inserted, updated
        FROM incremental_load.merge('$1', 'target', key => '{id}', on_missing => 'delete')"
}

expect "$(merge_of source 4MB)" '500000|0'
expect_error "$(merge_of reversed 1GB)" 53200
expect "$(merge_of reversed 4MB)" '0|500000'
