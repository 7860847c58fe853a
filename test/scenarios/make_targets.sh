#!/usr/bin/env bash
# The standard targets of an extension, as a packager calls them.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit

version=$(sql "SELECT extversion FROM pg_extension WHERE extname = 'incremental_load'")
sql <<SQL | grep -qxF "$version $version" || die "META.json is not that of version $version."
\\set meta \`cat META.json\`
SELECT concat_ws(' ', meta->>'version', meta#>>'{provides,incremental_load,version}') FROM CAST(:'meta' AS jsonb) meta
SQL
grep -qxF "version: $version" dbt/dbt_project.yml || die "dbt/dbt_project.yml lacks version $version."
[[ $(head -n 1 debian/changelog) == *"($version)"* ]] || die "debian/changelog does not begin with $version."

files_in() { find "$1" -type f -printf '%f\n' | LC_ALL=C sort; }

staged="$SANDBOX/staged files"
make -s install DESTDIR="$staged"
diff <(files_in "$staged") <({
  printf 'incremental_load.%s\n' control so
  basename -a extension/*/ | sed 's/.*/incremental_load--&.sql/'
} | LC_ALL=C sort) || die "make install gave other files than expected."
make -s uninstall DESTDIR="$staged"
[[ -z $(files_in "$staged") ]] || die "make uninstall left $(files_in "$staged")."

# The rest is in a tree that was never built. With a compiler that fails, it cannot be.
tree="$SANDBOX/new tree"
mkdir -p "$tree/test"
cp -R Makefile incremental_load.control expected extension scripts sql src "$tree"
cp -R test/isolation "$tree/test"
cd "$tree"
find . | sort >"$SANDBOX/before"

# installcheck REGRESS_TESTS ISOLATION_TESTS
installcheck() {
  make -s -j2 installcheck CXX=false REGRESS="$1" ISOLATION="$2" >"$SANDBOX/output" 2>&1
}

expect_to_pass() {
  installcheck "$@" || die "$(<"$SANDBOX/output")"
  grep -q 'All 1 tests passed' "$SANDBOX/output" || die "$(<"$SANDBOX/output")"
  make -s clean
  find . | sort | diff "$SANDBOX/before" - || die "make clean did not restore the tree."
}

expect_to_pass comments ""
expect_to_pass "" capture_attach

echo "SELECT 'not in the expected file';" >>sql/comments.sql
! installcheck comments "" || die "make installcheck passed with a wrong result."
grep -q '1 of 1 tests failed' "$SANDBOX/output" || die "$(<"$SANDBOX/output")"
