#include "load/run/budget.hpp"

#include "load/catalog/stage_tables.hpp"
#include "plan/analysis/fan_out.hpp"
#include "plan/restrict/lookup.hpp"

namespace incremental_load::load {
namespace {

// Below these either way takes a moment, and an incremental run disturbs less.
constexpr double kFewRows = 5000;
constexpr double kFewKeys = 1000;
constexpr double kLowCost = 100000;

// A row that is looked up by index costs several that are read in a scan. An update is two changes.
constexpr double kMostChangesPerSourceRow = 0.12;
constexpr double kMostFoundPerSourceRow = 0.25;
// Giving up on the way wastes what was done, so the estimate stops a run a little sooner.
constexpr double kMarginOfEstimate = 0.8;
// Few totals are recomputed by parallel workers, with next to nothing to compare.
constexpr double kMostExpectedForFewTotals = 0.1;
constexpr double kFewTotalsPerSourceRow = 0.01;
// Where a changed row leads to no other, and a full run would compare every row.
constexpr double kMostChangesPerLoneRow = 0.35;
// Recomputing windows takes a sort, and a sequence counts its blocks twice.
constexpr double kMostFoundPerRowInOrder = 0.75;
constexpr double kMostKeysPerRow = 0.3;
constexpr double kManySourceRowsPerRow = 4;
// Estimates for steps over stored rows are rough, so only a wide gap counts.
constexpr double kMostTimesFullCost = 5;
constexpr double kMostTimesFullCostForManyKeys = 0.5;

std::string rounded(double number) { return std::to_string(static_cast<int64>(number)); }

// Null unless the part ends in windows, whose changed partitions are read whole.
const plan::Op* windows_read_whole(const plan::Part& part) {
  const plan::Op& base = *plan::base_of(part.query.op);
  const auto* window = base.as<plan::Window>();
  return part.kept_as<plan::ByDrivers>() != nullptr && window != nullptr && !window->first_rows
             ? &base
             : nullptr;
}

double most_found_per_source_row(const plan::Part& part) {
  const bool sorts =
      part.kept_as<plan::Sequence>() != nullptr || windows_read_whole(part) != nullptr;
  return sorts ? kMostFoundPerRowInOrder : kMostFoundPerSourceRow;
}

double rows_in(const reader::Reads& tables) {
  double rows = 0;
  for (const auto& [origin, columns] : tables)
    rows += pg::estimated_rows(origin.relation, origin.with_children);
  return rows;
}

double rows_in_sources(const PlannedLoad& load, const plan::Part& part) {
  const Tracking& known = load.sources;
  double rows = 0;
  for (const plan::SourcePtr& source : plan::sources_of(part.query.op)) {
    if (const auto table = known.tables.find(source); table != known.tables.end()) {
      rows += pg::estimated_rows(table->second.origin.relation, table->second.origin.with_children);
    } else if (source->is_compared) {
      rows += rows_in(known.compared.at(source).what.tables);
    } else {
      rows += pg::estimated_rows(find_stage(*source));
    }
  }
  return rows;
}

}  // namespace

bool is_cheap_to_recompute(const PlannedLoad& load, const plan::Part& part) {
  const bool is_compared = part.kept_as<plan::ByComparing>() != nullptr;
  if (const plan::SourcePtr only = plan::source_of(*plan::base_of(part.query.op)))
    return is_compared || only->is_copied;
  if (!is_compared) return false;
  const double rows = rows_in_sources(load, part);
  return rows <= kFewRows || 2 * rows <= rows_in(load.survey.tables);
}

double Budget::source_rows() {
  if (!source_rows_) source_rows_ = rows_in_sources(load_, part_);
  return *source_rows_;
}

double Budget::full_cost() {
  if (!full_cost_) full_cost_ = evaluator_.estimated_cost(part_.query);
  return *full_cost_;
}

std::optional<TooBroad> Budget::check_changes() {
  const auto total = [this](int64 (Providers::*count)(const plan::Source&) const) {
    double sum = 0;
    for (const plan::SourcePtr& source : plan::sources_of(part_.query.op))
      sum += static_cast<double>((evaluator_.providers().*count)(*source));
    return sum;
  };
  if (total(&Providers::count) <= kFewRows) return {};
  const double changes = total(&Providers::net_count);
  if (changes <= kFewRows) return {};
  const std::optional<plan::TableView> table = plan::TableView::of(part_.query.op);
  const bool is_a_copy =
      part_.kept_as<plan::ByDrivers>() != nullptr && table && !table->is_filtered();
  if (changes > (is_a_copy ? kMostChangesPerLoneRow : kMostChangesPerSourceRow) * source_rows()) {
    return TooBroad{"too much has changed: " + rounded(changes) +
                    " old and new rows, in sources of about " + rounded(source_rows())};
  }
  double expected =
      plan::rows_joined_to_changes(part_.query.op, [this](const plan::Source& source) {
        return static_cast<double>(evaluator_.providers().net_count(source));
      });
  if (const plan::Op* windows = windows_read_whole(part_))
    expected += plan::rows_in_changed_partitions(*windows, changes);
  const bool has_few_totals = part_.kept_as<plan::Totals>() != nullptr &&
                              part_.stage->rows < kFewTotalsPerSourceRow * source_rows();
  const double most = has_few_totals ? kMostExpectedForFewTotals
                                     : kMarginOfEstimate * most_found_per_source_row(part_);
  if (expected <= most * source_rows()) return {};
  return TooBroad{"the changes reach too far: about " + rounded(expected) +
                  " rows, in sources of about " + rounded(source_rows())};
}

std::optional<TooBroad> Budget::check_cost(double cost) {
  if (many_keys_ && cost > kMostTimesFullCostForManyKeys * full_cost())
    return TooBroad{*many_keys_};
  if (cost <= kLowCost || cost <= kMostTimesFullCost * full_cost()) return {};
  return TooBroad{
      "following the changes looks costlier than the whole query; see explain for missing indexes"};
}

// Each key may stand for many source rows, so the share of the part's own rows tells much. It
// does not decide alone: a selective query has few rows, however small a share of its keys changed.
void Budget::note_driver_keys(int64 keys) {
  if (static_cast<double>(keys) <= kFewKeys) return;
  const double rows = pg::estimated_rows(part_.stage ? find_stage(*part_.stage) : load_.target());
  if (static_cast<double>(keys) <= kMostKeysPerRow * rows ||
      source_rows() < kManySourceRowsPerRow * rows)
    return;
  many_keys_ =
      "the changes reach too far: " + std::to_string(keys) + " keys, of about " + rounded(rows);
}

std::optional<TooBroad> Budget::spend(int64 rows) {
  spent_ += static_cast<double>(rows);
  if (spent_ <= kFewRows || spent_ <= most_found_per_source_row(part_) * source_rows()) return {};
  return TooBroad{"the changes reach too far: " + rounded(spent_) + " rows, in sources of about " +
                  rounded(source_rows())};
}

}  // namespace incremental_load::load
