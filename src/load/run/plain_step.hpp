// A step that only picks from rows which the run holds. It needs neither a plan nor the executor,
// which cost more than the rows of a small run do.
#pragma once

#include "pg/statement/row_store.hpp"
#include "plan/algebra/operators.hpp"

namespace incremental_load::load {

using HeldRows = std::map<plan::SourcePtr, std::unique_ptr<pg::RowStore>>;

class PlainStep {
 public:
  // None unless the query is made of scans of held rows, other names for columns, filters on a
  // boolean column and unions, with at most a DISTINCT on top. Distinct rows come in order.
  static std::optional<PlainStep> of(const plan::Relation& query, const HeldRows& held);

  const std::vector<pg::TableColumn>& columns() const { return columns_; }
  void run(const pg::RowConsumer& consume) const;

 private:
  struct Branch {
    const pg::RowStore* rows;
    // The attributes that it gives, and then those that must be true.
    std::vector<size_t> attributes;
  };

  bool add_branches(const plan::OpPtr& op, plan::Columns wanted, const HeldRows& held);
  bool add_branch(const plan::Scan& scan, const plan::Columns& wanted, const HeldRows& held);
  bool sorts_cheaply(const plan::Columns& columns) const;
  void read(const pg::RowConsumer& consume) const;

  size_t width_ = 0;
  bool is_distinct_ = false;
  std::vector<pg::TableColumn> columns_;
  std::vector<Branch> branches_;
};

}  // namespace incremental_load::load
