// Grouping by a name that is no key nearly always means grouping by the key. The rows whose name no
// other row has are grouped by their key, and get the name afterwards, so that renaming one reads
// none of its partners. Only the others need the grouping as it is written.
//
//   GROUP BY a.name  =  (GROUP BY a.id, a.name) of the rows of a with a lone name
//                       UNION ALL (GROUP BY a.name) of the rest
#pragma once

#include "plan/stages/stages.hpp"

namespace incremental_load::plan {

// Gives the aggregate's rows from stages. Null if it cannot.
using AggregateKeeper = std::function<OpPtr(const Aggregate& node, const OpPtr& input)>;

// Null unless the keys have such a name, of a table whose rows each have many partners.
OpPtr split_by_lone_names(const Aggregate& node, const OpPtr& input, Stages& stages,
                          const AggregateKeeper& keep);

}  // namespace incremental_load::plan
