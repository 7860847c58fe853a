#!/usr/bin/env bash
# Runs the ```sql blocks of each page of the manual, top to bottom, on a new server. Each result
# table that a page shows must be among what they print.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
shopt -s nullglob

# blocks_of PAGE [PATTERN]: all other lines are blanked, so that errors have the page's line numbers.
# So are the blocks that match the pattern.
blocks_of() {
  awk -v unwanted="${2:-}" '
    /^ *```/ && inside {
      if (unwanted != "" && block ~ unwanted) {
        print "skipped: the block before " FILENAME ":" FNR " needs pg_cron" >"/dev/stderr"
        gsub(/[^\n]/, "", block)
      }
      printf "%s", block
      inside = 0
    }
    inside { block = block $0 "\n"; next }
    /^ *```sql *$/ { inside = 1; block = "" }
    { print "" }' "$1"
}

# results_of PAGE: its ```text blocks that have psql's ruler, each ended by a NUL.
results_of() {
  awk '
    /^```/ && inside { if (block ~ /\n-+(\+-+)*\n/) printf "%s%c", block, 0; inside = 0 }
    inside { block = block $0 "\n" }
    /^```text$/ { inside = 1; block = "" }' "$1"
}

extensions=(incremental_load)
unwanted='schedule\\(|cron\\.|pg_cron;'
if has_extension pg_cron; then extensions+=(pg_cron) unwanted=; fi

pages_run=0
for page in README.md docs/*.md; do
  script=$(blocks_of "$page" "$unwanted")
  [[ -n $script ]] || continue
  echo "$page"
  server=page_$((++pages_run))
  start_another_server "$server"
  for extension in "${extensions[@]}"; do
    grep -qi "CREATE EXTENSION $extension" <<<"$script" ||
      on "$server" sql "CREATE EXTENSION $extension"
  done
  output=$(PGOPTIONS='-c client_min_messages=error' on "$server" \
    psql -X -q -v ON_ERROR_STOP=1 -P footer=off -f - <<<"$script" | sed 's/ *$//') || die "The SQL of $page failed."
  while IFS= read -r -d '' result; do
    [[ $output$'\n' == *"$result"* ]] || die "$page shows"$'\n'"$result"$'\n'"but its SQL prints"$'\n'"$output"
  done < <(results_of "$page")
  server_stop "$server" immediate
  rm -r "${SANDBOX:?}/$server"
done
((pages_run > 0)) || die "No page has an SQL block."
