#include "load/run/plain_step.hpp"

#include "pg/statement/row_sort.hpp"

extern "C" {
#include <executor/executor.h>
}

namespace incremental_load::load {
namespace {

// More values of varying length are hashed sooner than they are sorted.
constexpr int64 kMostTextsSorted = 500;

bool has_same_type(const pg::TableColumn& one, const pg::TableColumn& other) {
  return one.type == other.type && one.typmod == other.typmod && one.collation == other.collation;
}

// False if one of them is computed.
bool trace_names(const plan::Project& node, plan::Columns& columns) {
  for (plan::Column& column : columns) {
    const plan::Expr* value = plan::definition_of(node, column);
    if (value == nullptr) continue;
    if (value->column() == nullptr) return false;
    column = *value->column();
  }
  return !node.returns_set;
}

}  // namespace

std::optional<PlainStep> PlainStep::of(const plan::Relation& query, const HeldRows& held) {
  PlainStep step;
  step.width_ = query.columns.size();
  const auto* set = query.op->as<plan::Aggregate>();
  step.is_distinct_ = set != nullptr && set->calls.empty() && set->dependents.empty() &&
                      plan::as_set(set->keys) == plan::as_set(query.columns);
  if (query.columns.empty() ||
      !step.add_branches(step.is_distinct_ ? query.op->input() : query.op, query.columns, held) ||
      (step.is_distinct_ && !step.sorts_cheaply(query.columns))) {
    return std::nullopt;
  }
  return step;
}

bool PlainStep::add_branches(const plan::OpPtr& op, plan::Columns wanted, const HeldRows& held) {
  plan::count_work(1);
  if (const auto* scan = op->as<plan::Scan>()) return add_branch(*scan, wanted, held);
  if (const auto* node = op->as<plan::Project>())
    return trace_names(*node, wanted) && add_branches(op->input(), std::move(wanted), held);
  if (const auto* node = op->as<plan::Filter>()) {
    for (const plan::Expr& each : node->conditions) {
      if (each.column() == nullptr) return false;
      wanted.push_back(*each.column());
    }
    return add_branches(op->input(), std::move(wanted), held);
  }
  if (op->as<plan::Union>() == nullptr) return false;
  for (size_t branch = 0; branch < op->inputs.size(); ++branch) {
    if (!add_branches(plan::branch_of(*op, branch), wanted, held)) return false;
  }
  return !op->inputs.empty();
}

bool PlainStep::add_branch(const plan::Scan& scan, const plan::Columns& wanted,
                           const HeldRows& held) {
  const auto rows = held.find(scan.source);
  if (rows == held.end()) return false;
  const std::vector<pg::TableColumn> stored = pg::columns_of(rows->second->descriptor());
  Branch& branch = branches_.emplace_back(Branch{rows->second.get(), {}});
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto found =
        std::ranges::find(scan.columns, wanted[i], [](const auto& entry) { return entry.second; });
    if (found == scan.columns.end() || wanted[i].type()->lacks_collation) return false;
    branch.attributes.push_back(found->first);
    if (i >= width_) continue;
    if (i == columns_.size()) columns_.push_back(stored[found->first]);
    if (!has_same_type(columns_[i], stored[found->first])) return false;
  }
  return true;
}

bool PlainStep::sorts_cheaply(const plan::Columns& columns) const {
  int64 rows = 0;
  for (const Branch& branch : branches_) rows += branch.rows->size();
  return std::ranges::all_of(columns, [&](const plan::Column& column) {
    const plan::Type& type = *column.type();
    return type.is_sortable && type.has_built_in_equality && type.is_storable &&
           (type.width > 0 || rows <= kMostTextsSorted);
  });
}

void PlainStep::read(const pg::RowConsumer& consume) const {
  TupleTableSlot* picked =
      pg::call(MakeSingleTupleTableSlot, pg::make_descriptor(columns_), &TTSOpsVirtual);
  for (const auto& [rows, attributes] : branches_) {
    rows->for_each([&](TupleTableSlot* row) {
      for (const size_t flag : std::span(attributes).subspan(width_)) {
        if (row->tts_isnull[flag] || !DatumGetBool(row->tts_values[flag])) return;
      }
      pg::call([&] {
        ExecClearTuple(picked);
        for (size_t i = 0; i < width_; ++i) {
          picked->tts_values[i] = row->tts_values[attributes[i]];
          picked->tts_isnull[i] = row->tts_isnull[attributes[i]];
        }
        ExecStoreVirtualTuple(picked);
      });
      consume(picked);
    });
  }
}

void PlainStep::run(const pg::RowConsumer& consume) const {
  if (!is_distinct_ || (branches_.size() == 1 && branches_.front().rows->size() == 1))
    return read(consume);
  pg::RowSort sort(columns_, width_);
  read([&](TupleTableSlot* row) { sort.add(row->tts_values, row->tts_isnull); });
  sort.for_each_key(consume);
}

}  // namespace incremental_load::load
