#include "plan/analysis/index_needs.hpp"

#include "plan/analysis/keys.hpp"
#include "plan/analysis/preimage.hpp"
#include "plan/analysis/sizes.hpp"
#include "plan/sql/printer.hpp"

namespace incremental_load::plan {
namespace {

// What is known on the way down to a table.
struct Approach {
  Exprs conditions = {};
  // Columns that have a value by the time the table is read.
  ColumnSet bound = {};
  std::vector<std::pair<Expr, SortKey>> order = {};
  // The search ends with the first few rows in that order.
  bool stops_early = false;
  // What the rows that it finds are to the operator above.
  Extent purpose = {Extent::Kind::kPartners};
};

IndexNeed::Key key_for(const Expr& value, const Scan& node) {
  const std::string text = print_unqualified(value, node);
  const bool is_column = value.column() != nullptr;
  return {is_column ? text : "(" + text + ")", value.type(), "", is_column};
}

bool is_of_table(const Expr& value, const Op& table) {
  return value.reads_only(table.columns) && value.parameters().empty() &&
         value.hidden_sources().empty();
}

// What a statement compares with values that it has by then.
struct Compared {
  Exprs equal;
  Exprs buckets;
  Exprs from_above;
  Exprs from_below;
  std::optional<Expr> period;
};

Compared compared_in(const Op& table, const Approach& approach) {
  // An index is computed for all rows, also those that a filter keeps from failing.
  const bool is_filtered = std::ranges::any_of(
      approach.conditions, [&](const Expr& each) { return each.reads_only(table.columns); });
  Compared found;
  for (const Expr& each : approach.conditions) {
    const Expr* missing = each.null_tested();
    if (missing != nullptr && missing->column() != nullptr && is_of_table(*missing, table) &&
        std::ranges::count(found.equal, *missing) == 0) {
      found.equal.push_back(*missing);
    }
    if (each.comparison() == nullptr) continue;
    for (const Comparison& test : {*each.comparison(), each.comparison()->mirrored()}) {
      const bool varies =
          test.is_bound || !test.right.columns().empty() || !each.parameters().empty();
      if (!varies || !is_subset(test.right.columns(), approach.bound)) continue;
      const Column* root = monotone_root(test.left);
      const Expr own = root != nullptr ? *root : test.left;
      if (!is_of_table(own, table) || (is_filtered && own.is_fallible())) continue;
      const bool is_equality = test.kind == Comparison::Kind::kEqual;
      const bool is_bucket = is_equality && root != nullptr;
      if (test.kind == Comparison::Kind::kOverlaps) found.period = own;
      if (is_bucket) found.buckets.push_back(test.left);
      if (is_equality && !is_bucket && std::ranges::count(found.equal, own) == 0)
        found.equal.push_back(own);
      if (is_bucket || test.bounds_above()) found.from_above.push_back(own);
      if (is_bucket || test.bounds_below()) found.from_below.push_back(own);
    }
  }
  return found;
}

// So few rows have the same values that no further key is worth having.
bool narrow_enough(const OpPtr& table, const Compared& compared) {
  constexpr double kRowsThatTell = 1000;
  constexpr double kFewRows = 32;
  const Source& source = *table->as<Scan>()->source;
  ColumnSet columns;
  for (const Expr& each : compared.equal) {
    if (each.column() != nullptr) columns.insert(*each.column());
  }
  if (columns.empty()) return false;
  if (Dependencies(table, Dependencies::Of::kRows).is_key(columns)) return true;
  // The server takes a bucket for narrow, and would read all of it through an index on the time.
  return compared.buckets.empty() && source.kind == Source::Kind::kTable &&
         source.rows >= kRowsThatTell && group_size(table, columns) <= kFewRows;
}

IndexNeed index_for(const OpPtr& table, const Compared& compared, const Approach& approach) {
  const Scan& node = *table->as<Scan>();
  IndexNeed lookup{node.source};
  if (compared.period) return {.source = node.source, .period = key_for(*compared.period, node)};
  for (const Expr& each : compared.equal) lookup.keys.push_back(key_for(each, node));
  if (narrow_enough(table, compared)) return lookup;

  const auto is_free = [&](const Expr& value) {
    return std::ranges::count(compared.equal, value) == 0;
  };
  for (const Expr& each : compared.from_above) {
    if (!is_free(each) || std::ranges::count(compared.from_below, each) == 0) continue;
    lookup.ordered = {key_for(each, node)};
    return lookup;
  }
  for (const auto& [value, key] : approach.order) {
    if (!is_free(value)) continue;
    if (!is_of_table(value, *table) || !value.type()->is_sortable || !key.is_usual()) break;
    lookup.ordered.push_back(key_for(value, node));
    // An index can be read backwards, so only the first key's direction is free.
    const SortKey stored = approach.order.front().second.descends ? key.reversed() : key;
    if (stored.descends || stored.nulls_first) lookup.ordered.back().direction = stored.direction();
  }
  for (const Exprs* bounded : {&compared.from_above, &compared.from_below}) {
    if (lookup.reads_all() && !bounded->empty()) lookup.ordered = {key_for(bounded->front(), node)};
  }
  return lookup;
}

Extent extent_of_equal(const OpPtr& table, const Exprs& equal, Extent purpose) {
  ColumnSet columns;
  for (const Expr& each : equal) {
    if (each.column() != nullptr) columns.insert(*each.column());
  }
  if (Dependencies(table, Dependencies::Of::kRows).is_key(columns)) return {};
  if (equal.empty()) purpose.kind = Extent::Kind::kTable;
  purpose.rows = sizes_of(table).group_size(equal);
  return purpose;
}

IndexNeed lookup_in(const OpPtr& table, const Approach& approach) {
  const Compared compared = compared_in(*table, approach);
  IndexNeed lookup = index_for(table, compared, approach);
  lookup.extent = lookup.extent_by_keys = extent_of_equal(table, compared.equal, approach.purpose);
  if (lookup.extent.kind == Extent::Kind::kOneRow) return lookup;
  if (!compared.buckets.empty()) {
    Exprs values = compared.equal;
    values.insert(values.end(), compared.buckets.begin(), compared.buckets.end());
    const Sizes sizes = sizes_of(table);
    lookup.extent = {Extent::Kind::kBucket, sizes.group_size(values)};
    lookup.extent_by_bucket = {Extent::Kind::kBucket, sizes.group_size(compared.buckets)};
  } else if (approach.stops_early && !lookup.ordered.empty()) {
    lookup.extent = {Extent::Kind::kNeighbours};
  } else if (approach.stops_early && approach.order.empty() && !lookup.reads_all()) {
    lookup.extent = {};
  } else if (lookup.period || !lookup.ordered.empty()) {
    // Nothing tells how wide a range is.
    lookup.extent = {table->as<Scan>()->source->kind == Source::Kind::kStage
                         ? Extent::Kind::kNeighbours
                         : Extent::Kind::kPartners};
  }
  return lookup;
}

// Empty unless the call begins with a plain name.
std::string function_of(const Expr& call) {
  const auto* text = std::get_if<std::string>(&call.pieces().front());
  if (text == nullptr) return {};
  return text->substr(0, text->find('('));
}

bool is_reached(const OpPtr& op, const Approach& approach) {
  bool has_rows = false;
  for_each_op(op, [&](const OpPtr& each) {
    const auto* node = each->as<Scan>();
    has_rows |= node != nullptr && (node->source->kind == Source::Kind::kRows || node->round);
  });
  return has_rows || overlap(op->free, approach.bound) ||
         !links(approach.conditions, approach.bound, op->columns).empty();
}

void add_conditions(Approach& approach, const Exprs& conditions) {
  approach.conditions.insert(approach.conditions.end(), conditions.begin(), conditions.end());
}

void collect(const OpPtr& op, Approach approach, std::vector<IndexNeed>& found);

// `node` is null for a subquery.
void collect_in_join(const Op& op, const Join* node, Approach approach,
                     std::vector<IndexNeed>& found) {
  approach.order.clear();
  approach.stops_early = false;
  Approach second = approach;
  second.stops_early = tests_existence(op);
  if (node != nullptr) add_conditions(second, node->conditions);
  const bool is_inner = node != nullptr && node->kind == Join::Kind::kInner;
  if (is_inner) approach = second;
  const bool starts_right = is_inner && !is_lateral(op) && !is_reached(op.input(), approach) &&
                            is_reached(op.right(), approach);
  const OpPtr& first = op.inputs[starts_right ? 1 : 0];
  second.bound |= first->columns;
  collect(first, std::move(approach), found);
  collect(op.inputs[starts_right ? 0 : 1], std::move(second), found);
}

// Only conditions on whole groups or partitions reach the input.
void enter_partitions(const Op& op, Approach& approach) {
  const ColumnSet partition = *partition_of(op);
  std::erase_if(approach.conditions, [&](const Expr& each) {
    return !is_subset(each.columns() & op.columns, partition);
  });
  approach.order.clear();
  approach.stops_early = false;
}

void collect(const OpPtr& op, Approach approach, std::vector<IndexNeed>& found) {
  count_visit(*op);
  const auto in_input = [&] { collect(op->input(), std::move(approach), found); };
  match<void>(
      op->node,
      [&](const Scan& node) {
        if (node.source->kind != Source::Kind::kRows && !node.round)
          found.push_back(lookup_in(op, approach));
      },
      [](const OneOf<Values, Function> auto&) {},
      [&](const Union&) {
        for (size_t i = 0; i < op->inputs.size(); ++i) collect(branch_of(*op, i), approach, found);
      },
      [&](const Join& node) { collect_in_join(*op, &node, std::move(approach), found); },
      [&](const Apply&) { collect_in_join(*op, nullptr, std::move(approach), found); },
      [&](const Filter& node) {
        add_conditions(approach, node.conditions);
        in_input();
      },
      [&](const Project& node) {
        const Substitution definitions = substitution_of(node.definitions);
        for (Expr& each : approach.conditions) each = each.inlined(definitions);
        for (auto& [value, key] : approach.order) value = value.inlined(definitions);
        in_input();
      },
      [&](const Aggregate& node) {
        enter_partitions(*op, approach);
        const auto call =
            std::ranges::find(node.calls, AggregateCall::Kind::kOther, &AggregateCall::kind);
        if (!node.calls.empty()) approach.purpose = {Extent::Kind::kGroup};
        if (call != node.calls.end()) approach.purpose.function = function_of(call->call);
        in_input();
      },
      [&](const Window& node) {
        enter_partitions(*op, approach);
        approach.purpose = {Extent::Kind::kPartition, 0, function_of(node.calls.front().value)};
        in_input();
      },
      [&](const DistinctOn&) {
        enter_partitions(*op, approach);
        approach.purpose = {Extent::Kind::kGroup};
        in_input();
      },
      [&](const Order& node) {
        if (node.only_sorts()) return in_input();
        enter_partitions(*op, approach);
        for (const SortKey& key : node.keys) approach.order.emplace_back(key.column, key);
        approach.stops_early = node.count.has_value();
        in_input();
      },
      [&](const Recursion&) {
        for (const OpPtr& input : op->inputs) collect(input, {.bound = approach.bound}, found);
      },
      [&](const Fence&) {
        collect(op->input(), {.bound = approach.bound, .purpose = approach.purpose}, found);
      });
}

}  // namespace

std::vector<IndexNeed> lookups(const OpPtr& statement) {
  std::vector<IndexNeed> found;
  collect(statement, {}, found);
  return found;
}

}  // namespace incremental_load::plan
