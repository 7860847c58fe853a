// Restricts a query to a slice, and pushes the slice down to the tables. The planner would not: it
// carries no set of values into a grouped subquery or across a join.
//
// Each result has exactly the operator's rows in the slice. Where only a part of the slice can be
// pushed down, the whole of it stands on top.
#pragma once

#include "plan/restrict/slice.hpp"

namespace incremental_load::plan {

class Restrictor {
 public:
  explicit Restrictor(Evaluator& evaluator) : evaluator_(evaluator) {}

  // The result has the `needed` columns, and may lack others.
  OpPtr restrict(const OpPtr& whole, const Slice& slice, const ColumnSet& needed);

  // Joins few rows to a whole operator, of which it reads only their partners. `slice` is one that
  // the few rows are known to be in.
  OpPtr join_few(Join::Kind kind, OpPtr few, const OpPtr& whole, const Exprs& conditions,
                 const ColumnSet& needed, const Slice& slice = {});

 private:
  using Pusher = std::function<OpPtr(const Slice&)>;

  // restrictor.cpp
  OpPtr push_part(const Slice& slice, const std::function<bool(const Expr&)>& can_push,
                  const Pusher& push);
  OpPtr through_input(const OpPtr& op, const Slice& slice, const ColumnSet& needed);
  OpPtr through_project(const OpPtr& op, const Project& node, Slice slice, const ColumnSet& needed);
  OpPtr through_partitioned(const OpPtr& op, const Slice& slice, const ColumnSet& needed);
  OpPtr through_union(const OpPtr& op, const Slice& slice, const ColumnSet& needed);

  // restrict_join.cpp
  // A left join as an anti-join, if only its padded rows can meet the conditions. Otherwise null.
  static OpPtr only_padded_rows(const OpPtr& op, const Exprs& conditions, const ColumnSet& needed);
  OpPtr through_join(const OpPtr& op, const Join& node, const Slice& slice,
                     const ColumnSet& needed);
  OpPtr through_full_join(const OpPtr& op, const Join& node, const Slice& slice,
                          const ColumnSet& needed);
  OpPtr from_side(Join::Kind kind, const OpPtr& first, const OpPtr& second, const Exprs& conditions,
                  const Slice& slice, const ColumnSet& needed);

  Evaluator& evaluator_;
};

// Expr::reads_only, as a test for part_of().
std::function<bool(const Expr&)> reads_only(const ColumnSet& columns);

}  // namespace incremental_load::plan
