#!/usr/bin/env bash
# The package in dbt/, under the real dbt and as an ordinary role.

# shellcheck source=scripts/lib/scenario.sh
source "$(dirname "$0")/../../scripts/lib/scenario.sh" || exit
command -v dbt >/dev/null || skip "dbt is not installed; it needs dbt-core and dbt-postgres"

project=$SANDBOX/project
mkdir -p "$project"/{models,seeds}
export DBT_PROJECT_DIR=$project DBT_PROFILES_DIR=$project DBT_SEND_ANONYMOUS_USAGE_STATS=false DBT_USE_COLORS=false
cat >"$project/profiles.yml" <<YAML
shop:
  target: test
  outputs:
    test: {type: postgres, host: "$PGHOST", port: $PGPORT, user: analyst, password: "", dbname: postgres,
           schema: mart, threads: 4}
YAML
printf 'name: shop\nprofile: shop\n' >"$project/dbt_project.yml"
printf 'packages:\n  - local: %s/dbt\n' "$PWD" >"$project/packages.yml"

# model NAME CONFIG SELECT
model() { printf '{{ config(%s) }}\n%s\n' "$2" "$3" >"$project/models/$1.sql"; }
load() { model "$1" "materialized='incremental_load'${2:+, $2}" "$3"; }

# build ARGUMENT...
build() { dbt "$@" >"$project/output" 2>&1 || die "dbt $* failed: $(cat "$project/output")"; }
failing_build() { ! dbt "$@" >"$project/output" 2>&1 || die "dbt $* passed: $(cat "$project/output")"; }
printed() { grep -qE -- "$1" "$project/output" || die "dbt did not print $1: $(cat "$project/output")"; }
reported() { printed "OK created .* mart\.$1 \.* \[$2 in "; }

columns_of() {
  echo "SELECT string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid = 'mart.$1'::regclass AND attnum > 0 AND NOT attisdropped"
}
indexes="SELECT string_agg(regexp_replace(indexdef, '.* USING ', ''), ', ' ORDER BY indexname)
         FROM pg_indexes WHERE tablename = 'spend'"
readers="SELECT has_table_privilege('sales', 'mart.spend', 'SELECT'), has_table_privilege('audit', 'mart.spend', 'SELECT')"

sql "CREATE ROLE analyst LOGIN; CREATE ROLE sales; CREATE ROLE audit;
     GRANT CREATE ON DATABASE postgres TO analyst; GRANT CREATE ON SCHEMA public TO analyst"
export PGUSER=analyst
sql "CREATE TABLE sale (id int PRIMARY KEY, customer_id int, amount int); CREATE INDEX ON sale (customer_id);
     INSERT INTO sale SELECT n, n % 2000, 1 FROM generate_series(1, 20000) n; ANALYZE sale;
     CREATE TABLE hook_log (n serial, note text)"
printf 'id,name\n1,Ada\n2,Ben\n3,Cy\n' >"$project/seeds/customer.csv"
model sales "materialized='view'" "select * from public.sale"
model names "materialized='table'" "select id, upper(name) as name from {{ ref('customer') }}"
spend="select customer_id, sum(amount) as total, count(*) as sales, 'it''s 100% \\ \$\$' as note
       from {{ ref('sales') }} group by 1 -- ends in a comment"
hooks="pre_hook=\"insert into public.hook_log (note) values ('pre')\",
       post_hook=\"insert into public.hook_log (note) select count(*) from {{ this }}\""
load spend "unique_key='customer_id', history='table', max_deletes='10%', $hooks, indexes=[{'columns': ['total']}],
            grants={'select': ['sales']}, persist_docs={'relation': true, 'columns': true}" "$spend"
load named "unique_key='id, name'" \
  "select n.id, name, total from {{ ref('names') }} n join {{ ref('spend') }} on customer_id = n.id"
load versions "unique_key=['id'], meta={'incremental_load': {'history': 'scd2', 'column_names': {'valid_to': 'until'}}}" \
  "select * from {{ ref('customer') }}"
load bound "" "select id, amount::bigint from {{ ref('sales') }} where id < 10"
model report "materialized='view'" "select * from {{ ref('spend') }}"
cat >"$project/models/models.yml" <<'YAML'
models:
  - name: spend
    description: What each customer has spent.
    columns: [{name: total, description: In cents., data_tests: [not_null]}]
  - name: bound
    config: {contract: {enforced: true}}
    columns:
      - {name: id, data_type: int, constraints: [{type: primary_key}]}
      - {name: amount, data_type: bigint, constraints: [{type: check, expression: amount > 0}]}
YAML

all_equal() {
  expect_same_rows "SELECT customer_id, total FROM mart.spend" "SELECT customer_id, sum(amount) FROM sale GROUP BY 1"
  expect_same_rows "TABLE mart.named" "SELECT c.id, upper(name), sum(amount) FROM mart.customer c
                                       JOIN sale ON customer_id = c.id GROUP BY 1, 2"
}

echo "The first build"
build deps
build build
reported spend "full: 2000 inserted"
printed "spend was computed in full: there is no bookmark yet"
all_equal
expect "SELECT DISTINCT note FROM mart.spend" "it's 100% \\ \$\$"
expect "SELECT obj_description('mart.spend'::regclass), col_description('mart.spend'::regclass, 2)" \
  "What each customer has spent.|In cents."
expect "SELECT string_agg(note, ' ' ORDER BY n) FROM hook_log" "pre 2000"
expect "$readers" "t|f"
expect "SELECT string_agg(contype::text, '' ORDER BY contype) FROM pg_constraint
        WHERE conrelid = 'mart.bound'::regclass AND contype <> 'n'" cp
table=$(sql "SELECT 'mart.spend'::regclass::oid")
first_indexes=$(sql "$indexes")

echo "dbt replaces the view, the seed and the table under the loads"
sql "UPDATE sale SET amount = 5 WHERE id = 1; DELETE FROM sale WHERE customer_id = 9; INSERT INTO sale VALUES (0, 2001, 1)"
printf 'id,name\n1,Ada\n2,Bo\n3,Cy\n' >"$project/seeds/customer.csv"
build build
reported spend "incremental: 1 inserted, 1 updated, 1 deleted"
reported versions "incremental: 1 updated"
grep -q '"code": "INCREMENTAL", "rows_affected": 3' "$project/target/run_results.json"
expect "SELECT rows_read < 200 FROM incremental_load.runs WHERE target = $table ORDER BY run_id DESC LIMIT 1" t
expect "SELECT name FROM mart.versions WHERE until IS NOT NULL" Ben
expect "$indexes" "$first_indexes"
all_equal

echo "A breached threshold undoes the hooks too, and --full-refresh passes it"
sql "DELETE FROM sale WHERE customer_id > 1000; TRUNCATE hook_log"
failing_build run --select spend
printed max_deletes
expect "SELECT count(*), (SELECT count(*) FROM hook_log) FROM mart.spend" "2000|0"
build build --full-refresh
reported spend "full: 1000 deleted"
expect "SELECT count(*) FROM mart.versions" 4
all_equal

echo "--empty leaves the rows"
build run --empty --select spend versions
expect "SELECT count(*), (SELECT count(*) FROM mart.versions) FROM mart.spend" "1000|4"

echo "A changed model keeps its table and its history"
spend="select customer_id, sum(amount)::numeric as total, max(id) as latest from {{ ref('sales') }} group by 1"
load spend "unique_key='customer_id', history='table', stamp_column='changed_at',
            indexes=[{'columns': ['latest'], 'unique': true}], grants={'select': ['audit']}" "$spend"
load versions "unique_key='id', history='scd2', column_names={'valid_to': 'until'}" "select id from {{ ref('customer') }}"
build build
expect "SELECT 'mart.spend'::regclass::oid" "$table"
expect "$(columns_of spend)" "customer_id integer, total numeric, changed_at timestamp with time zone, latest integer"
expect "SELECT total, sales FROM mart.spend_history WHERE customer_id = 1 ORDER BY valid_to LIMIT 1" "10|10"
expect "SELECT name FROM mart.versions WHERE until IS NOT NULL" Ben
expect "SELECT count(*) FILTER (WHERE indexdef ~ 'total'), count(*) FILTER (WHERE indexdef ~ 'UNIQUE.*latest')
        FROM pg_indexes WHERE tablename = 'spend'" "0|1"
expect "$readers" "f|t"
expect "SELECT count(latest) FROM mart.report" 1000
all_equal

echo "To a table and a view, and back"
history=$(sql "SELECT count(*) FROM mart.spend_history")
model spend "materialized='table', indexes=[{'columns': ['latest']}]" "$spend"
model bound "materialized='view'" "select id, amount::bigint from {{ ref('sales') }} where id < 10"
sql "UPDATE sale SET amount = 6 WHERE id = 1"
build build
expect "SELECT string_agg(target::text, ' ' ORDER BY target::text) FROM incremental_load.loads" "mart.named mart.versions"
all_equal
load spend "unique_key='customer_id', history='table'" "$spend"
load bound "" "select id, amount::bigint from {{ ref('sales') }} where id < 10"
sql "UPDATE sale SET amount = 7 WHERE id = 1"
build build
reported spend "full: 1 updated"
expect "SELECT count(*) - 1 FROM mart.spend_history" "$history"
expect "$indexes" "btree (customer_id)"
all_equal

echo "A new type or name loses nothing that the query cannot give again"
sql "CREATE TABLE price (id int PRIMARY KEY, cost numeric, code int); INSERT INTO price VALUES (1, 1.25, 1), (2, 2, 2)"
frozen="unique_key='id', frozen_where='id = 1'"
logged="unique_key='id', history='table', indexes=[{'columns': ['code'], 'unique': true}]"
load frozen "$frozen" "select id, cost from public.price"
load logged "$logged" "select * from public.price"
build run --select frozen logged
load named "" "select 7 as name, id from {{ ref('names') }}"
load frozen "$frozen" "select id, cost::int from public.price"
load logged "$logged" "select id, cost::text, code from public.price"
sql "UPDATE price SET cost = 3 WHERE id = 2"
failing_build run --select named frozen logged
printed 'column "cost" of mart.frozen has earlier values that do not fit type integer'
expect "SELECT pg_typeof(name), count(*) FROM mart.named GROUP BY 1" "integer|3"
expect "SELECT pg_typeof(cost), cost FROM mart.logged_history" "text|2"
load frozen "$frozen" "select id, cost::int as whole from public.price"
load named "" "select id, 7 as name from {{ ref('names') }}"
sql "UPDATE price SET code = 3 - code"
build run --select named frozen logged --full-refresh
expect "SELECT cost FROM mart.frozen WHERE id = 1" 1.25
expect "SELECT code FROM mart.logged WHERE id = 1" 2
expect "$(columns_of named)" "id integer, name integer"

echo "Bad configs"
load typo "meta={'incremental_load': {'histroy': 'table'}}" "select 1 as id"
load unitless "target_lag=5" "select 1 as id"
load no_such_key "unique_key='di'" "select 1 as id"
load named "on_schema_change='fail'" "select id from {{ ref('names') }}"
load at_commit "on_commit=true" "select id from {{ ref('sales') }}"
failing_build run --select typo unitless no_such_key named at_commit
printed "on_commit cannot be used over the view sales"
printed "Unknown option in meta.incremental_load: histroy"
printed "target_lag needs a unit"
printed 'column "di"'
printed "These columns differ between the model and its table: name"
PGUSER=postgres sql "SET client_min_messages = warning; DROP EXTENSION incremental_load CASCADE"
failing_build run --select named
printed "CREATE EXTENSION incremental_load"
