// What a run recomputes of one part: which of its rows, and by what queries.
#pragma once

#include "plan/analysis/index_needs.hpp"
#include "plan/restrict/slice.hpp"
#include "plan/stages/part.hpp"

namespace incremental_load::plan {

// Distinct values of some of a part's columns.
struct DriverSet {
  SourcePtr rows;
  Positions columns;
};
using DriverSets = std::vector<DriverSet>;

struct Refresh {
  enum class Staging {
    kSlices,
    // Also rows outside the sets, each of which takes the place of the row with its key.
    kSlicesAndMore,
    // Only the rows that came. The sets find those that went, and all others stay.
    kSigned,
  };

  // Otherwise, the rows that match one of the sets.
  bool is_everything = false;
  DriverSets sets = {};
  // Together they give those rows, each once.
  std::vector<Relation> staging = {};
  // The part's query is run as it stands.
  bool recomputes = false;
  // Why, if that is because following the changes was given up on the way.
  std::optional<std::string> abandoned = {};
  Staging staging_kind = Staging::kSlices;
  // For kSigned. Null for none.
  SourcePtr went = {};
};

// For the changes that the evaluator has, and for `more` rows.
Refresh refresh_changes(const Part& part, DriverSets more, Evaluator& evaluator);
// Makes it give the rows of these slices as the query has them now, in place of what the changes
// say of them. The slices have only conditions, and the caller adds them to the scope.
void recompute_slices(const Part& part, const std::vector<Slice>& slices, Evaluator& evaluator,
                      Refresh& refresh);

// How a part of totals would find a minimum or maximum again, where its groups are long.
std::vector<IndexNeed> lookups_for_extremes(const Part& part);
// For a part that is not additive: the rows in any of the slices.
std::vector<Relation> restrict_to(const Relation& query, const std::vector<Slice>& slices,
                                  Evaluator& evaluator);
std::vector<Slice> slices_of(const DriverSets& sets, const Columns& columns, Evaluator& evaluator);

}  // namespace incremental_load::plan
