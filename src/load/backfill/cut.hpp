// Cuts a part into slices by ranges of one of its columns.
//
// The ranges cover every value once, so any bounds are right. They are taken from an index of a
// source, every so many rows, so that the slices are of a size.
#pragma once

#include "load/backfill/frontier.hpp"
#include "load/prepare/planned_load.hpp"
#include "plan/restrict/slice.hpp"

namespace incremental_load::load {

struct Batch {
  // The same rows, of the part's query and of its table.
  std::vector<plan::Slice> slices;
  std::string predicate;
  // The table has no such row yet.
  bool is_empty = false;
  // None after the last batch.
  std::optional<Frontier::Edge> end = {};
};

// The one after the edge. None if the part is small, or cannot be cut, which a notice then says.
std::optional<Batch> next_batch(const PlannedLoad& load, const plan::Part& part,
                                const std::optional<Frontier::Edge>& edge, int64 batch_rows);

}  // namespace incremental_load::load
