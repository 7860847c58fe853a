#include "plan/stages/stages.hpp"

#include <bit>

#include "plan/additive/delta.hpp"
#include "plan/algebra/prune.hpp"
#include "plan/analysis/keys.hpp"
#include "plan/analysis/sizes.hpp"
#include "plan/analysis/traceable.hpp"
#include "plan/sql/printer.hpp"
#include "plan/windows/first_rows.hpp"

namespace incremental_load::plan {
namespace {

bool is_storable(const Column& column) { return column.type()->is_storable; }

bool has_filter(const OpPtr& op) {
  return is_row_by_row(*op) && (op->as<Filter>() != nullptr || has_filter(op->input()));
}

bool has_parameters(const OpPtr& op) {
  return !op->parameters.empty() || (is_row_by_row(*op) && has_parameters(op->input()));
}

// The attribute of the scan under `op` that the column is, or is just another name for.
const Attribute* attribute_of(const OpPtr& op, const Column& column) {
  const auto in_input = [&](const Column& own) {
    return is_row_by_row(*op) ? attribute_of(op->input(), own) : nullptr;
  };
  return match<const Attribute*>(
      op->node,
      [&](const Scan& node) -> const Attribute* {
        for (const auto& [position, own] : node.columns) {
          if (own == column) return &node.source->attributes[position];
        }
        return nullptr;
      },
      [&](const Project& node) {
        const Expr* value = definition_of(node, column);
        return in_input(value != nullptr && value->column() != nullptr ? *value->column() : column);
      },
      [&](const OneOf<Filter, Order> auto&) { return in_input(column); },
      // Its indexes are of no use through these.
      [](const OneOf<Values, Function, Join, Apply, Aggregate, Window, DistinctOn, Union, Fence,
                     Recursion> auto&) { return nullptr; });
}

// A filter, or many ties, could make the scan of the index a long one.
bool comes_sorted(const OpPtr& op, const SortKeys& order) {
  constexpr double kMostTies = 1000;
  if (order.empty() || has_filter(op)) return false;
  const Attribute* first = attribute_of(op, order.front().column);
  return first != nullptr && first->is_sorted && first->rows_per_value <= kMostTies &&
         order.front().is_index_order();
}

// The columns of an input that the column comes from, if it is no result of the operator's own.
ColumnSet origins_of(const Op& op, const Column& column, size_t input) {
  return match<ColumnSet>(
      op.node,
      [&](const Project& node) {
        const Expr* value = node.returns_set ? nullptr : definition_of(node, column);
        if (value == nullptr) return ColumnSet{column};
        return value->parameters().empty() ? value->columns() : ColumnSet{};
      },
      [&](const Join& node) {
        const auto merged = std::ranges::find(node.merged, column, &Join::Merged::column);
        return merged != node.merged.end() ? ColumnSet{merged->left, merged->right}
                                           : ColumnSet{column};
      },
      [&](const Union& node) {
        return ColumnSet{node.branches[input][positions_of({column}, node.outputs).front()]};
      },
      [&](const OneOf<Filter, Apply, Aggregate, Window, DistinctOn, Order, Fence> auto&) {
        return ColumnSet{column};
      },
      [](const OneOf<Scan, Values, Function, Recursion> auto&) { return ColumnSet{}; });
}

Columns needed_first(const Op& op, const ColumnSet& needed) {
  Columns columns = as_list(needed);
  for (const Column& column : op.columns - needed) {
    if (is_storable(column)) columns.push_back(column);
  }
  return columns;
}

Columns then(Columns first, const Columns& rest) {
  for (const Column& column : rest) {
    if (std::ranges::find(first, column) == first.end()) first.push_back(column);
  }
  return first;
}

}  // namespace

SourcePtr describe_stage(const Relation& query, const std::optional<Positions>& key) {
  SourcePtr stage = rows_source(query.columns);
  stage->kind = Source::Kind::kStage;
  if (key) stage->keys = {*key};
  // It gets whatever indexes its readers need.
  constexpr double kAssumedRowsPerValue = 1000;
  const Sizes sizes = sizes_of(query.op);
  stage->rows = sizes.rows;
  for (size_t i = 0; i < query.columns.size(); ++i) {
    Attribute& attribute = stage->attributes[i];
    const Sizes::OfColumn own = sizes.of(query.columns[i]);
    attribute.rows_per_value = kAssumedRowsPerValue;
    attribute.share = own.share;
    attribute.span = own.span;
  }
  return stage;
}

bool fits_in_a_row(const Columns& columns) {
  constexpr size_t kMostColumns = 1600;
  // A page, less the headers and the bitmap of NULLs.
  constexpr size_t kMostBytes = 7900;
  // A longer value is moved out of the row.
  constexpr size_t kLongestVariable = 24;
  size_t bytes = 0;
  for (const Column& column : columns) {
    const int width = column.type()->width;
    const size_t own = width > 0 ? width : kLongestVariable;
    const size_t alignment = width > 0 ? std::min<size_t>(std::bit_ceil(own), 8) : 4;
    bytes = (bytes + alignment - 1) / alignment * alignment + own;
  }
  return columns.size() <= kMostColumns && bytes <= kMostBytes;
}

bool ends_in_opaque(const OpPtr& op) { return is_opaque(*base_of(op)); }

bool ends_in_first_rows(const OpPtr& op) { return first_of_each(*base_of(op)).has_value(); }

const Order* order_of(const OpPtr& op) {
  for (const Op* step = op.get();; step = step->input().get()) {
    if (const auto* node = step->as<Order>(); node != nullptr && !node->keys.empty()) return node;
    // The server usually keeps the order of the rows that these look something up for.
    const auto* joined = step->as<Join>();
    const bool looks_up = step->as<Apply>() != nullptr || tests_existence(*step) ||
                          (joined != nullptr && joined->kind == Join::Kind::kLeft);
    if (!is_row_by_row(*step) && !looks_up) return nullptr;
  }
}

bool scans_tables(const OpPtr& op) {
  count_visit(*op);
  if (const SourcePtr source = source_of(*op)) return source->kind == Source::Kind::kTable;
  if (!op->hidden_sources.empty()) return true;
  const auto* limit = op->as<Order>();
  if (limit != nullptr && limit->count && is_opaque(*op) && comes_sorted(op->input(), limit->keys))
    return false;
  return std::ranges::any_of(op->inputs, scans_tables);
}

bool is_linear(const OpPtr& op) {
  count_visit(*op);
  return is_unchanging(op) || (has_delta_rule(*op) && std::ranges::all_of(op->inputs, is_linear));
}

OpPtr Stages::stage(const OpPtr& whole, const ColumnSet& needed_above) {
  count_visit(*whole);
  if (has_given_up()) return whole;
  ColumnSet needed = needed_above & whole->columns;
  OpPtr op = prune(whole, needed, Scans::kKeepWhole);
  if (!op->free.empty()) {
    if (!is_row_by_row(*op)) return op;
    return with_inputs(op, {stage(op->input(), needs_of_inputs(*op, needed).front())});
  }
  // A table keeps no order, so the rows are sorted again.
  const Order* order = order_of(op);
  const SortKeys sort_keys = order != nullptr ? order->keys : SortKeys{};
  for (const SortKey& key : sort_keys) needed.insert(key.column);
  std::optional<Part> part = part_for(op, needed);
  if (!part) return op;
  const OpPtr stored = stage(std::move(*part));
  return sort_keys.empty() ? stored : make(Order{sort_keys}, {stored});
}

std::optional<Part> Stages::part_for(const OpPtr& whole, const ColumnSet& needed) const {
  if (has_given_up() || !std::ranges::all_of(needed, is_storable) || is_unchanging(whole))
    return std::nullopt;
  OpPtr op = prune(whole, needed, Scans::kKeepWhole);
  const Columns candidates = needed_first(*op, needed);
  std::optional<Columns> key = Dependencies(op, Dependencies::Of::kRows).key_among(candidates);
  if (key && !can_be_grouped(as_set(*key))) key.reset();
  const Columns drivers =
      can_be_compared_with_its_past(*op)
          ? as_list(op->columns)
          : choose_driver_columns(op, then(key.value_or(Columns{}), candidates));
  Columns columns = then(then(key.value_or(Columns{}), drivers), as_list(needed));
  if (!fits_in_a_row(columns)) return std::nullopt;
  if (columns.empty()) {
    op = project(op, {{columns.emplace_back(boolean_type()), condition("true")}});
  }
  Part part{nullptr, {prune(op, as_set(columns)), columns}};
  if (key) part.key = positions_of(*key, columns);
  part.driver_columns = positions_of(drivers, columns);
  return part;
}

OpPtr Stages::stage(Part part) {
  const Columns columns = part.query.columns;
  return scan(add(std::move(part)), columns);
}

OpPtr Stages::stage_if_it_pays(const OpPtr& op, const ColumnSet& needed, const SortKeys& order) {
  if (ends_in_opaque(op) || !op->free.empty()) return op;
  const auto* table = base_of(op)->as<Scan>();
  if (table == nullptr) return stage(op, needed);
  const Attribute* first = order.empty() ? nullptr : attribute_of(op, order.front().column);
  if (table->source->kind == Source::Kind::kStage) {
    const bool needs_index = !order.empty() && first == nullptr && !has_parameters(op);
    return needs_index ? stage(op, needed) : op;
  }
  if (comes_sorted(op, order)) return op;
  const bool is_a_copy =
      !has_filter(op) && order.empty() &&
      base_of(prune(op, needed))->columns.size() == table->source->attributes.size();
  return is_a_copy ? op : stage(op, needed);
}

OpPtr Stages::make_traceable(OpPtr op, const ColumnSet& columns, const ColumnSet& needed) {
  for (const Column& column : columns & op->columns) op = trace(op, column, needed | columns);
  return op;
}

OpPtr Stages::trace(const OpPtr& op, const Column& column, const ColumnSet& needed) {
  count_visit(*op);
  const auto is_traceable = [&](const OpPtr& rows) {
    return traceable(rows).columns.contains(column);
  };
  if (has_given_up() || is_traceable(op)) return op;
  if (ends_in_opaque(op) || ends_in_first_rows(op) || op->inputs.empty()) return stage(op, needed);

  const std::vector<ColumnSet> needs = needs_of_inputs(*op, needed);
  Ops inputs = op->inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = make_traceable(inputs[i], origins_of(*op, column, i), needs[i]);
  }
  const OpPtr traced = with_inputs(op, std::move(inputs));
  return is_traceable(traced) ? traced : stage(traced, needed);
}

OpPtr Stages::make_linear(const OpPtr& op, const ColumnSet& needed) {
  count_visit(*op);
  if (has_given_up() || is_linear(op)) return op;
  // A filter goes into the stage, which is then smaller.
  if (!has_delta_rule(*op) || (op->as<Filter>() != nullptr && !has_delta_rule(*base_of(op)))) {
    return stage(op, needed);
  }
  const std::vector<ColumnSet> needs = needs_of_inputs(*op, needed);
  Ops inputs = op->inputs;
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = make_linear(inputs[i], needs[i]);
  return with_inputs(op, std::move(inputs));
}

OpPtr Stages::stage_totals(const OpPtr& aggregate) {
  const Totals totals(*prune(aggregate, aggregate->columns));
  const Positions keys = positions_of(totals.keys(), totals.query().columns);
  const SourcePtr source = add({nullptr, totals.query(), keys, keys, totals});
  return project(scan(source, totals.query().columns), totals.results());
}

OpPtr Stages::stage_compared(const OpPtr& op, const ColumnSet& needed) {
  std::optional<Part> part = part_for(op, needed & op->columns);
  if (!part) return op;
  part->driver_columns.clear();
  part->upkeep = ByComparing{};
  return stage(std::move(*part));
}

OpPtr Stages::stage_recursion(const OpPtr& recursion) {
  const Closure closure(prune(recursion, recursion->columns));
  const Columns& columns = closure.query().columns;
  if (!recursion->free.empty() || is_unchanging(recursion) ||
      !std::ranges::all_of(columns, is_storable) || !fits_in_a_row(columns)) {
    return recursion;
  }
  const OpPtr rows = closure.start_and_step_from([](const Scan& node) { return make(node); });
  const std::optional<Column> key = closure.column_from_key();
  // Beside it, a root or a depth would only tempt the server to join by values that most rows
  // share.
  Columns drivers = key ? choose_driver_columns(rows, {*key}) : Columns{};
  if (drivers.empty()) drivers = choose_driver_columns(rows, closure.columns());
  return stage({nullptr, closure.query(), {}, positions_of(drivers, columns), closure});
}

void Stages::stage_parameter(Parameter& parameter, const OpPtr& query) {
  Part part{nullptr, {prune(query, {parameter.value}), {parameter.value}}, Positions{}};
  part.is_clock = parameter.is_clock;
  parameter.stage = add(std::move(part));
  // The clock stays an expression in queries, whose value the planner can then see.
  if (!parameter.is_clock) parameter.query = scan(parameter.stage, {parameter.value});
}

SourcePtr Stages::add(Part part) {
  const std::string name = name_stage_(signature(part.query));
  for (const Part& other : parts_) {
    if (other.stage->name == name) return other.stage;
  }
  part.stage = describe_stage(part.query, part.key);
  part.stage->name = part.stage->identity = name;
  return parts_.emplace_back(std::move(part)).stage;
}

Parts Stages::finish(Part target) && {
  // A stage may have been made for something that a larger stage then replaced.
  std::set<SourcePtr> read = sources_of(target.query.op);
  Parts parts = {std::move(target)};
  for (size_t i = parts_.size(); i-- > 0;) {
    if (!read.contains(parts_[i].stage)) continue;
    read.merge(sources_of(parts_[i].query.op));
    parts.push_back(std::move(parts_[i]));
  }
  std::ranges::reverse(parts);
  for (Part& part : parts) {
    part.drivers_are_a_key =
        Dependencies(part.query.op, Dependencies::Of::kRows)
            .is_key(as_set(at_positions(part.query.columns, part.driver_columns)));
  }
  return parts;
}

}  // namespace incremental_load::plan
