# shellcheck shell=bash
# Throwaway servers. They live in a sandbox, a temporary folder with a private copy of the
# PostgreSQL installation, so they need no system install and touch no existing cluster:
#
#   $SANDBOX/install/     the copy, under its original paths, with the extension installed
#   $SANDBOX/<name>/      a server's socket, its data/ and its server.log

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh" || exit

# The caller's settings must not lead a client to some other server.
unset "${!PGHOST@}" PGPORT PGUSER PGDATABASE PGSERVICE PGOPTIONS PGDATA
export PGUSER=postgres

# PostgreSQL refuses to run as root, and may not be able to read the checkout.
AS_SERVER_USER=(env)
((EUID != 0)) || AS_SERVER_USER=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

as_server_user() (
  cd "$SANDBOX"
  exec "${AS_SERVER_USER[@]}" "$@"
)

# Makes $SANDBOX/<name>, which only the servers' user can enter.
make_server_directory() {
  mkdir -p "$SANDBOX/$1"
  chmod 700 "$SANDBOX/$1"
  ((EUID != 0)) || chown nobody "$SANDBOX/$1"
}

# Prints where the sandbox keeps one of pg_config's folders, such as --sharedir.
sandbox_path() {
  echo "$SANDBOX/install$("$PG_CONFIG" "$1")"
}

sandbox_enter() {
  export SANDBOX=$1
  SANDBOX_BIN=$(sandbox_path --bindir)
  export SANDBOX_BIN PATH=$SANDBOX_BIN:$PATH
}

# conda writes its prefix into binaries as they are installed, padded with zeros, and they then
# ignore where they stand. Write the copy's folders over those strings in the same way.
repoint_server_binary() {
  local folder
  for folder in --pkglibdir --sharedir; do
    OLD=$("$PG_CONFIG" $folder) NEW=$(sandbox_path $folder) perl -0777 -pi -e '
      my $room = length($ENV{NEW}) - length($ENV{OLD});
      s/\Q$ENV{OLD}\E\0{$room}(?=\0)/$ENV{NEW}/g or die "The server cannot be relocated.\n"
    ' "$SANDBOX_BIN/postgres"
  done
}

# The server finds its other folders from its own real path, so links would not do.
sandbox_create() {
  local folder
  PG_CONFIG=$(command -v "$PG_CONFIG") || die "pg_config was not found; set PG_CONFIG."
  sandbox_enter "$(mktemp -d "${SANDBOX_PARENT:-/tmp}/incremental_load.XXXXXX")"
  mkdir -p "$SANDBOX_BIN"
  cp -L "$("$PG_CONFIG" --bindir)"/{postgres,initdb,psql,pgbench,createdb,dropdb,vacuumdb,pg_*} \
    "$SANDBOX_BIN"
  [[ $("$SANDBOX_BIN/pg_config" --sharedir) == "$SANDBOX"/* ]] || repoint_server_binary
  rm "$SANDBOX_BIN/pg_config"
  for folder in --pkglibdir --sharedir; do
    mkdir -p "$(sandbox_path $folder)"
    cp -R "$("$PG_CONFIG" $folder)/." "$(sandbox_path $folder)"
  done
  rm -f "$(sandbox_path --sharedir)"/extension/incremental_load* \
    "$(sandbox_path --pkglibdir)"/incremental_load.*
  chmod -R a+rX "$SANDBOX"
}

sandbox_install_extension() {
  make -s --no-print-directory install DESTDIR="$SANDBOX/install" >&2
}

sandbox_remove() {
  local pid_file
  [[ -d ${SANDBOX:-} ]] || return 0
  for pid_file in "$SANDBOX"/*/data/postmaster.pid; do
    [[ -e $pid_file ]] || continue
    as_server_user pg_ctl -s -D "${pid_file%/*}" -m immediate stop || true
  done
  rm -rf "$SANDBOX"
}

# Builds the extension into a new sandbox that ends with the calling script.
sandbox_for_this_script() {
  make_quietly all
  unset SANDBOX
  trap sandbox_remove EXIT
  trap 'exit 130' INT TERM HUP
  sandbox_create
  sandbox_install_extension
}

has_extension() {
  [[ -e $(sandbox_path --sharedir)/extension/$1.control ]]
}

# server_init NAME [SETTING...]: a new cluster with PostgreSQL's defaults and these settings.
server_init() {
  make_server_directory "$1"
  as_server_user initdb -D "$SANDBOX/$1/data" -U postgres -A trust -E UTF8 --locale=C \
    --no-sync >/dev/null
  server_configure "$@"
}

# server_configure NAME [SETTING...]: gives the data folder its own socket and these settings.
server_configure() {
  printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$SANDBOX/$1'" "port = 5432" \
    "${@:2}" >>"$SANDBOX/$1/data/postgresql.conf"
}

# server_init_for_tests NAME [SETTING...]: quick, not durable, and with all that tests use.
server_init_for_tests() {
  local settings=("fsync = off" "max_prepared_transactions = 10" "wal_level = logical"
    "timezone = 'UTC'" "log_line_prefix = '%m [%p] %a '")
  if has_extension pg_cron; then
    settings+=("shared_preload_libraries = 'pg_cron'" "cron.database_name = 'postgres'"
      "cron.host = '$SANDBOX/$1'")
  fi
  server_init "$1" "${settings[@]}" "${@:2}"
}

# A library built with SANITIZE=1 needs the sanitizers' runtime loaded before all else.
sanitizer_environment() {
  [[ -n ${SANITIZE:-} ]] || return 0
  local starter=$SANDBOX/start_sanitizer.so
  [[ -e $starter ]] ||
    g++ -shared -fPIC -Wl,-z,initfirst -o "$starter" scripts/compat/start_sanitizer.cpp
  echo "LD_PRELOAD=$(g++ -print-file-name=libasan.so):$(g++ -print-file-name=libstdc++.so):$starter"
  echo "ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1"
  echo "UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1"
}

# upgrade_cluster OLD_BIN OLD_DATA NAME: pg_upgrade into that stopped server.
upgrade_cluster() {
  local environment
  mapfile -t environment < <(sanitizer_environment)
  as_server_user env -C "$SANDBOX/$3" "${environment[@]}" pg_upgrade --no-sync -U postgres \
    -b "$1" -B "$SANDBOX_BIN" -d "$2" -D "$SANDBOX/$3/data" >"$SANDBOX/upgrade.log" ||
    die "$(tail -n 15 "$SANDBOX/upgrade.log" "$SANDBOX/$3"/data/pg_upgrade_output.d/*/log/*dump*.log)"
}

server_start() {
  local environment
  mapfile -t environment < <(sanitizer_environment)
  as_server_user env "${environment[@]}" \
    pg_ctl -s -w -D "$SANDBOX/$1/data" -l "$SANDBOX/$1/server.log" start </dev/null ||
    die "Server $1 did not start: $(tail -n 20 "$SANDBOX/$1/server.log")"
}

# server_stop NAME [MODE]
server_stop() {
  as_server_user pg_ctl -s -w -D "$SANDBOX/$1/data" -m "${2:-fast}" stop
}

server_is_running() {
  as_server_user pg_ctl -D "$SANDBOX/$1/data" status >/dev/null 2>&1
}

# Points psql and every other libpq client at this server.
server_use() {
  export PGHOST=$SANDBOX/$1 PGPORT=5432 PGDATABASE=postgres
}
