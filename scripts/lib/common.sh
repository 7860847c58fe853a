# shellcheck shell=bash
# What every script needs. Sourcing this moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
export PG_CONFIG=${PG_CONFIG:-pg_config}

# The exit status of a test that could not run here.
export SKIPPED_STATUS=77

die() {
  echo "$*" >&2
  exit 1
}

# The folder that the Makefile builds into, for this PG_CONFIG.
build_directory() {
  make -s --no-print-directory build-directory
}

# Runs make on all cores, unless the calling make was given a number of jobs.
make_quietly() {
  local jobs=("-j$(nproc)")
  [[ ${MAKEFLAGS:-} != *-j* ]] || jobs=()
  make -s --no-print-directory "${jobs[@]}" "$@" >&2
}

# The CMake build, which has the unit tests and the libpq programs.
PROGRAMS=build/programs${WERROR:+-werror}

configure_programs() {
  [[ -e $PROGRAMS/Makefile ]] ||
    cmake -S . -B "$PROGRAMS" -G 'Unix Makefiles' -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O0 \
      -DCMAKE_COMPILE_WARNING_AS_ERROR="${WERROR:-0}" -DCMAKE_RULE_MESSAGES=OFF \
      -DCMAKE_TARGET_MESSAGES=OFF >/dev/null
  cmake "$PROGRAMS" >/dev/null
}

# build_program NAME: builds $PROGRAMS/NAME.
build_program() {
  configure_programs
  make_quietly -C "$PROGRAMS" "$1"
}
