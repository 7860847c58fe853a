// Input against the target, from reading both to the list of changes.
#pragma once

#include "merge/compare/comparer.hpp"
#include "merge/target.hpp"
#include "pg/scopes.hpp"

namespace incremental_load::merge {

// A staged row in the layout's columns.
using InsertHandler = std::function<void(const Datum* values, const bool* nulls)>;

// Its memory context is the current one for as long as it lives.
class Reconciliation {
 public:
  explicit Reconciliation(const Request& request);

  // Whether every staged row is an insert or an error, whatever the other rows are.
  bool only_inserts() const {
    return (target_.pages() == 0 || request_.scope.is_empty) && !request_.scope.went &&
           settles_rows_alone();
  }
  // Given `insert`, which needs only_inserts(), it passes on each row as it arrives. Returns
  // whether the changes came in the order in which their rows were read.
  bool run(const ChangeHandler& handle, const InsertHandler& insert = {});

  const Target& target() const { return target_; }
  const Layout& layout() const { return layout_; }
  Rejects& rejects() { return rejects_; }
  Counts& counts() { return counts_; }

 private:
  bool has_distinct_keys() const;
  bool settles_rows_alone() const;
  double expected_rows() const;
  void group_rows_that_went(const Key& key, Grouping& grouping);
  void warn_of_spared_rows() const;
  void observe(const Datum* values, const bool* nulls, bool added) const;
  ChangeHandler observed(const ChangeHandler& handle, RowValues& values) const;

  const Request& request_;
  MemoryContext callers_memory_ = CurrentMemoryContext;
  pg::MemoryScope memory_;
  Target target_;
  Layout layout_;
  Rejects rejects_;
  Counts counts_;
};

}  // namespace incremental_load::merge
