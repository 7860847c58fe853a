// Turns materialized views into loads.
//
// A materialized view is a table with a rule, so it becomes a plain one in place. It keeps its OID,
// and with that its rows, its indexes, its grants and all that depends on it.
#pragma once

#include "merge/log/run_log.hpp"
#include "pg/options.hpp"

namespace incremental_load::load {

// Upstream first. The options are for the view that is named.
std::vector<merge::Result> convert_matview(Oid view, bool with_upstream,
                                           const pg::Options& options);

}  // namespace incremental_load::load
