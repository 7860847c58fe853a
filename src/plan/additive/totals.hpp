// Additive totals: a stage with a row for each group, to which signed changes are added.
#pragma once

#include "plan/algebra/operators.hpp"

namespace incremental_load::plan {

class Totals {
 public:
  // For an Aggregate of additive calls without DISTINCT.
  explicit Totals(const Op& aggregate);

  // The stage's query: the keys first, then the totals.
  const Relation& query() const { return query_; }
  const Columns& keys() const { return keys_; }
  // The aggregate's results, from the stage's columns.
  const ComputedColumns& results() const { return results_; }

  const Column& sign() const { return sign_; }

  // A minimum or maximum, with the number of rows that surely have it.
  struct Extreme {
    Expr of;
    bool is_least;
    // Calls over the input, whose results are the stage's two columns.
    AggregateCalls calls;

    const Column& ties() const { return calls.back().result; }
    // Over the stage's columns: the last row that had it is gone.
    Expr is_lost() const { return condition(ties(), " <= 0"); }
  };
  const std::vector<Extreme>& extremes() const { return extremes_; }

  // Adds signed rows of the input to the stage's rows for their groups. After the stage's columns
  // come three flags: a value has left that cannot be subtracted; the group exists, and these are
  // its totals; it exists, and one of them has to be read again.
  Relation add(const OpPtr& old_rows, const OpPtr& changes) const;

 private:
  struct Total {
    Column column;
    // Aggregate calls: over the input, and over old totals and contributions.
    Expr from_input;
    Expr from_parts;
    Expr contribution;
    // The count that must be above zero, or else the total is NULL.
    std::optional<Column> counted = {};
  };

  // Returns the column of an equal total, if there is one.
  Column keep(Total total);
  Column count(const std::optional<Column>& argument);
  Column sum(const Column& argument);
  Column exact(const AggregateCall& call);
  Column extreme(const Expr& value, const std::string& function, bool is_least);

  Columns keys_;
  Column sign_{integer_type()};
  std::vector<Total> totals_;
  std::vector<Extreme> extremes_;
  // Conditions on a change that call for reading the group again.
  Exprs lost_by_change_;
  ComputedColumns results_;
  Relation query_;
};

}  // namespace incremental_load::plan
