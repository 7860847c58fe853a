# shellcheck shell=bash
# For test/scenarios/*.sh: tests that need more than one database session can give. Sourcing this
# makes a sandbox of the scenario's own and starts the server "main" with the extension created in
# its database "postgres". A scenario passes by reaching its end; any command that fails fails it.

# shellcheck source=scripts/lib/server.sh
source "$(dirname "${BASH_SOURCE[0]}")/server.sh" || exit

exit_commands=()

# at_exit COMMAND: for what the sandbox does not stop by itself, such as another kind of server.
at_exit() {
  exit_commands+=("$1")
}

finish_scenario() {
  local status=$? command
  if ((status != 0 && status != SKIPPED_STATUS)); then
    tail -v -n 15 "$SANDBOX"/*/server.log || true
  fi
  for command in "${exit_commands[@]}"; do eval "$command" || true; done
  sandbox_remove
}

# skip REASON
skip() {
  echo "skipped: $*"
  exit "$SKIPPED_STATUS"
}

require_extension() {
  has_extension "$1" || skip "this PostgreSQL has no $1"
}

# start_another_server NAME [SETTING...]: reach it with "on NAME ..." or host=$SANDBOX/NAME.
start_another_server() {
  server_init_for_tests "$@"
  server_start "$1"
}

# on NAME COMMAND...: runs a client or one of these functions against that server.
on() {
  PGHOST=$SANDBOX/$1 "${@:2}"
}

# sql [STATEMENT]: prints the bare result. Without an argument, it reads a script from its input.
sql() {
  psql -X -q -A -t -v ON_ERROR_STOP=1 ${1:+-c "$1"}
}

# expect QUERY VALUE
expect() {
  local actual
  actual=$(sql "$1")
  [[ $actual == "$2" ]] || die "$1"$'\n'"  expected: $2"$'\n'"  actual:   $actual"
}

# expect_error STATEMENT PATTERN: it must fail, with a message or SQLSTATE that matches.
expect_error() {
  local output
  if output=$(psql -X -q -v VERBOSITY=verbose -c "$1" 2>&1); then
    die "$1"$'\n'"  expected an error, but it succeeded"
  fi
  grep -qE -- "$2" <<<"$output" || die "$1"$'\n'"  expected: $2"$'\n'"  actual:   $output"
}

# expect_same_rows QUERY QUERY: as bags of text.
expect_same_rows() {
  local left="SELECT q::text FROM ($1) q" right="SELECT q::text FROM ($2) q"
  expect "($left EXCEPT ALL $right) UNION ALL ($right EXCEPT ALL $left) LIMIT 10" ""
}

# wait_until QUERY [SECONDS]: until it returns true.
wait_until() {
  local deadline=$((SECONDS + ${2:-30}))
  until [[ $(sql "$1" 2>/dev/null) == t ]]; do
    ((SECONDS < deadline)) || die "Still not true after ${2:-30} seconds: $1"
    sleep 0.1
  done
}

sandbox_for_this_script
trap finish_scenario EXIT
start_another_server main
server_use main
sql "CREATE EXTENSION incremental_load"
