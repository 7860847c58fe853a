// The refresh of each kind of part, and what they share.
#pragma once

#include "plan/refresh/refresh.hpp"

namespace incremental_load::plan {

Refresh refresh_everything(const Part& part);

// Of the rows of `rows`, which has the part's driver columns. None if a driver describes
// everything.
std::optional<DriverSets> find_driver_sets(const Part& part, const OpPtr& rows,
                                           Evaluator& evaluator);

// The stage's rows in any of the slices, each once, and those in none.
OpPtr stored_rows(const Part& part, const std::vector<Slice>& slices);
OpPtr outside_all(OpPtr rows, const std::vector<Slice>& slices);
// The query's rows in any of the slices, stored. Null for none.
OpPtr new_rows(const Relation& query, const std::vector<Slice>& slices, Evaluator& evaluator);

// Shortcuts for a part that is kept by drivers. None if they do not apply.
std::optional<Refresh> refresh_by_signs(const Part& part, Evaluator& evaluator);
std::optional<Refresh> refresh_by_partitions(const Part& part, Evaluator& evaluator);

Refresh refresh_totals(const Part& part, const Totals& totals, Evaluator& evaluator);
Refresh refresh_sequence(const Part& part, const Sequence& sequence, Evaluator& evaluator);
Refresh refresh_closure(const Part& part, const Closure& closure, Evaluator& evaluator);
Refresh refresh_numbering(const Part& part, Evaluator& evaluator);

}  // namespace incremental_load::plan
