// What a query proves about its rows: which columns are unique, and which are never NULL.
#pragma once

#include "plan/algebra/operators.hpp"

namespace incremental_load::plan {

// Functional dependencies among an operator's columns. NULL counts as equal to NULL.
class Dependencies {
 public:
  enum class Of {
    // Columns that identify one row.
    kRows,
    // Columns that identify rows which change together, such as a window's partition or the
    // elements of one unnested array.
    kGrains,
  };

  Dependencies(const OpPtr& op, Of of);

  bool is_key(const ColumnSet& columns) const;
  // Some of the candidates, none of them needless, preferring early ones. Empty for a single row.
  std::optional<Columns> key_among(const Columns& candidates) const;

 private:
  struct Rule {
    ColumnSet given;
    ColumnSet follows;
  };

  void add(ColumnSet given, ColumnSet follows);
  void add_row(const ColumnSet& columns);
  void add_equalities(const Exprs& conditions, const ColumnSet& own, const ColumnSet& given);
  void take_over(const OpPtr& input);

  void derive(const Op& op, const Scan& node);
  void derive(const Op& op, const Values& node);
  void derive(const Op& op, const Function& node);
  void derive(const Op& op, const Filter& node);
  void derive(const Op& op, const Project& node);
  void derive(const Op& op, const Join& node);
  void derive(const Op& op, const Apply& node);
  void derive(const Op& op, const Aggregate& node);
  void derive(const Op& op, const Window& node);
  void derive(const Op& op, const DistinctOn& node);
  void derive(const Op& op, const Order& node);
  void derive(const Op& op, const Union& node);
  void derive(const Op& op, const Recursion& node);
  void derive_full_join(const Op& op, const Join& node);

  Of of_;
  std::vector<Rule> rules_;
  // Imagined columns that number the rows of tables and groups. Together they identify a row.
  ColumnSet identity_;
};

bool is_never_null(const OpPtr& op, const Column& column);
// Whether the operator is a left join, and the column is NULL just in the rows that it pads.
bool marks_padding(const Op& op, const Column& column);

}  // namespace incremental_load::plan
