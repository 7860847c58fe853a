# shellcheck shell=bash
# A throwaway MariaDB server for a scenario. Source this after scenario.sh. The server reads no
# option file, lives in $SANDBOX/mariadb, and ends with the scenario.

MARIADB_SOCKET=$SANDBOX/mariadb/socket

# Debian keeps the server out of an ordinary user's path.
PATH=$PATH:/usr/sbin

mariadb_client() {
  mariadb --no-defaults --protocol=socket --socket="$MARIADB_SOCKET" --user=root \
    --default-character-set=utf8mb4 --batch --raw --skip-column-names "$@"
}

# mariadb_sql [STATEMENT]: in the database "remote". Without an argument, it reads its input.
mariadb_sql() {
  mariadb_client ${1:+--execute "$1"} remote
}

# mariadb_start [OPTION...]: skips the scenario where MariaDB is not installed. The server asks for
# no password. For a port, pass --skip-networking=0 --bind-address=127.0.0.1 --port=NUMBER.
mariadb_start() {
  local program folder=$SANDBOX/mariadb deadline=$((SECONDS + 60))
  for program in mariadbd mariadb; do
    command -v "$program" >/dev/null || skip "$program is not installed"
  done
  if [[ ! -d $folder ]]; then
    make_server_directory mariadb
    as_server_user mkdir -p "$folder/data/remote"
    at_exit "mariadb_stop KILL"
  fi
  (
    cd "$SANDBOX" || exit
    exec "${AS_SERVER_USER[@]}" mariadbd --no-defaults --datadir="$folder/data" \
      --socket="$MARIADB_SOCKET" --tmpdir="$folder" --skip-networking --skip-grant-tables \
      --character-set-server=utf8mb4 --default-time-zone=+00:00 --innodb-log-file-size=16M \
      --innodb-flush-log-at-trx-commit=0 "$@"
  ) </dev/null >>"$folder/server.log" 2>&1 &
  mariadb_pid=$!
  until mariadb_sql "DO 1" 2>/dev/null; do
    if ((SECONDS >= deadline)) || ! kill -0 "$mariadb_pid" 2>/dev/null; then
      die "MariaDB did not start."
    fi
    sleep 0.1
  done
}

# mariadb_stop [SIGNAL]: mariadb_start brings it back with its data.
mariadb_stop() {
  [[ -n ${mariadb_pid:-} ]] || return 0
  kill -s "${1:-TERM}" "$mariadb_pid"
  wait "$mariadb_pid" 2>/dev/null || true
  mariadb_pid=
}
