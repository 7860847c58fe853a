#include "plan/drivers/lost_rows.hpp"

#include "plan/algebra/match.hpp"
#include "plan/analysis/preimage.hpp"

namespace incremental_load::plan {
namespace {

struct Telling {
  Substitution values = {};
  // A lost row can have changed the other columns of rows that remain.
  bool is_grouped = false;

  // A remaining row may then pass only now, with a bucket that no stored row has.
  void pass_condition() {
    if (is_grouped) std::erase_if(values, [](const auto& each) { return !each.second.column(); });
  }
};

class TelltaleFinder {
 public:
  TelltaleFinder(SourcePtr source, size_t attribute)
      : source_(std::move(source)), attribute_(attribute) {}

  Telling of(const OpPtr& op) const {
    count_visit(*op);
    if (const auto* table = op->as<Scan>()) {
      const auto column = table->columns.find(attribute_);
      if (column == table->columns.end()) return {};
      return {{{column->second, column->second}}};
    }
    const auto reads_source = [&](const OpPtr& each) { return sources_of(each).contains(source_); };
    if (std::ranges::count_if(op->inputs, reads_source) != 1) return {};
    return above(*op, std::ranges::find_if(op->inputs, reads_source) - op->inputs.begin());
  }

 private:
  Telling above(const Op& op, size_t side) const {
    Telling found = of(op.as<Union>() != nullptr ? branch_of(op, side) : op.inputs[side]);
    match<void>(
        op.node, [](const OneOf<Union, Fence> auto&) {},
        [&](const Filter&) { found.pass_condition(); },
        [&](const Project& node) { define(node, found); },
        [&](const Join& node) {
          const bool is_inner = node.kind == Join::Kind::kInner;
          if (node.kind == Join::Kind::kFull || (side == 1 && !is_inner)) found = {};
          if (node.kind != Join::Kind::kLeft) found.pass_condition();
        },
        [&](const Apply&) {
          if (side == 1) found = {};
        },
        [&](const OneOf<Aggregate, Window, DistinctOn, Order> auto&) {
          const std::optional<ColumnSet> partition = partition_of(op);
          if (!partition) return;
          std::erase_if(found.values,
                        [&](const auto& each) { return !partition->contains(each.first); });
          found.is_grouped = true;
        },
        [&](const OneOf<Scan, Values, Function, Recursion> auto&) { found = {}; });
    return found;
  }

  static void define(const Project& node, Telling& found) {
    if (node.returns_set) return found.pass_condition();
    for (const auto& [column, value] : node.definitions) {
      const Column* operand = value.column() != nullptr ? value.column() : monotone_root(value);
      if (operand == nullptr || !found.values.contains(*operand) || value.columns().size() != 1 ||
          !value.parameters().empty()) {
        continue;
      }
      const Expr own = value.substitute(found.values);
      // A bucket made after a condition does not know what that has let through.
      if (own.column() != nullptr || (!found.is_grouped && !where_null(own).empty()) ||
          value.column() != nullptr) {
        found.values.emplace(column, own);
      }
    }
  }

  SourcePtr source_;
  size_t attribute_;
};

}  // namespace

std::optional<Telltale> find_telltale(const Part& part, const Positions& usable,
                                      const SourcePtr& source, size_t attribute) {
  if (part.kept_as<ByDrivers>() == nullptr && part.kept_as<Totals>() == nullptr)
    return std::nullopt;
  const Telling found = TelltaleFinder(source, attribute).of(part.query.op);
  std::optional<Telltale> best;
  for (const size_t position : usable) {
    const auto value = found.values.find(part.query.columns[position]);
    if (value != found.values.end() && (!best || best->is_bucket()))
      best = {position, value->second};
  }
  return best;
}

}  // namespace incremental_load::plan
