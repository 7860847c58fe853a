#include "load/range/blind_spots.hpp"

#include "load/catalog/binding.hpp"
#include "pg/statement/statement.hpp"
#include "reader/survey/lineage.hpp"

extern "C" {
#include <utils/datetime.h>
}

namespace incremental_load::load {
namespace {

// As an interval. None for a unit below a day.
std::optional<std::string> length_of_unit(const std::string& unit) {
  static const std::map<int, std::string> kLengths = {
      {DTK_DAY, "1 day"},         {DTK_WEEK, "7 days"},          {DTK_MONTH, "1 month"},
      {DTK_QUARTER, "3 months"},  {DTK_YEAR, "1 year"},          {DTK_DECADE, "10 years"},
      {DTK_CENTURY, "100 years"}, {DTK_MILLENNIUM, "1000 years"}};
  std::string word = pg::lower_case(unit);
  int token = 0;
  if (pg::call(DecodeUnits, 0, word.data(), &token) != UNITS) return std::nullopt;
  const auto found = kLengths.find(token);
  return found == kLengths.end() ? std::nullopt : std::optional(found->second);
}

// As an interval, if the call rounds a time down.
std::optional<std::string> bucket_of(const FuncExpr& call) {
  if (call.args == NIL) return std::nullopt;
  const std::string name = pg::call(get_func_name, call.funcid);
  if (name == "date") return "1 day";
  const auto* size = INCREMENTAL_LOAD_AS(Const, static_cast<Node*>(linitial(call.args)));
  if (size == nullptr || size->constisnull) return std::nullopt;
  if (name == "date_trunc" && size->consttype == TEXTOID) {
    return length_of_unit(pg::text_of(size->constvalue));
  }
  if ((name == "date_bin" || name == "time_bucket") && size->consttype == INTERVALOID) {
    return pg::print_value(size->constvalue, INTERVALOID);
  }
  return std::nullopt;
}

// The longest among those that the column is made by, if the lookback is shorter. Today always
// lies in the window, so a lookback of zero is a choice that suits buckets of up to a day.
std::optional<std::string> find_longer_bucket(const PlannedLoad& load, const Range& range) {
  std::vector<std::string> buckets;
  reader::walk_lineage(expanded_query_of(load.definition), range.position, [&](Node* node) {
    if (const auto* call = INCREMENTAL_LOAD_AS(FuncExpr, node)) {
      if (const auto bucket = bucket_of(*call)) buckets.push_back(*bucket);
    }
    return true;
  });
  const pg::SnapshotScope snapshot;
  // The month, quarter and year before that day are as long as any.
  const std::vector<pg::TextRow> longer = pg::select_texts(
      {"SELECT b FROM unnest($1) b, CAST($2 AS interval) lookback "
       "WHERE date '2001-01-01' - lookback > date '2001-01-01' - b::interval "
       "AND (lookback > '0' OR b::interval > '1 day') ORDER BY b::interval DESC LIMIT 1",
       {},
       {{TEXTARRAYOID, pg::text_array_datum(buckets)},
        {TEXTOID, pg::text_datum(range.margin.value_or("0"))}}});
  return longer.empty() ? std::nullopt : longer.front().front();
}

}  // namespace

void mention_blind_spots(const PlannedLoad& load) {
  const auto* by_range = load.as<ByRange>();
  if (by_range == nullptr || by_range->range.is_window()) return;
  const std::optional<std::string>& overlap = by_range->range.margin;
  pg::notice(describe(load.target()) + " cannot see deletes, or rows that arrive " +
                 (overlap ? "more than " + *overlap + " " : "") + "below its watermark",
             "Run it with reload => true now and then to catch up with both.");
}

void check_lookback(const PlannedLoad& load) {
  const auto* by_range = load.as<ByRange>();
  if (by_range == nullptr || !by_range->range.is_window()) return;
  const Range& range = by_range->range;
  const std::optional<std::string> bucket = find_longer_bucket(load, range);
  if (!bucket) return;
  pg::warning("the lookback of " + describe(load.target()) + ", " + range.margin.value_or("0") +
                  ", is shorter than its buckets of " + *bucket,
              "Give a lookback of " + *bucket + " plus the time by which rows can be late.",
              "A bucket is recomputed only while its start lies in the window, so changes to it "
              "will be missed.");
}

}  // namespace incremental_load::load
