// The checks that stand between a comparison and its writes.
#pragma once

#include "merge/target.hpp"
#include "merge/write/change_set.hpp"

namespace incremental_load::merge {

// It may stop counting at `at_most`, so that a small merge does not read a large target.
using RowCounter = std::function<int64(int64 at_most)>;
int64 count_current_rows(const Mechanics& mechanics, int64 at_most);

// The thresholds, and the guard against an empty staging.
void check_counts(const Request& request, const Counts& counts);
// The same for writes that shards have made, and can still undo.
void check_counts_after_writing(const Request& request, const Counts& counts,
                                const RowCounter& count_rows);

// The same for max_rejects alone, once the writes have rejected more rows.
void check_rejects_after_writing(const Request& request, const Counts& counts);

// The time of the changes, which is after the latest version of every key that they touch.
TimestampTz choose_time(const Request& request, const Layout& layout, ChangeSet& changes,
                        Oid history);

}  // namespace incremental_load::merge
