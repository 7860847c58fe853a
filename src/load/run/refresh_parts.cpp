#include "load/run/refresh_parts.hpp"

#include "load/backfill/cut.hpp"
#include "load/catalog/stage_tables.hpp"
#include "load/changes/lost_ranges.hpp"
#include "load/prepare/indexes.hpp"
#include "load/run/budget.hpp"
#include "load/run/write_stage.hpp"
#include "load/shards/gathering.hpp"
#include "pg/settings.hpp"
#include "plan/analysis/keys.hpp"
#include "plan/sql/printer.hpp"
#include "plan/stages/stages.hpp"

namespace incremental_load::load {
namespace {

std::vector<std::string> names_of(const std::vector<pg::TableColumn>& columns) {
  std::vector<std::string> names;
  for (const pg::TableColumn& column : columns) names.push_back(column.name);
  return names;
}

// As a literal. None if there is no such bound.
std::optional<plan::Expr> first_live_value(const RunState& run) {
  if (run.frozen == nullptr || !run.frozen->below) return std::nullopt;
  const auto& [position, bound] = *run.frozen->below;
  const std::optional<std::string> value = pg::select_texts({"SELECT " + bound}).front().front();
  if (!value) return std::nullopt;
  // Without a type modifier, which would round it.
  return plan::sql(run.load.parts().back().query.columns[position].type(),
                   pg::sql_literal(*value) + "::" + pg::sql_type(run.load.columns[position].type));
}

void recompute_target(RunState& run, ExecutingEvaluator& evaluator) {
  if (!run.load.recomputes_by_parts()) return run.apply_whole_query();
  const plan::Relation& query = run.load.parts().back().query;
  const std::optional<plan::Expr> start = first_live_value(run);
  if (!start) {
    run.apply(evaluator.staging({query}, run.load.columns), {});
    return;
  }

  const size_t position = run.frozen->below.value().position;
  const plan::Column& column = query.columns[position];
  std::vector<plan::Slice> slices = {{.conditions = {plan::at_least(column, *start)}}};
  if (!plan::is_never_null(query.op, column))
    slices.push_back({.conditions = {plan::is_null(column)}});
  const std::string name = pg::sql_identifier(run.load.target_names[position]);
  run.apply(evaluator.staging(plan::restrict_to(query, slices, evaluator), run.load.columns),
            {.everything = false,
             .predicate =
                 name + " >= " + plan::print_unqualified(*start, {}) + " OR " + name + " IS NULL",
             .covers_staged_keys = true});
}

// Its drivers then leave out the rows that are frozen.
plan::Part without_frozen_rows(const RunState& run, plan::Part target) {
  target.query.op =
      plan::filter(target.query.op, {run.frozen->is_live(run.load, target.query.columns)});
  return target;
}

class PartRefresher {
 public:
  PartRefresher(RunState& run, ExecutingEvaluator& evaluator, const plan::Part& part)
      : run_(run),
        evaluator_(evaluator),
        part_(part),
        stage_(part.stage ? find_stage(*part.stage) : InvalidOid),
        columns_(part.stage ? pg::columns_of(stage_) : run.load.columns) {}

  void refresh(plan::DriverSets further, const LostRanges& lost) {
    evaluator_.set_hints(pg::kFewRowsHints);
    // A bag's signed rows suit only a table that has all its rows, and is free to lose any.
    const bool has_all_rows =
        !run_.notes.frontier &&
        (part_.stage || (run_.frozen == nullptr && !run_.options.is_rehearsal));
    evaluator_.allow_shortcuts(lost.slices.empty() &&
                               (part_.drivers_are_a_key ? run_.keys_held_before : has_all_rows));
    const std::optional<std::string> reason = try_incrementally(std::move(further), lost);
    evaluator_.set_hints({});
    if (!reason) return;
    if (has_many_changes_ || plan::scans_tables(part_.query.op)) run_.note_full(*reason);
    recompute();
  }

  void recompute() {
    if (!part_.stage) return recompute_target(run_, evaluator_);
    write(evaluator_.staging({part_.query}, columns_), {});
  }

  void fill(const Batch& batch) {
    evaluator_.set_hints({.allows_jit = false, .has_busy_consumer = true});
    plan::Refresh refresh;
    plan::recompute_slices(part_, batch.slices, evaluator_, refresh);
    write(evaluator_.staging(refresh.staging, columns_), {.everything = false,
                                                          .predicate = batch.predicate,
                                                          .covers_staged_keys = true,
                                                          .is_empty = batch.is_empty});
  }

 private:
  // Returns why the part must be recomputed instead, if it must.
  std::optional<std::string> try_incrementally(plan::DriverSets further, const LostRanges& lost) {
    Budget budget(run_.load, part_, evaluator_);
    const bool may_choose = pg::settings().enable_full_fallback;
    if (may_choose) {
      if (const std::optional<TooBroad> stop = budget.check_changes()) {
        has_many_changes_ = true;
        return stop->reason;
      }
      evaluator_.set_meter({std::bind_front(&Budget::check_cost, &budget),
                            std::bind_front(&Budget::spend, &budget)});
    }
    const bool has_further = !further.empty() || !lost.slices.empty();
    plan::Refresh refresh = plan::refresh_changes(part_, std::move(further), evaluator_);
    plan::recompute_slices(part_, lost.slices, evaluator_, refresh);
    for (const plan::DriverSet& set : refresh.sets) {
      if (may_choose && part_.kept_as<plan::ByDrivers>() != nullptr)
        budget.note_driver_keys(evaluator_.rows(set.rows).size());
    }
    std::variant<merge::Input, TooBroad> staged =
        refresh.recomputes ? TooBroad{why_recomputed(refresh)}
                           : evaluator_.stored_staging(refresh.staging, columns_);
    evaluator_.set_meter({});
    if (const auto* stop = std::get_if<TooBroad>(&staged)) return stop->reason;
    merge::Input& staging = std::get<merge::Input>(staged);
    if (refresh.is_everything) {
      write(std::move(staging), {});
      return std::nullopt;
    }
    using Staging = plan::Refresh::Staging;
    const bool is_signed = refresh.staging_kind == Staging::kSigned;
    if (refresh.sets.empty() && lost.slices.empty() && !is_signed) return std::nullopt;
    merge::Scope scope = scope_of(
        refresh.sets, part_.stage ? names_of(columns_) : run_.load.target_names, evaluator_);
    scope.covers_staged_keys = !has_further && refresh.staging_kind != Staging::kSlicesAndMore;
    scope.predicate = lost.predicate;
    if (is_signed) scope.went = refresh.went ? &evaluator_.rows(refresh.went) : nullptr;
    if (write(std::move(staging), std::move(scope)).not_found == 0) return std::nullopt;
    // A trigger may have given the stored rows other values.
    evaluator_.allow_shortcuts(false);
    return try_incrementally({}, lost);
  }

  std::string why_recomputed(const plan::Refresh& refresh) const {
    return refresh.abandoned.value_or(
        part_.kept_as<plan::Totals>() != nullptr
            ? "a minimum, a maximum or a sum lost the row that decided it"
            : "a change can reach every row; see explain");
  }

  merge::Counts write(merge::Input staging, merge::Scope scope) {
    if (!part_.stage) return run_.apply(std::move(staging), std::move(scope));
    // No later part has begun, so none needs the stage's changes.
    const std::optional<Frontier>& frontier = run_.notes.frontier;
    const bool is_last = frontier && &part_ == &run_.load.parts().at(frontier->part);
    return write_stage(
        part_, stage_, std::move(staging), std::move(scope),
        is_last ? merge::ChangeObserver{} : evaluator_.providers().observe(*part_.stage, columns_));
  }

  RunState& run_;
  ExecutingEvaluator& evaluator_;
  const plan::Part& part_;
  Oid stage_;
  std::vector<pg::TableColumn> columns_;
  // Then recomputing it reads much, even if only of stages.
  bool has_many_changes_ = false;
};

std::variant<LostRanges, Gap> lost_ranges_of(const PlannedLoad& load, const plan::Part& part,
                                             const Providers& providers) {
  if (std::optional<Gap> gap = providers.gap_in(part.query.op)) return std::move(*gap);
  LostRanges ranges;
  for (const plan::SourcePtr& source : plan::sources_of(part.query.op)) {
    for (const Loss& loss : providers.losses(*source)) {
      if (!add_lost_range(load, part, source, loss.bounds, ranges)) return Gap{loss.reason};
    }
  }
  return ranges;
}

}  // namespace

void refresh_part(RunState& run, const plan::Part& part, ExecutingEvaluator& evaluator) {
  const auto refresher = [&] { return PartRefresher(run, evaluator, part); };
  if (part.is_clock) return refresher().recompute();
  const std::variant<LostRanges, Gap> unlogged =
      lost_ranges_of(run.load, part, evaluator.providers());
  if (const auto* gap = std::get_if<Gap>(&unlogged)) {
    if (is_cheap_to_recompute(run.load, part)) {
      if (!run.result.reason) run.result.strategy = merge::Strategy::kIncremental;
    } else {
      run.note_full(gap->reason);
    }
    return refresher().recompute();
  }
  std::optional<plan::DriverSets> further =
      part.stage ? plan::DriverSets{} : run.further_sets(part.query, evaluator);
  if (!further) return refresher().recompute();
  const auto& lost = std::get<LostRanges>(unlogged);
  if (further->empty() && lost.slices.empty() && !evaluator.is_changed(part.query.op)) return;
  const int64 statements = evaluator.statements();
  if (!part.stage && run.frozen != nullptr && run.frozen->is_on_key) {
    PartRefresher(run, evaluator, without_frozen_rows(run, part))
        .refresh(std::move(*further), lost);
  } else {
    refresher().refresh(std::move(*further), lost);
  }
  if (!run.result.reason && evaluator.statements() > statements) {
    run.result.strategy = merge::Strategy::kIncremental;
  }
}

void refresh_from_changes(RunState& run, Providers providers) {
  ExecutingEvaluator evaluator(std::move(providers));
  const std::span<const plan::Part> parts = run.load.parts();
  const std::optional<Frontier>& frontier = run.notes.frontier;
  const Gathering gathering(run, Gathering::Rows::kChanged);
  for (const plan::Part& part : frontier ? parts.first(frontier->parts_begun()) : parts) {
    if (!part.piece) {
      refresh_part(run, part, evaluator);
      continue;
    }
    const Oid stage = find_stage(*part.stage);
    gathering.write(part, stage, evaluator.providers().observe(*part.stage, pg::columns_of(stage)));
  }
}

std::vector<Oid> create_missing_stages(const PlannedLoad& load) {
  std::vector<Oid> created;
  const std::vector<plan::IndexNeed> lookups = lookups_in_stages(load);
  for (const plan::Part& part : load.parts()) {
    if (!part.stage) break;
    Oid stage = find_stage(*part.stage);
    if (!OidIsValid(stage)) stage = created.emplace_back(create_stage(load, part));
    index_stage(load, part, stage, lookups);
  }
  return created;
}

void fill_next_batch(RunState& run) {
  Frontier& frontier = run.notes.frontier.value();
  const plan::Part& part = run.load.parts().at(frontier.part);
  const std::optional<Batch> batch =
      next_batch(run.load, part, frontier.edge, run.options.batch_rows);
  run.note_full("a batch of a backfill");
  ExecutingEvaluator evaluator;
  PartRefresher refresher(run, evaluator, part);
  batch ? refresher.fill(*batch) : refresher.recompute();
  frontier.edge = batch ? batch->end : std::nullopt;
  if (frontier.edge) return;
  if (!part.stage) return run.notes.frontier.reset();
  pg::execute_utility("ANALYZE " + part.stage->name);
  ++frontier.part;
}

std::vector<Oid> refresh_in_full(RunState& run) {
  ExecutingEvaluator evaluator;
  std::vector<Oid> created;
  std::optional<std::vector<plan::IndexNeed>> lookups;
  const Gathering gathering(run, Gathering::Rows::kAll);
  for (const plan::Part& part : run.load.parts()) {
    if (!part.stage) break;
    if (!lookups) lookups = lookups_in_stages(run.load);
    Oid stage = find_stage(*part.stage);
    const auto write = [&] {
      if (part.piece) return gathering.write(part, stage, {});
      write_stage(part, stage, evaluator.staging({part.query}, pg::columns_of(stage)), {}, {});
    };
    if (!OidIsValid(stage)) {
      stage = created.emplace_back(create_stage(run.load, part));
    } else if (const std::optional<pg::Error> error = pg::try_subtransaction(write)) {
      if (error->sqlstate() != ERRCODE_PROGRAM_LIMIT_EXCEEDED) throw pg::Error(*error);
      // A value has come that is too long for a B-tree, so the indexes are chosen anew.
      unindex_stage(stage);
    } else {
      // Another part may read it now, by other columns.
      index_stage(run.load, part, stage, *lookups);
      continue;
    }
    write();
    index_stage(run.load, part, stage, *lookups);
  }
  recompute_target(run, evaluator);
  return created;
}

}  // namespace incremental_load::load
