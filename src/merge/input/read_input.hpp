// Reads staging into the layout's columns: picks them, casts them and adds the hash.
#pragma once

#include "merge/log/rejects.hpp"

namespace incremental_load::merge {

// A rejected row has only its key and its version. The consumer's memory is freed after each row.
// `whole` is staging's slot if that has just the layout's columns, and otherwise null.
using StagedRowConsumer = std::function<void(const Datum* values, const bool* nulls,
                                             bool is_rejected, const TupleTableSlot* whole)>;

// Returns the number of rows in staging. Input is produced in `callers_memory`.
int64 read_input(const Request& request, const Layout& layout, MemoryContext callers_memory,
                 Rejects& rejects, const StagedRowConsumer& consume);

}  // namespace incremental_load::merge
