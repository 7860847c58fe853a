#include "fuzz/query/histories.hpp"

#include "fuzz/query/grammar.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

// Every result is determined: an order that has ties covers all that is shown of a row, and what
// floats would round differently is scaled away from the halves and then cut short.
// NOLINTBEGIN(bugprone-suspicious-missing-comma): a long pattern takes several lines
const Rules kHistoryRules = {
    {"unit", {"minute", "hour", "hour", "day", "day", "week", "month", "quarter", "year"}},
    {"zone", {"Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "UTC"}},
    {"length", {"30 minutes", "1 hour", "2 hours", "1 day", "24 hours", "7 days"}},
    {"shift", {"+ interval '<length>'", "- interval '<length>'", "+ interval '1 month'"}},
    {"time",
     {"@.at", "@.at", "@.at", "@.ts", "(@.at AT TIME ZONE '<zone>')",
      "(@.ts AT TIME ZONE '<zone>')", "@.at::timestamp", "@.ts::timestamptz", "(<time> <shift>)",
      "@.d::timestamp"}},
    {"bucket",
     {"date_trunc('<unit>', <time>)",
      "date_trunc('<unit>', <time>)::date",
      "date_trunc('<unit>', @.at, '<zone>')",
      "date_bin('<length>', <time>, '2001-01-01 00:10')",
      "<time>::date",
      "(<time>::date + 1)",
      "extract(year FROM <time>)::float8",
      "to_timestamp(floor(extract(epoch FROM <time>) / 7200) * 7200)",
      "floor(date_part('epoch', <time>) / 3600)",
      "to_char(<time>, '<format>')",
      "to_char(<time>, 'YYYYMMDD')::int",
      "<time>::date::text",
      "date_trunc('month', @.d)",
      "(@.b / 2)",
      "((@.b - 3) / 2)",
      "(@.b - @.b % 3)",
      "((5 - @.b) / 2)",
      "(floor(@.x) + 0)",
      "ceil(@.n / 2)",
      "round(@.n)",
      "floor(@.x * 0.7::real + 1234567::real)",
      "width_bucket(extract(epoch FROM @.at), 1.70e9, 1.72e9, 50)",
      "trunc(@.n, -1)",
      "((@.d - date '2024-01-01') / 7)",
      "width_bucket(@.b::numeric, 1, 5, 2)"}},
    {"format", {"YYYY-MM", "YYYY-MM-DD", "YYYY-MM-DD HH24:00", "DD.MM.YYYY", "Mon YYYY", "YYYY"}},
    {"of_float", {"var_pop", "var_samp", "stddev", "stddev_pop"}},
    {"of_pair",
     {"covar_pop", "covar_samp", "regr_slope", "regr_intercept", "regr_sxx", "regr_sxy", "regr_syy",
      "regr_avgx", "regr_avgy", "regr_count", "corr", "regr_r2"}},
    {"finite", {"CASE WHEN @.x - @.x = 0 THEN @.x END"}},
    {"only", {"", "", "", " FILTER (WHERE @.b > 1)"}},
    {"call",
     {"count(*)<only>", "count(@.b)", "sum(@.n)<only>", "avg(@.b)", "sum(@.x)<only>", "avg(@.x)",
      "sum(@.x::real)", "min(@.at)<only>", "max(@.at)", "max(@.b)", "min(@.x)",
      "<of_float>(@.n)<only>", "<of_float>(@.b)", "count(DISTINCT @.d)",
      "round((<of_float>(@.x)<only> * 1.2345671)::numeric, 5)",
      "round((<of_pair>(<finite>, @.b)<only> * 1.2345671)::numeric, 5)",
      "array_agg(DISTINCT @.b ORDER BY @.b DESC)<only>",
      "string_agg(DISTINCT @.b::text, ',' ORDER BY @.b::text)",
      "percentile_disc(0.5) WITHIN GROUP (ORDER BY @.b)"}},
    {"key", {"at", "at", "ts", "d", "x", "b"}},
    {"way", {"", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"}},
    {"by", {"", "PARTITION BY x.a", "PARTITION BY x.a", "PARTITION BY x.a, x.id % 2"}},
    {"few", {"1", "2", "3"}},
    {"end", {"CURRENT ROW", "CURRENT ROW", "<few> FOLLOWING", "1 PRECEDING"}},
    {"except", {"", "", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE TIES", " EXCLUDE GROUP"}},
    {"rows",
     {"ROWS UNBOUNDED PRECEDING", "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
      "ROWS BETWEEN <few> PRECEDING AND <end><except>", "ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING",
      "<peers>"}},
    {"peers", {"", "", "GROUPS BETWEEN <few> PRECEDING AND <end><except>"}},
    {"fold",
     {"sum(x.b)<only>", "count(*)", "count(x.b)<only>", "avg(x.b)", "min(x.b)", "max(x.[key])",
      "bool_or(x.b > 2)", "sum(x.b * 0.5::float8)", "avg(x.b::float8)"}},
    {"in_order",
     {"lag(x.b) OVER w", "lag(x.[key], <few>) OVER w", "lead(x.b, <few>, -1) OVER w",
      "row_number() OVER w", "<fold> OVER (w <rows>)", "<fold> OVER (w <rows>)",
      "first_value(x.b) OVER (w <rows>)", "last_value(x.b) OVER (w <rows>)", "rank() OVER w",
      "array_agg(x.b) OVER (w ROWS <few> PRECEDING)"}},
    {"with_ties",
     {"rank() OVER w", "dense_rank() OVER w", "<fold> OVER (w <peers>)", "sum(x.n) OVER w",
      "sum(x.x) OVER w", "avg(x.n) OVER w"}},
    {"range",
     {"x.at<way> RANGE BETWEEN interval '<length>' PRECEDING AND interval '<length>' FOLLOWING",
      "x.at<way> RANGE interval '<length>' PRECEDING",
      "x.d<way> RANGE interval '1 month' PRECEDING",
      "x.ts<way> RANGE BETWEEN CURRENT ROW AND interval '<length>' FOLLOWING<except>",
      "x.b<way> RANGE BETWEEN <few> PRECEDING AND <end>", "x.n<way> RANGE 1.5 PRECEDING",
      "x.x<way> RANGE BETWEEN 0.5 PRECEDING AND 1 FOLLOWING"}},
    {"where", {"", "", "", " WHERE x.id > 1", " WHERE x.a IS NOT NULL"}},
    {"join", {"JOIN", "LEFT JOIN"}},
    {"same", {"y.a = x.a AND ", "y.a = x.a AND ", ""}},
    {"moment", {"at", "at", "ts", "d", "b"}},
    {"nearest",
     {"y.[moment] <= x.[moment] ORDER BY y.[moment] DESC",
      "y.[moment] < x.[moment] ORDER BY y.[moment] DESC NULLS LAST",
      "y.[moment] >= x.[moment] ORDER BY y.[moment]"}},
    {"begin", {"y.at", "y.ts", "y.d", "y.at::date"}},
    {"finish", {"at", "ts", "d"}},
    {"as_day", {"", "", "::date"}},
    {"during",
     {"<begin> <= x.[finish] AND (y.at IS NULL OR y.at<as_day> > x.[finish])",
      "(x.[finish] < y.ts<as_day> OR y.ts IS NULL) AND x.[finish] >= <begin>",
      "(y.d IS NULL OR y.d <= x.[finish]) AND x.[finish] < <begin>",
      "x.[finish] BETWEEN <begin> AND y.d + <few>",
      "x.[finish] >= y.d - 30 AND x.[finish] < coalesce(y.ts, '9999-12-31')"}},
    {"buckets",
     {"SELECT <bucket> AS k, <call> AS v FROM {0} x<where> GROUP BY 1",
      "SELECT x.a, <bucket> AS k, percentile_disc(0.5) WITHIN GROUP (ORDER BY x.b) FROM {0} x "
      "GROUP BY 1, 2",
      "SELECT <bucket> AS k, array_agg(x.id ORDER BY x.id) FROM {0} x GROUP BY 1",
      "SELECT x.id, y.b FROM {0} x <join> {1} y ON <same>[bucket] = [bucket y]",
      "SELECT y.k, <call> AS v FROM (SELECT DISTINCT [bucket y] AS k FROM {1} y) y <join> {0} x "
      "ON [bucket] = y.k GROUP BY 1",
      "SELECT x.id, (SELECT <call y> FROM {1} y WHERE [bucket y] = [bucket]) AS v FROM {0} x",
      "SELECT x.id, x.b, sum(x.b) OVER (PARTITION BY <bucket>) FROM {0} x",
      "SELECT x.id FROM {0} x WHERE [bucket] >= (SELECT max([bucket y]) FROM {1} y)"}},
    {"groups",
     {"SELECT x.a, <call> AS v, <call> AS w, <call> AS u FROM {0} x<where> GROUP BY 1",
      "SELECT <call> AS v, <call> AS w FROM {0} x",
      "SELECT y.id, y.b, count(DISTINCT x.b), <call> AS v FROM {1} y <join> {0} x ON x.a = y.id "
      "GROUP BY 1, 2",
      "SELECT y.id, y.d, count(DISTINCT x.d) FROM {0} x <join> {1} y ON x.a = y.id GROUP BY 1, 2",
      "SELECT y.b, <call> AS v, <call> AS w FROM {1} y <join> {0} x ON x.a = y.id GROUP BY 1",
      "SELECT y.b, x.d, <call> AS v, <call y> AS w FROM {0} x <join> {1} y ON x.a = y.a GROUP BY "
      "1, 2",
      "SELECT y.b, count(*), sum(coalesce(x.b, 1)), sum(x.b * y.a) AS v FROM {1} y "
      "LEFT JOIN {0} x ON x.a = y.a AND x.id > 0 GROUP BY 1",
      "SELECT y.id, (SELECT <call> FROM {0} x WHERE x.a = y.id) AS v, "
      "EXISTS (SELECT FROM {0} x WHERE x.a = y.a AND x.b > 1) FROM {1} y",
      "SELECT y.id, y.b, x.b AS v FROM {1} y LEFT JOIN {0} x ON x.a = y.a AND x.b > <few> "
      "WHERE x.id IS NULL",
      "SELECT x.id, y.v FROM {0} x <join> (SELECT y.a, <call y> AS v FROM {1} y GROUP BY 1) y "
      "USING (a)"}},
    {"windows",
     {"SELECT x.a, x.id % 2 AS p, x.[key] AS k, x.b, <in_order> AS v, <in_order> AS u FROM {0} "
      "x<where> "
      "WINDOW w AS (<by> ORDER BY x.[key]<way>, x.b<way>, x.a, x.id % 2)",
      "SELECT x.id, x.a, x.[key] AS k, x.b, <in_order> AS v FROM {0} x "
      "WINDOW w AS (<by> ORDER BY x.[key]<way>, x.id<way>, x.a, x.b)",
      "SELECT x.id, x.a, <with_ties> AS v, <with_ties> AS u FROM {0} x<where> "
      "WINDOW w AS (<by> ORDER BY x.[key]<way>)",
      "SELECT x.id, x.a, <fold> OVER (<by> ORDER BY <range>) AS v FROM {0} x",
      "SELECT x.id, <in_order> AS v FROM {0} x<where> "
      "WINDOW w AS (PARTITION BY x.a ORDER BY x.[key]<way>, x.id<way>, x.b)",
      "SELECT x.id, <with_ties> AS v FROM {0} x WINDOW w AS (PARTITION BY x.a ORDER BY "
      "x.[key]<way>)",
      "SELECT x.a, x.[key], row_number() OVER w, lag(x.[key]) OVER w FROM {0} x "
      "WINDOW w AS (PARTITION BY x.a ORDER BY x.[key]<way>)",
      "SELECT row_number() OVER () FROM {0} x<where>",
      "SELECT x.a, x.[key], count(*) OVER (PARTITION BY x.a ORDER BY x.a, x.[key]<way> "
      "ROWS BETWEEN <few> PRECEDING AND <end><except>) FROM {0} x",
      "SELECT a, k, sum(v) OVER (PARTITION BY a ORDER BY k<way>), lag(v) OVER (PARTITION BY a "
      "ORDER BY k) FROM (SELECT x.a, <bucket> AS k, sum(x.b) AS v FROM {0} x GROUP BY 1, 2) g"}},
    {"first_rows",
     {"SELECT DISTINCT ON (x.a) x.a, x.[key] AS k, x.b FROM {0} x<where> ORDER BY x.a, "
      "x.[key]<way>, x.b",
      "SELECT * FROM (SELECT x.a, x.[key] AS k, x.b, row_number() OVER (<by> ORDER BY "
      "x.[key]<way>, "
      "x.b, x.a) AS r FROM {0} x<where>) r WHERE r <= <few>",
      "SELECT DISTINCT ON (x.a, y.b) x.a, y.b, x.[key] AS k FROM {0} x <join> {1} y ON x.a = y.id "
      "ORDER BY x.a, y.b, x.[key]<way>",
      "SELECT * FROM (SELECT y.b, x.id, rank() OVER (PARTITION BY y.b ORDER BY x.[key]<way>) AS r "
      "FROM {1} y JOIN {0} x ON x.a = y.a<where>) r WHERE r <= <few>",
      "SELECT id, a FROM (SELECT x.*, rank() OVER (<by> ORDER BY x.[key]<way>) AS r FROM {0} x) r "
      "WHERE r = <few>"}},
    {"in_time",
     {"SELECT x.id, y.b FROM {0} x <join> LATERAL (SELECT y.b FROM {1} y WHERE <same><nearest>, "
      "y.b "
      "LIMIT <few>) y ON true",
      "SELECT x.id, (SELECT max(y.[moment]) FROM {1} y WHERE <same>y.[moment] < x.[moment]) FROM "
      "{0} x",
      "SELECT x.id, y.b FROM {0} x <join> (SELECT a, b, at, lead(at, 1, 'infinity') OVER "
      "(PARTITION "
      "BY a ORDER BY at, b) AS until FROM {1}) y ON <same>x.at >= y.at AND x.at < y.until",
      "SELECT x.id, y.id AS other FROM {0} x <join> {1} y ON <same><during>",
      "SELECT x.d, <call y> AS v, count(*) FROM {0} x LEFT JOIN {1} y ON <same><during> GROUP BY 1",
      "SELECT y.b, <call> AS v FROM {1} y LEFT JOIN {0} x ON <same><during> GROUP BY 1",
      "SELECT x.id, y.id AS other FROM {0} x <join> {1} y ON <same>x.b BETWEEN y.id AND y.b",
      "SELECT x.id, y.b FROM {0} x <join> {1} y ON <same>x.at >= y.at AND x.at < y.at <shift>"}},
    {"mark", {"(SELECT max(z.at) FROM {1} z)", "(SELECT min(z.at) FROM {1} z WHERE z.b > 1)"}},
    {"moving",
     {"SELECT x.id, coalesce(x.at, [mark]) AS v FROM {0} x",
      "SELECT x.id, CASE WHEN x.d IS NOT NULL THEN x.at WHEN x.b = 2 THEN <mark> END AS v FROM {0} "
      "x",
      "SELECT x.id FROM {0} x WHERE coalesce(x.at, [mark]) > x.ts AND x.d + <few> < [mark]",
      "SELECT x.id FROM {0} x WHERE greatest(x.at, <mark>) > x.ts AND <mark> <shift> > x.at",
      "SELECT x.a, count(*) FILTER (WHERE x.at > <mark>), <call> AS v, "
      "array_agg(x.b ORDER BY x.b) FILTER (WHERE x.d < <mark>) FROM {0} x GROUP BY 1",
      "SELECT y.b, CASE WHEN x.at <= <mark> THEN 1 WHEN x.d = current_date THEN 2 END AS k, "
      "<call> AS v FROM {0} x <join> {1} y ON x.a = y.id GROUP BY 1, 2",
      "SELECT g, y.v FROM generate_series((SELECT min(b) FROM {0}), (SELECT max(b) FROM {1}), "
      "<few>) g "
      "<join> (SELECT x.b, <call> AS v FROM {0} x GROUP BY 1) y ON y.b = g"}},
    {"query",
     {"<buckets>", "<buckets>", "<buckets>", "<groups>", "<groups>", "<windows>", "<windows>",
      "<windows>", "<first_rows>", "<in_time>", "<moving>"}}};
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace

Query draw_history_query(support::Random& random, const Schema& schema) {
  const std::string pattern =
      support::replace_all(Grammar(kHistoryRules, random).expand("<query>"), "@", "x");
  Query query;
  query.tables = {schema.tables()[0]};
  if (pattern.find("{1}") != std::string::npos && random.percent(85)) {
    query.tables.push_back(schema.tables()[1]);
  }
  query.sql = support::fill(pattern, {query.tables.front().name, query.tables.back().name});
  return query;
}

}  // namespace incremental_load::fuzz
