#include "plan/restrict/restrictor.hpp"

#include "plan/algebra/prune.hpp"
#include "plan/windows/first_rows.hpp"

namespace incremental_load::plan {
namespace {

OpPtr all_rows_of(Ops parts, const OpPtr& op, const ColumnSet& needed) {
  std::erase_if(parts, is_nothing);
  return parts.empty() ? nothing(op) : union_all(std::move(parts), as_list(needed & op->columns));
}

}  // namespace

std::function<bool(const Expr&)> reads_only(const ColumnSet& columns) {
  return [&columns](const Expr& term) { return term.reads_only(columns); };
}

OpPtr Restrictor::restrict(const OpPtr& whole, const Slice& slice, const ColumnSet& needed_above) {
  count_visit(*whole);
  if (slice.is_everything() || evaluator_.is_abandoned()) return whole;
  const ColumnSet needed = needed_above | slice.columns();
  const OpPtr op = trim(whole, needed);
  const auto row_by_row = [&] {
    return push_part(slice, reads_only(op->input()->columns),
                     [&](const Slice& part) { return through_input(op, part, needed); });
  };
  return match<OpPtr>(
      op->node,
      [&](const OneOf<Scan, Values, Function, Recursion> auto&) {
        return within(op, slice, evaluator_);
      },
      // Each row that these give comes from one row of the input, and has its columns.
      [&](const OneOf<Apply, Fence> auto&) { return row_by_row(); },
      [&](const Filter& node) {
        const OpPtr padded = only_padded_rows(op->input(), node.conditions, needed | op->reads);
        return padded ? restrict(with_inputs(op, {padded}), slice, needed) : row_by_row();
      },
      [&](const Project& node) {
        return node.returns_set ? row_by_row() : through_project(op, node, slice, needed);
      },
      [&](const Join& node) { return through_join(op, node, slice, needed); },
      [&](const Union&) { return through_union(op, slice, needed); },
      [&](const OneOf<Aggregate, Window, DistinctOn> auto&) {
        return through_partitioned(op, slice, needed);
      },
      [&](const Order& node) {
        return node.only_sorts() ? row_by_row() : through_partitioned(op, slice, needed);
      });
}

OpPtr Restrictor::push_part(const Slice& slice, const std::function<bool(const Expr&)>& can_push,
                            const Pusher& push) {
  const Slice part = part_of(slice, can_push, evaluator_);
  Slice rest = slice;
  std::erase_if(rest.conditions, can_push);
  if (part.matches.size() == slice.matches.size()) rest.matches.clear();
  return within(push(part), rest, evaluator_);
}

OpPtr Restrictor::through_input(const OpPtr& op, const Slice& slice, const ColumnSet& needed) {
  if (slice.is_everything()) return op;
  Ops inputs = op->inputs;
  inputs.front() = restrict(op->input(), slice, needs_of_inputs(*op, needed).front());
  return is_nothing(inputs.front()) ? nothing(op) : with_inputs(op, std::move(inputs));
}

OpPtr Restrictor::through_project(const OpPtr& op, const Project& node, Slice slice,
                                  const ColumnSet& needed) {
  slice = slice.inlined(substitution_of(node.definitions));
  // A constant, such as the label of a union's branch, selects among the stored rows instead.
  const auto is_constant = [](const Slice::Match& match) { return match.value.columns().empty(); };
  if (std::ranges::any_of(slice.matches, is_constant)) {
    const Relation stored = scan(slice.rows);
    Exprs tests;
    for (const Slice::Match& match : slice.matches) {
      if (is_constant(match)) tests.push_back(equals(match.value, stored.columns[match.attribute]));
    }
    slice.rows = evaluator_.store({filter(stored.op, std::move(tests)), stored.columns});
    if (!slice.rows) return nothing(op);
    std::erase_if(slice.matches, is_constant);
  }
  return push_part(slice, reads_only(op->input()->columns),
                   [&](const Slice& part) { return through_input(op, part, needed); });
}

// Only whole groups and partitions may be cut out of the input, and nothing under a LIMIT.
OpPtr Restrictor::through_partitioned(const OpPtr& op, const Slice& slice,
                                      const ColumnSet& needed) {
  const ColumnSet partition = *partition_of(*op);
  const ColumnSet inexact = inexact_among(partition);
  const auto keeps_partitions = [&](const Expr& term) {
    return reads_only(partition)(term) && (term.column() != nullptr || tolerates(term, inexact));
  };
  const auto matches_any = [&](const std::function<bool(const Expr&)>& test) {
    return std::ranges::any_of(slice.matches, test, &Slice::Match::value);
  };
  const auto is_of_rows = reads_only(op->input()->columns);
  const bool searches_rows =
      op->as<Aggregate>() == nullptr && !partition.empty() && !matches_any(keeps_partitions) &&
      (matches_any(is_of_rows) || (std::ranges::any_of(slice.conditions, is_of_rows) &&
                                   std::ranges::none_of(slice.conditions, keeps_partitions)));
  const auto of_partitions = [&](const Slice& part) {
    const OpPtr first_rows = seek_first_rows(*op, part, evaluator_);
    return first_rows ? with_inputs(op, {first_rows}) : through_input(op, part, needed);
  };
  if (!searches_rows) return push_part(slice, keeps_partitions, of_partitions);
  // The slice names rows; the input tells their partitions.
  const Columns columns = as_list(partition);
  const OpPtr rows = restrict(op->input(), part_of(slice, is_of_rows, evaluator_), partition);
  const SourcePtr partitions = evaluator_.store({distinct(rows, columns), columns});
  if (!partitions) return nothing(op);
  Ops parts;
  for (const Slice& part : slices_of(partitions, {columns.begin(), columns.end()}, evaluator_)) {
    parts.push_back(of_partitions(part));
  }
  return within(all_rows_of(std::move(parts), op, needed), slice, evaluator_);
}

OpPtr Restrictor::through_union(const OpPtr& op, const Slice& slice, const ColumnSet& needed) {
  Ops branches;
  for (size_t branch = 0; branch < op->inputs.size(); ++branch) {
    branches.push_back(restrict(branch_of(*op, branch), slice, needed));
  }
  return all_rows_of(std::move(branches), op, needed);
}

}  // namespace incremental_load::plan
