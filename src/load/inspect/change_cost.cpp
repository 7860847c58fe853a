#include "load/inspect/change_cost.hpp"

#include <cmath>

#include "load/prepare/indexes.hpp"
#include "plan/analysis/sizes.hpp"

namespace incremental_load::load {
namespace {

using ExtentKind = plan::Extent::Kind;

// Fewer are read in less time than the rest of a run takes.
constexpr double kRowsThatCost = 1000;

// The rows that a change is joined to are about as many as it writes, and a bucket stays the same
// size however long the history is.
bool costs_much(const plan::Extent& extent, bool lacks_index) {
  return extent.rows >= kRowsThatCost &&
         (lacks_index || extent.kind >= ExtentKind::kTotalledPartners);
}

// To one digit, which is all that the statistics tell.
std::string rough_count(double rows) {
  const double unit = std::pow(10, std::floor(std::log10(rows)));
  return std::to_string(std::llround(std::min(std::round(rows / unit) * unit, 1e18)));
}

}  // namespace

ChangeCost::ChangeCost(const PlannedLoad& load, const ChangePath& path) {
  for (const plan::IndexNeed& lookup : path.lookups()) {
    if (lookup.source) consider(load, lookup);
  }
}

void ChangeCost::consider(const PlannedLoad& load, const plan::IndexNeed& lookup) {
  const auto found = load.sources.tables.find(lookup.source);
  const Oid table = found != load.sources.tables.end() ? found->second.origin.relation : InvalidOid;
  const plan::Extent extent = OidIsValid(table) ? extent_in(table, lookup) : lookup.extent;
  const bool lacks_index = extent.kind != lookup.extent.kind || extent.rows != lookup.extent.rows;
  const auto weight = [](const plan::Extent& each, bool is_unindexed) {
    return std::tuple(costs_much(each, is_unindexed), each.rows > plan::kLongGroup ? each.rows : 0,
                      each.kind);
  };
  if (weight(extent, lacks_index) <= weight(extent_, is_unindexed_)) return;
  extent_ = extent;
  table_ = table;
  index_ = lacks_index ? missing_index(table, lookup) : std::nullopt;
  is_unindexed_ = index_ || (lacks_index && extent.kind == ExtentKind::kBucket);
}

std::string ChangeCost::what_is_read() const {
  std::string text = [this]() -> std::string {
    switch (extent_.kind) {
      case ExtentKind::kOneRow:
        return "only that row";
      case ExtentKind::kNeighbours:
        return "its neighbours";
      case ExtentKind::kPartners:
      case ExtentKind::kTotalledPartners:
        return "the rows that it matches";
      case ExtentKind::kBucket:
        return "its bucket";
      case ExtentKind::kRestOfPartition:
        return "its partition from there on";
      case ExtentKind::kGroup:
        return "its group";
      case ExtentKind::kPartition:
        return "its partition";
      case ExtentKind::kTable:
        return "everything in " +
               (OidIsValid(table_) ? pg::quoted(pg::display_name(table_)) : "a stage");
    }
    pg_unreachable();
  }();
  if (extent_.rows >= 2) text += ", about " + rough_count(extent_.rows) + " rows";
  return index_ ? text + ", for lack of an index" : text;
}

bool ChangeCost::is_high() const { return costs_much(extent_, is_unindexed_); }

std::string ChangeCost::cause() const {
  if (index_) return "No index finds just the rows that a run needs.";
  if (!extent_.function.empty()) {
    return "The result of " + extent_.function + " cannot be told from a few rows here.";
  }
  if (extent_.kind == ExtentKind::kBucket) return "No index can find a smaller part of the bucket.";
  if (extent_.kind == ExtentKind::kTable)
    return "No condition that an index could serve leads there.";
  if (extent_.kind == ExtentKind::kTotalledPartners)
    return "Each of them has to be moved from one total to another.";
  return "Its result is computed again from all those rows.";
}

std::string ChangeCost::remedy() const {
  if (index_) return *index_ + ";";
  if (extent_.kind == ExtentKind::kTotalledPartners)
    return "Aggregate the large table by its join columns in a subquery, and join to that.";
  if (extent_.kind == ExtentKind::kBucket)
    return "Group by a finer bucket too, such as date_trunc('month', ...) beside a year and a "
           "month.";
  if (extent_.kind == ExtentKind::kPartition) {
    return "Give the window an order and a frame that is bounded or ends at the current row, or "
           "partition it by a bucket of time as well.";
  }
  if (extent_.kind == ExtentKind::kGroup || !extent_.function.empty()) {
    return "Group by a bucket of time as well, or use aggregates that add up, such as count, sum, "
           "avg, min, max and stddev.";
  }
  return "Relate the tables by equalities or ranges on their plain columns.";
}

}  // namespace incremental_load::load
