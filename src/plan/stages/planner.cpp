#include "plan/stages/planner.hpp"

#include "plan/additive/aggregates.hpp"
#include "plan/additive/delta.hpp"
#include "plan/algebra/prune.hpp"
#include "plan/analysis/deciding.hpp"
#include "plan/analysis/keys.hpp"
#include "plan/analysis/sizes.hpp"
#include "plan/analysis/traceable.hpp"
#include "plan/locality/gather.hpp"
#include "plan/restrict/lookup.hpp"
#include "plan/stages/stages.hpp"
#include "plan/windows/first_rows.hpp"
#include "plan/windows/long_windows.hpp"

namespace incremental_load::plan {
namespace {

// Each is a table with indexes, and takes several statements in a run.
constexpr size_t kMostStages = 100;
// A select list can have 1,664, and the rules add a few.
constexpr size_t kMostColumnsAtOnce = 1600;

// One operator's inputs while they are being replaced by stages.
struct Inputs {
  Ops ops;
  std::vector<ColumnSet> needs;
};

// Whether a change to a table may well leave the operator's `needed` columns as they were.
bool absorbs_changes(const OpPtr& whole, const ColumnSet& needed) {
  const OpPtr op = prune(whole, needed);
  const Op& base = *base_of(op);
  if (const SourcePtr source = source_of(base)) {
    ColumnSet shown;
    const std::optional<TableView> table = TableView::of(op);
    for (const Column& column : table ? needed : ColumnSet{}) {
      if (table->position_of(column)) shown |= table->resolve(column).columns();
    }
    // A run sets a stage's old and new rows against each other, in the columns that are read.
    return source->kind == Source::Kind::kStage && !is_subset(base.columns, shown);
  }
  bool has_partitions = false;
  for_each_op(op, [&](const OpPtr& each) { has_partitions |= partition_of(*each).has_value(); });
  return has_partitions;
}

// A source that is compared, under the filters that a stage of it can apply.
bool is_compared_scan(const OpPtr& op) {
  if (op->as<Filter>() == nullptr) return source_of(*op) && source_of(*op)->is_compared;
  return op->free.empty() && op->parameters.empty() && is_compared_scan(op->input());
}

class Cutter {
 public:
  // `compared` are the outputs in which a difference counts.
  Cutter(Stages& stages, const OpPtr& query, const ColumnSet& compared, const SharedQueries& shared)
      : stages_(stages),
        shared_(shared),
        deciding_(deciding_columns(query, {})),
        mattering_(deciding_columns(query, compared)) {}

  OpPtr cut(const OpPtr& given, const ColumnSet& needed) {
    count_visit(*given);
    widest_ = std::max(widest_, needed.size());
    if (stages_.has_given_up()) return given;
    if (const SourcePtr source = source_of(*given); shared_.contains(source))
      return cut_shared(*given->as<Scan>());
    if (source_of(*given) && source_of(*given)->is_copied) return stages_.stage(given, needed);
    if (is_compared_scan(given)) return stages_.stage_compared(given, needed);
    const OpPtr op = mark_first_rows(without_idle_clocks(given));
    std::optional<LongWindows> windows = gather_long_windows(op);
    if (!windows) return cut_operator(op, needed);
    const ColumnSet below = windows->needs(needed);
    windows->input = cut(windows->input, below);
    if (ends_in_opaque(windows->input) || ends_in_first_rows(windows->input)) {
      windows->input = stages_.stage(windows->input, below);
    }
    if (OpPtr kept = keep_in_order(*windows, needed, deciding_, stages_)) return kept;
    // The lowest of them is given what it needs, and with that so are the others.
    const OpPtr lowest = make(windows->windows.back(), {windows->input});
    Inputs inputs{lowest->inputs, {below}};
    open_the_way(*lowest, inputs);
    return windows->over(inputs.ops.front());
  }

  // The most columns that any operator must hand on.
  size_t widest() const { return widest_; }
  bool has_failed_to_share() const { return has_failed_to_share_; }

 private:
  OpPtr cut_operator(const OpPtr& op, const ColumnSet& needed) {
    for (const Column& column : op->parameters) cut_parameter(*column.parameter());
    Inputs inputs{op->inputs, needs_of_inputs(*op, needed)};
    for (size_t i = 0; i < inputs.ops.size(); ++i) {
      OpPtr& input = inputs.ops[i];
      input = cut(input, inputs.needs[i]);
      // The changes of its few rows then drive what stands above.
      const bool keeps_it_whole = op->free.empty() && (is_row_by_row(*op) || is_opaque(*op));
      if ((!keeps_it_whole && ends_in_opaque(input)) ||
          (!is_row_by_row(*op) && ends_in_first_rows(input))) {
        input = stages_.stage(input, inputs.needs[i]);
      }
    }
    if (stages_.has_given_up()) return op;
    if (op->as<Recursion>() != nullptr) return stages_.stage_recursion(with_inputs(op, inputs.ops));
    // With all its columns, so that each use of a volatile subquery reads the same stage.
    if (op->as<Function>() != nullptr && op->free.empty() && !op->hidden_sources.empty())
      return stages_.stage_compared(op, op->columns);
    if (op->as<Aggregate>() != nullptr && !(is_opaque(*op) && ends_in_opaque(inputs.ops[0]))) {
      if (OpPtr totals = keep_as_totals(with_inputs(op, inputs.ops), stages_)) return totals;
    }
    OpPtr opened = with_inputs(op, inputs.ops);
    if (tests_existence(*op)) {
      if (OpPtr distinct = test_distinct_values(opened, stages_)) {
        opened = std::move(distinct);
        inputs = {opened->inputs, needs_of_inputs(*opened, needed)};
      }
    }
    open_the_way(*opened, inputs);
    return with_inputs(opened, std::move(inputs.ops));
  }

  OpPtr cut_shared(const Scan& use) {
    const Relation& query = shared_.at(use.source);
    const ColumnSet all = as_set(query.columns);
    if (!shared_stages_.contains(use.source)) {
      const OpPtr whole = prune(query.op, all, Scans::kKeepWhole);
      deciding_ |= deciding_columns(whole, all);
      mattering_ |= deciding_;
      std::optional<Part> part = stages_.part_for(cut(whole, all), all);
      shared_stages_[use.source] = part ? stages_.stage(std::move(*part)) : nullptr;
    }
    const OpPtr& stored = shared_stages_.at(use.source);
    has_failed_to_share_ |= !stored;
    if (!stored) return make(use);
    Scan again{source_of(*stored), {}};
    for (const auto& [position, column] : stored->as<Scan>()->columns) {
      const auto own = use.columns.find(positions_of({column}, query.columns).front());
      again.columns.emplace(position,
                            own != use.columns.end() ? own->second : Column(column.type()));
    }
    return make(std::move(again));
  }

  // A clock on which nothing compared depends is read like a constant.
  OpPtr without_idle_clocks(const OpPtr& op) const {
    if (op->as<Project>() == nullptr || op->parameters.empty() || !is_row_by_row(*op)) return op;
    Substitution clocks;
    for (const Column& column : op->parameters) {
      const Parameter& parameter = *column.parameter();
      if (parameter.is_clock)
        clocks.emplace(column, *definition_of(*parameter.query->as<Project>(), parameter.value));
    }
    ComputedColumns definitions = op->as<Project>()->definitions;
    for (auto& [column, value] : definitions) {
      if (!mattering_.contains(column)) value = value.substitute(clocks);
    }
    return project(op->input(), std::move(definitions));
  }

  void cut_parameter(Parameter& parameter) {
    if (parameter.stage) return;
    const ColumnSet value = {parameter.value};
    const OpPtr query = prune(parameter.query, value, Scans::kKeepWhole);
    deciding_ |= deciding_columns(query, value);
    mattering_ |= deciding_;
    stages_.stage_parameter(parameter, parameter.is_clock ? query : cut(query, value));
  }

  // Lets drivers through the operator, or else makes recomputing it cheap.
  void open_the_way(const Op& op, Inputs& inputs) {
    match<void>(
        op.node, [](const OneOf<Scan, Values, Function, Union, Fence, Recursion> auto&) {},
        [&](const OneOf<Aggregate, Window, DistinctOn> auto&) { open_partitions(op, inputs, {}); },
        [&](const Order& node) {
          if (!node.only_sorts()) open_partitions(op, inputs, node.keys);
        },
        [&](const Filter& node) {
          for (const Expr& each : node.conditions) {
            if (!each.parameters().empty() || overlap(each.columns(), op.free))
              trace(inputs, each.columns());
          }
        },
        [&](const Project& node) { open_for_parameters(node, inputs); },
        [&](const Join& node) { open_join(op, node.conditions, inputs); },
        [&](const Apply&) { open_join(op, {}, inputs); });
  }

  void open_partitions(const Op& op, Inputs& inputs, const SortKeys& order) {
    if (is_opaque(op)) return read_whole(inputs, 0, order);
    if (const std::optional<FirstOfEach> first = first_of_each(op)) make_seekable(*first, inputs);
    const ColumnSet partition = *partition_of(op);
    const Traceable found = traceable(inputs.ops[0]);
    // GROUP BY 'all' is no partition at all.
    if (is_subset(partition, found.constant) && op.free.empty())
      return read_whole(inputs, 0, order);
    if (is_subset(partition & found.columns, found.constant)) trace(inputs, partition);
  }

  // An index must find the rows of one partition, and in order, with nothing to skip.
  void make_seekable(const FirstOfEach& first, Inputs& inputs) {
    const std::optional<TableView> table = TableView::of(inputs.ops[0]);
    const auto is_stored = [&](const Column& column) {
      return table->position_of(column).has_value();
    };
    if (!table || table->is_filtered() || !is_stored(first.order.front().column) ||
        !std::ranges::all_of(first.partition, is_stored)) {
      inputs.ops[0] = stages_.stage(inputs.ops[0], inputs.needs[0]);
    }
  }

  // A side whose rows each have many partners is first compared with what it was.
  void spare_partners(const Exprs& linking, Inputs& inputs) {
    for (size_t side = 0; side < 2; ++side) {
      OpPtr& own = inputs.ops[side];
      const OpPtr& other = inputs.ops[1 - side];
      Exprs looked_up;
      for (const Link& link : links(linking, own->columns, other->columns))
        looked_up.push_back(link.far);
      if (looked_up.empty() || !own->free.empty()) continue;
      const auto absorbs = [&] { return absorbs_changes(own, inputs.needs[side]); };
      const auto has_many = [&] { return sizes_of(other).group_size(looked_up) > kLongGroup; };
      // The smaller side first, or a chain of joins would take quadratic work.
      if (own->size <= other->size ? absorbs() && has_many() : has_many() && absorbs()) {
        own = stages_.stage(own, inputs.needs[side]);
      }
    }
  }

  void open_for_parameters(const Project& node, Inputs& inputs) {
    for (const auto& [column, value] : node.definitions) {
      if (value.parameters().empty()) continue;
      if (moves_for_some_rows(value)) {
        trace(inputs,
              value.type()->is_boolean() ? value.columns() : columns_of(value.moves_where()));
      } else if (base_of(inputs.ops[0])->as<Scan>() == nullptr) {
        read_whole(inputs, 0);
      }
    }
  }

  void open_join(const Op& op, Exprs linking, Inputs& inputs) {
    const ColumnSet left = inputs.ops[0]->columns;
    const ColumnSet right = inputs.ops[1]->columns;
    const ColumnSet correlation = op.right()->free & left;
    if (!is_unchanging(op.right())) trace(inputs, correlation);
    for (const Expr& each : linking) {
      if (overlap(each.columns(), op.free)) trace(inputs, each.columns());
    }
    std::erase_if(linking, [&](const Expr& each) {
      return !overlap(each.columns(), left) || !overlap(each.columns(), right);
    });
    if (linking.empty()) {
      if (!correlation.empty()) return;
      for (size_t side = 0; side < 2; ++side) {
        const bool is_a_table = base_of(inputs.ops[side])->as<Scan>() != nullptr;
        const bool is_a_parameter = side == 1 && op.as<Apply>() != nullptr;
        if (is_a_parameter || (!is_a_table && !is_unchanging(inputs.ops[1 - side]))) {
          read_whole(inputs, side);
        }
      }
      return;
    }
    spare_partners(linking, inputs);
    // One link is enough, and an equality is the best one.
    if (std::ranges::any_of(linking, &Expr::equality)) {
      std::erase_if(linking, [](const Expr& each) { return each.equality() == nullptr; });
    }
    const Traceable of_left = traceable(inputs.ops[0]);
    const Traceable of_right = traceable(inputs.ops[1]);
    const auto can_be_followed = [&](const Expr& each) {
      return of_left.can_test(each, left) && of_right.can_test(each, right);
    };
    if (std::ranges::none_of(linking, can_be_followed)) trace(inputs, linking.front().columns());
  }

  void trace(Inputs& inputs, const ColumnSet& columns) {
    for (size_t i = 0; i < inputs.ops.size(); ++i) {
      inputs.ops[i] = stages_.make_traceable(inputs.ops[i], columns, inputs.needs[i]);
    }
  }

  void read_whole(Inputs& inputs, size_t side, const SortKeys& order = {}) {
    inputs.ops[side] = stages_.stage_if_it_pays(inputs.ops[side], inputs.needs[side], order);
  }

  Stages& stages_;
  const SharedQueries& shared_;
  std::map<SourcePtr, OpPtr> shared_stages_;
  bool has_failed_to_share_ = false;
  ColumnSet deciding_;
  // Those, and what the compared outputs are computed from.
  ColumnSet mattering_;
  size_t widest_ = 0;
};

bool gather_pieces(OpPtr& op, const ColumnSet& outputs, SharedQueries& shared,
                   const std::string& why, Stages& stages) {
  Gatherer gatherer(stages);
  op = gatherer.cut(op, outputs, why);
  for (auto& [source, query] : shared) {
    const ColumnSet all = as_set(query.columns);
    query.op = gatherer.cut(prune(query.op, all, Scans::kKeepWhole), all, why);
  }
  return std::move(gatherer).finish();
}

}  // namespace

std::variant<Parts, TooLarge> plan_parts(const Relation& query, const Goal& goal,
                                         const StageNamer& name_stage) {
  Stages stages(name_stage);
  const ColumnSet outputs = as_set(query.columns);
  const ColumnSet uncompared = as_set(at_positions(query.columns, goal.uncompared));
  OpPtr op = prune(query.op, outputs, Scans::kKeepWhole);
  SharedQueries shared = goal.shared;
  if (goal.why_gathered && !gather_pieces(op, outputs, shared, *goal.why_gathered, stages))
    return TooLarge{"a distributed table is too wide to be gathered"};
  Cutter cutter(stages, op, outputs - uncompared, shared);
  op = cutter.cut(op, outputs);
  if (cutter.widest() > kMostColumnsAtOnce) {
    return TooLarge{"the query is too large to plan: it carries more than " +
                    std::to_string(kMostColumnsAtOnce) + " columns at once"};
  }

  if (cutter.has_failed_to_share() && !stages.has_given_up())
    return TooLarge{"the query is too large to plan: a view that it uses often fits no stage"};
  Columns candidates = at_positions(query.columns, goal.usable);
  std::erase_if(candidates, [&](const Column& each) {
    return !has_equality(each) || uncompared.contains(each);
  });
  Columns drivers = choose_driver_columns(op, candidates);
  // Without its partition columns, the first rows could be found only among all the others.
  if (ends_in_first_rows(op) &&
      !Dependencies(op, Dependencies::Of::kGrains).is_key(as_set(drivers))) {
    op = stages.stage(op, outputs);
    drivers = choose_driver_columns(op, candidates);
  }
  const bool is_small = ends_in_opaque(op) || !reads_tables(op);
  for (size_t i = 0; drivers.empty() && !is_small && i < candidates.size(); ++i) {
    if (stages.has_given_up()) break;
    op = stages.make_traceable(op, {candidates[i]}, outputs);
    drivers = choose_driver_columns(op, candidates);
  }
  // No column can find the target's rows, but a stage can at least spare the sources.
  if (drivers.empty() && !is_small) op = stages.stage_if_it_pays(op, outputs);
  if (stages.has_given_up())
    return TooLarge{"the query is too large to plan: it has too many columns and steps"};
  Parts parts = std::move(stages).finish({nullptr,
                                          {prune(op, outputs), query.columns},
                                          goal.key,
                                          positions_of(drivers, query.columns)});
  if (parts.size() <= kMostStages + 1) return parts;
  return TooLarge{"the query is too large to plan: it would need more than " +
                  std::to_string(kMostStages) + " stages"};
}

}  // namespace incremental_load::plan
