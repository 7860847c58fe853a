# shellcheck shell=bash
# What every script needs. Sourcing this moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
export PG_CONFIG=${PG_CONFIG:-pg_config}

die() {
  echo "$*" >&2
  exit 1
}

# The folder that the Makefile builds into, for this PG_CONFIG.
build_directory() {
  make -s --no-print-directory build-directory
}

# Builds on all cores, unless the calling make was given a number of jobs.
build_extension() {
  local jobs=("-j$(nproc)")
  [[ ${MAKEFLAGS:-} != *-j* ]] || jobs=()
  make -s --no-print-directory "${jobs[@]}" all >&2
}
