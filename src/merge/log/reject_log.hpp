// The table reject_log.
#pragma once

#include "merge/merge.hpp"

namespace incremental_load::merge {

// The row as jsonb, the reason, its key as texts or NULL, and the names of its ignored columns.
const std::vector<pg::TableColumn>& reject_columns();

// Under the request's target and run.
void log_rejects(const Request& request, const pg::RowStore& rows);
void read_rejects(Oid target, int64 run_id,
                  const std::function<void(const std::vector<pg::Value>&)>& consume);
void forget_rejects(Oid target, int64 run_id);

}  // namespace incremental_load::merge
