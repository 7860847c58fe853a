#include "reader/catalog/sizes.hpp"

#include <cmath>
#include <sstream>

#include "pg/catalog/relation.hpp"
#include "plan/analysis/sizes.hpp"

extern "C" {
#include <catalog/pg_statistic.h>
#include <utils/date.h>
#include <utils/timestamp.h>
}

namespace incremental_load::reader {
namespace {

constexpr double kGrowthThatRenews = 4;
// No stage is made on a guess.
constexpr double kShareWithoutStatistics = 1e-12;

struct ColumnSizes {
  double share = 0;
  double span = 0;
};

// Server code. In seconds for a time, and NaN for a type without a scale.
double on_scale(Datum value, Oid type) {
  switch (type) {
    case INT2OID:
      return DatumGetInt16(value);
    case INT4OID:
      return DatumGetInt32(value);
    case INT8OID:
      return static_cast<double>(DatumGetInt64(value));
    case FLOAT4OID:
      return DatumGetFloat4(value);
    case FLOAT8OID:
      return DatumGetFloat8(value);
    case NUMERICOID:
      return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));
    case DATEOID:
      return static_cast<double>(DatumGetDateADT(value)) * SECS_PER_DAY;
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
      return static_cast<double>(DatumGetTimestamp(value)) / USECS_PER_SEC;
    default:
      return NAN;
  }
}

// Server code. The share is the chance that two rows agree, so that a frequent value counts for
// more.
ColumnSizes sizes_in(HeapTuple statistics, double rows) {
  const FormData_pg_statistic& form = *reinterpret_cast<Form_pg_statistic>(GETSTRUCT(statistics));
  double others = form.stadistinct < 0 ? -form.stadistinct * rows : form.stadistinct;
  double rest = 1 - form.stanullfrac;
  ColumnSizes sizes{static_cast<double>(form.stanullfrac) * form.stanullfrac};
  double lowest = INFINITY;
  double highest = -INFINITY;
  for (const int kind : {STATISTIC_KIND_MCV, STATISTIC_KIND_HISTOGRAM}) {
    AttStatsSlot slot;
    const int parts = ATTSTATSSLOT_VALUES | (kind == STATISTIC_KIND_MCV ? ATTSTATSSLOT_NUMBERS : 0);
    if (!get_attstatsslot(&slot, statistics, kind, InvalidOid, parts)) continue;
    const Oid type = getBaseType(slot.valuetype);
    for (int i = 0; i < slot.nvalues; ++i) {
      lowest = std::fmin(lowest, on_scale(slot.values[i], type));
      highest = std::fmax(highest, on_scale(slot.values[i], type));
    }
    for (int i = 0; i < slot.nnumbers; ++i) {
      sizes.share += static_cast<double>(slot.numbers[i]) * slot.numbers[i];
      rest -= slot.numbers[i];
    }
    others -= slot.nnumbers;
    free_attstatsslot(&slot);
  }
  sizes.share += rest * rest / std::max(others, 1.0);
  if (std::isfinite(highest - lowest)) sizes.span = highest - lowest;
  return sizes;
}

std::optional<ColumnSizes> measure(Oid relation, AttrNumber number, bool has_children,
                                   double rows) {
  return pg::call([&]() -> std::optional<ColumnSizes> {
    HeapTuple statistics = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(relation),
                                           Int16GetDatum(number), BoolGetDatum(has_children));
    if (!HeapTupleIsValid(statistics)) return std::nullopt;
    const ColumnSizes sizes = sizes_in(statistics, rows);
    ReleaseSysCache(statistics);
    return sizes;
  });
}

// Autovacuum analyzes no partitioned table, so its largest partition speaks for it.
Oid largest_child(Oid relation) {
  const std::vector<Oid> all = pg::with_descendants(relation);
  return std::ranges::max(all, {}, [](Oid each) { return pg::present_rows(each, false); });
}

// The rows, and for each analyzed column its number, share and span.
std::string measured_sizes(Oid relation, bool has_children, const plan::Source& source,
                           double rows) {
  std::ostringstream text;
  text.precision(2);
  text << rows;
  std::optional<Oid> child;
  for (const plan::Attribute& attribute : source.attributes) {
    const auto number = static_cast<AttrNumber>(attribute.number);
    std::optional<ColumnSizes> sizes = measure(relation, number, has_children, rows);
    if (!sizes && has_children) {
      if (!child) child = largest_child(relation);
      const AttrNumber own =
          pg::call([&] { return get_attnum(*child, get_attname(relation, number, false)); });
      sizes = measure(*child, own, false, pg::present_rows(*child, false));
    }
    if (sizes) text << ' ' << number << ' ' << sizes->share << ' ' << sizes->span;
  }
  return text.str();
}

}  // namespace

void describe_sizes(Oid relation, bool has_children, plan::Source& source,
                    std::string& remembered) {
  const double rows = pg::present_rows(relation, has_children);
  const bool has_columns = remembered.find(' ') != std::string::npos;
  const bool has_grown = rows > kGrowthThatRenews * std::strtod(remembered.c_str(), nullptr);
  if (rows > plan::kLongGroup && (has_grown || !has_columns)) {
    const std::string now = measured_sizes(relation, has_children, source, rows);
    if (has_grown || now.find(' ') != std::string::npos) remembered = now;
  }
  if (rows <= plan::kLongGroup && has_grown) remembered = std::to_string(std::llround(rows));
  std::istringstream text(remembered);
  text >> source.rows;
  // A column has no more values than its table has rows, which tells much of a small one.
  const bool is_small = source.rows >= 1 && source.rows <= plan::kLongGroup;
  for (plan::Attribute& attribute : source.attributes)
    attribute.share = is_small ? 1 / source.rows : kShareWithoutStatistics;
  int number = 0;
  for (ColumnSizes sizes; text >> number >> sizes.share >> sizes.span;) {
    const auto attribute = std::ranges::find(source.attributes, number, &plan::Attribute::number);
    if (attribute == source.attributes.end()) continue;
    attribute->share = std::clamp(sizes.share, kShareWithoutStatistics, 1.0);
    attribute->span = sizes.span;
  }
}

}  // namespace incremental_load::reader
