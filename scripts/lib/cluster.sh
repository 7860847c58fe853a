# shellcheck shell=bash
# Throwaway servers with Citus. A node's name in the cluster is the folder of its socket.
# Source server.sh first.

# citus_settings NAME
citus_settings() {
  printf '%s\n' "shared_preload_libraries = 'citus'" "wal_level = logical" \
    "max_prepared_transactions = 200" "max_worker_processes = 16" \
    "citus.enable_statistics_collection = off" "citus.node_conninfo = 'sslmode=disable'" \
    "citus.local_hostname = '$SANDBOX/$1'" "citus.recover_2pc_interval = '1s'"
}

# node_init NAME [SETTING...]
node_init() {
  local settings
  mapfile -t settings < <(citus_settings "$1")
  server_init_for_tests "$1" "${settings[@]}" "jit = off" "${@:2}"
}

# hosts_of NAME...: separated by commas, as the test programs take them.
hosts_of() {
  local IFS=,
  echo "${*/#/$SANDBOX/}"
}
