#include "load/run/run.hpp"

#include "citus/local_views.hpp"
#include "load/catalog/binding.hpp"
#include "load/catalog/definition_rule.hpp"
#include "load/catalog/stage_tables.hpp"
#include "load/catalog/user_query.hpp"
#include "load/fresh/on_commit.hpp"
#include "load/fresh/options.hpp"
#include "load/prepare/indexes.hpp"
#include "load/prepare/rights.hpp"
#include "load/range/refresh_range.hpp"
#include "load/run/refresh_parts.hpp"
#include "load/shards/dispatch.hpp"
#include "load/shards/sharded_run.hpp"
#include "pg/statement/read_meter.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/plancache.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

std::set<Oid> running_targets;

std::string with_sqlstate(const pg::Error& error) {
  return error.message() + " (SQLSTATE " + unpack_sql_state(error.sqlstate()) + ")";
}

// The server's own error would be taken for a fault of the parts. A function may never come to
// read its view, so only those count that a part scans.
void require_populated(const PlannedLoad& load) {
  for (const auto& [source, compared] : load.sources.compared) {
    if (source->attributes.empty()) continue;
    for (const Oid view : compared.materialized_views) {
      if (RelationIsPopulated(pg::OpenRelation(view, AccessShareLock).get())) continue;
      throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                      "source " + pg::quoted(pg::display_name(view)) + " of " +
                          describe(load.target()) + " has not been populated",
                      "REFRESH MATERIALIZED VIEW " + pg::sql_name(view) + ";");
    }
  }
}

std::string proven_keys_of(const PlannedLoad& load) {
  std::string text;
  for (size_t i = 0; i < load.parts().size(); ++i) {
    const plan::Part& part = load.parts()[i];
    if (!part.drivers_are_a_key) continue;
    for (const size_t position : part.driver_columns)
      text += std::to_string(i) + "." + std::to_string(position) + " ";
  }
  return text;
}

// With its inheritance children, whose rows a run compares too.
capture::Interests watch(const PlannedLoad& load, Oid table) {
  const std::vector<pg::TableColumn> columns = pg::columns_of(table);
  capture::Interests interests;
  for (const capture::Member& member : capture::members_of(table)) {
    std::set<AttrNumber>& numbers =
        interests[{member.channel.table, capture::ChannelKind::kTarget}];
    for (size_t i = 0; i < columns.size(); ++i) {
      if (table != load.target() || load.watched_columns.contains(columns[i].number)) {
        numbers.insert(member.numbers[i]);
      }
    }
  }
  return interests;
}

}  // namespace

Run::SingleEntry::SingleEntry(Oid target) : target_(target) {
  if (running_targets.insert(target).second) return;
  throw pg::Error(ERRCODE_OBJECT_IN_USE, describe(target) + " is already running in this session",
                  "Do not run a load from its own query or from a trigger on its target.");
}

Run::SingleEntry::~SingleEntry() { running_targets.erase(target_); }

Run::Run(const LoadDefinition& definition, RunOptions options)
    : options_(std::move(options)),
      entry_(definition.target),
      progress_(definition.target),
      started_at_(GetCurrentTimestamp()),
      bookmark_(capture::find_bookmark(definition.target)),
      last_notes_(RunNotes::in(bookmark_)),
      as_owner_(definition),
      load_(plan(definition)),
      window_(definition.target, bookmark_, find_watched(), load_->facts,
              {true, load_->sources.own_channels()}),
      state_{*load_, options_, window_, {.target = definition.target, .started_at = started_at_}} {
  merge::require_latest_run_visible(definition.target);
  state_.notes.sources = {current_versions(load_->sources), current_families(load_->sources)};
  state_.last_token = last_notes_.token;
  state_.notes.token = options_.token;
  const std::string keys = proven_keys_of(*load_);
  state_.keys_held_before = keys == last_notes_.proven_keys;
  // A transaction's snapshot may be older than a constraint that the catalogs show.
  if (state_.keys_held_before || !IsolationUsesXactSnapshot() ||
      !capture::anything_ended_since_snapshot())
    state_.notes.proven_keys = keys;
  if (!bookmark_) note_tracking(definition);
  warn_of_swapped_sources(load_->definition, load_->relations);
  if (load_->frozen && !options_.thaw && !is_first_load()) state_.frozen = &*load_->frozen;
}

// Nothing else tells it from the first run after a restore, when the sources may have lost rows.
bool Run::is_first_load() const {
  if (last_notes_.frontier) return last_notes_.frontier->is_first_load;
  return !bookmark_ && (load_->definition.options.contains(kInFirstLoad) || target_is_empty());
}

bool Run::target_is_empty() const {
  return pg::execute({"SELECT FROM " + pg::sql_name(load_->target()) + " LIMIT 1"}) == 0;
}

std::shared_ptr<const PlannedLoad> Run::plan(const LoadDefinition& definition) const {
  give_to(definition.view, GetUserId());
  // Citus may be newer than the load.
  if (!definition.is_shard_load()) citus::keep_local(definition.view);
  if (!bookmark_ && !options_.target_is_new) {
    // What a restore has left undone.
    drop_disowned_stages();
    if (!has_definition_rule(definition.view)) write_definition_rule(definition);
  }
  // A reload is the time to choose the stages anew.
  std::shared_ptr<const PlannedLoad> load = cached_plan(
      definition, options_.reload ? Observations{} : last_notes_.observations, options_.cycles);
  require_rights(*load);
  require_writers_can_run(*load);
  check_since(*load, options_);
  return load;
}

// The sources, and the tables that must be written by this load alone.
capture::Interests Run::find_watched() {
  capture::Interests interests = load_->sources.interests;
  if (!load_->is_tracked()) return interests;
  if (!options_.target_is_new) interests.merge(watch(*load_, load_->target()));
  for (const plan::Part& part : load_->parts()) {
    if (!part.stage) continue;
    const Oid stage = find_stage(*part.stage);
    lacks_stage_ |= !OidIsValid(stage);
    if (!OidIsValid(stage)) continue;
    give_to(stage, load_->owner);
    stages_.insert(stage);
    interests.merge(watch(*load_, stage));
  }
  return interests;
}

void Run::refresh() {
  report_phase(Phase::kFindingChanges);
  if (options_.batch_rows > 0 && (load_->parts().empty() || load_->reads_shards())) {
    pg::notice(describe(load_->target()) + " cannot be cut into batches, and is filled in one",
               "Only a load that follows the changes of local tables can; see explain.");
    options_.batch_rows = 0;
  }
  if (load_->as<OnShards>() != nullptr) {
    drop_stages_except(load_->target(), {});
    run_on_shards(state_);
  } else {
    refresh_here();
  }
  report_phase(Phase::kFinishing);
}

void Run::refresh_here() {
  const bool is_by_range = load_->as<ByRange>() != nullptr;
  const std::optional<std::string> reason = is_by_range ? std::nullopt : reason_for_full();
  if (!reason) state_.notes.frontier = last_notes_.frontier;
  state_.passes_thresholds = last_notes_.frontier && (!reason || is_first_load());
  if (is_by_range || reason || has_work() || window_.gap()) {
    require_populated(*load_);
    // A kept plan may hold the result of such a function as a constant.
    if (load_->survey.immutable_functions_read) pg::call(ResetPlanCache);
    if (reason) index_target_for_new_plan();
    pg::ReadMeter meter(tables_in_use());
    if (is_by_range) {
      drop_stages_except(load_->target(), {});
      refresh_range(state_);
      warn_of_stale_rows();
    } else if (reason && options_.batch_rows > 0) {
      begin_filling(*reason);
    } else if (reason) {
      recompute(*reason);
    } else {
      follow_changes();
    }
    if (options_.rows_to_thaw != nullptr) state_.thaw(*options_.rows_to_thaw);
    for (const Oid stage : created_) meter.add_new_table(stage);
    if (const std::optional<int64> rows = meter.rows())
      state_.result.rows_read = *rows + state_.rows_read_by_shards;
  }
}

// After a view or a column's type has changed, runs may look rows up by other columns.
void Run::index_target_for_new_plan() const {
  if (!bookmark_ || options_.is_rehearsal || load_->definition.is_shard_load()) return;
  if (bookmark_->spoiled || capture::first_change(bookmark_->facts, load_->facts))
    index_target(*load_);
}

bool Run::hinders_writers() const {
  return window_.hinders_writers() || shards_need_set_up(*load_);
}

void Run::postpone() {
  set_up_shards(*load_);
  window_.postpone();
}

std::set<Oid> Run::tables_in_use() const {
  std::set<Oid> tables = load_->relations;
  tables.insert(stages_.begin(), stages_.end());
  std::ranges::copy(pg::with_descendants(load_->target()), std::inserter(tables, tables.end()));
  return tables;
}

void Run::follow_changes() {
  const std::optional<pg::Error> error = attempt([&] {
    refresh_from_changes(state_, {*load_, window_, last_notes_.sources, state_.notes.sources});
    if (options_.batch_rows > 0 && state_.notes.frontier) fill_next_batch(state_);
  });
  if (!error) return;
  recompute(window_.gap().value_or("the incremental query failed: " + with_sqlstate(*error)));
}

// The first step only makes the stages, so that it commits the bookmark soon.
void Run::begin_filling(const std::string& reason) {
  const merge::Mechanics& mechanics = load_->mechanics;
  const bool is_first = is_first_load();
  if (!is_first && !options_.force &&
      (mechanics.max_inserts || mechanics.max_updates || mechanics.max_deletes)) {
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "the thresholds of " + describe(load_->target()) + " cannot guard a backfill",
                    "Use run, or pass force => true.",
                    "Its first batches would be committed before the last were counted.");
  }
  state_.note_full(reason);
  drop_stages_except(load_->target(), stages_);
  created_ = create_missing_stages(*load_);
  state_.notes.frontier = {0, {}, is_first};
}

bool Run::has_work() const {
  return !window_.is_empty() || last_notes_.sources != state_.notes.sources ||
         load_->changes_by_itself() || options_.driver != nullptr ||
         options_.rows_to_thaw != nullptr || (options_.batch_rows > 0 && last_notes_.frontier) ||
         (load_->mechanics.on_bad_row == merge::OnBadRow::kReject &&
          merge::run_with_pending_rejects(load_->target()));
}

std::optional<std::string> Run::reason_for_full() const {
  if (options_.reload) return "a reload was asked for";
  if (options_.thaw) return "a thaw was asked for";
  if (const auto* full = load_->as<AlwaysFull>()) return full->why.reason;
  if (const auto* full = load_->as<FullOnChange>(); full != nullptr && has_work()) {
    return full->why.reason;
  }
  const bool lacks_stages = lacks_stage_ || last_notes_.stages_are_stale;
  // A gap in sources alone costs only the parts that read them.
  const bool may_spare_parts = load_->has_stages() && !lacks_stages && !last_notes_.frontier &&
                               options_.batch_rows == 0 &&
                               !window_.has_gap_beyond(load_->sources.interests);
  if (window_.gap() && !may_spare_parts) return window_.gap();
  if (lacks_stages) return "a stage was missing or out of date";
  if (last_notes_.frontier && load_->reads_shards()) return "a backfill cannot go on";
  if (options_.driver != nullptr && load_->has_stages()) {
    return "a driver was given, and the stages may have missed the same changes";
  }
  return std::nullopt;
}

// Undoes the work and returns its error, unless the user's own query would only meet it again.
std::optional<pg::Error> Run::attempt(const std::function<void()>& work) {
  const merge::Result before = state_.result;
  bool is_lasting = false;
  std::optional<pg::Error> error = pg::try_subtransaction([&] {
    try {
      work();
    } catch (const LastingError&) {
      is_lasting = true;
      throw;
    } catch (const std::logic_error& fault) {
      throw pg::Error(ERRCODE_INTERNAL_ERROR, fault.what());
    }
  });
  if (!error) return std::nullopt;
  if (is_lasting) throw pg::Error(*error);
  state_.result = before;
  if (!rows_can_cause(*error)) {
    pg::warning(describe(load_->target()) + " met an unexpected error, and runs its whole query",
                "The result is not affected. If the error is not one of the query's own, please "
                "report it as a fault of incremental_load.",
                with_sqlstate(*error));
  }
  return error;
}

void Run::recompute(const std::string& reason) {
  state_.note_full(reason);
  state_.notes.frontier.reset();
  drop_stages_except(load_->target(), stages_);
  if (!load_->reads_shards()) citus::drop_anchors_except(load_->target());
  if (!load_->recomputes_by_parts()) return state_.apply_whole_query();
  const auto error = attempt([&] { created_ = refresh_in_full(state_); });
  if (!error) return;
  if (load_->has_stages()) {
    state_.result.reason = "a stage could not be computed: " + with_sqlstate(*error);
    state_.notes.stages_are_stale = true;
  }
  if (!load_->reads_shards()) return state_.apply_whole_query();
  // That Citus cannot run the query would hide what is wrong with it.
  if (const auto second = pg::try_subtransaction([&] { state_.apply_whole_query(); }))
    throw pg::Error(second->sqlstate() == ERRCODE_FEATURE_NOT_SUPPORTED ? *error : *second);
}

// A range load never turns full by itself.
void Run::warn_of_stale_rows() const {
  if (!bookmark_ || state_.result.strategy == merge::Strategy::kFull) return;
  const std::optional<std::string> change = capture::first_change(bookmark_->facts, load_->facts);
  if (!change) return;
  pg::warning("rows before the range of " + describe(load_->target()) + " may be out of date",
              "Run it with reload => true to read them again.",
              "Since the last run, " + *change + ".");
}

// A new database often gets its loads first, and its history afterwards.
void Run::mention_empty_first_load() const {
  const bool was_first = load_->frozen && state_.frozen == nullptr && !options_.thaw &&
                         options_.rows_to_thaw == nullptr && !state_.notes.frontier;
  if (!was_first || load_->definition.is_shard_load() || !target_is_empty()) return;
  pg::notice(
      "the first load of " + pg::quoted(pg::display_name(load_->target())) + " found no rows",
      "If old rows are still to come, run it with thaw => true once they are there.",
      "From now on, no row is inserted that meets frozen_where.");
}

// After a restore, the rest of a first load would otherwise count as frozen, and stay out.
void Run::note_unfinished_first_load() const {
  const std::optional<Frontier>& frontier = state_.notes.frontier;
  const bool is_unfinished = load_->frozen && frontier && frontier->is_first_load;
  if (is_unfinished == load_->definition.options.contains(kInFirstLoad)) return;
  LoadDefinition definition = load_->definition;
  if (definition.options.erase(kInFirstLoad) == 0) definition.options[kInFirstLoad] = "true";
  store_definition(definition);
}

merge::Result Run::finish() {
  mention_empty_first_load();
  note_unfinished_first_load();
  if (options_.target_is_new && load_->is_tracked()) created_.push_back(load_->target());
  for (const Oid table : created_) window_.include(watch(*load_, table));
  if (!options_.notes_idle_time) window_.leave_idle_time_unnoted();
  window_.commit(state_.notes.to_options());
  merge::Result& result = state_.result;
  result.duration_us = GetCurrentTimestamp() - result.started_at;
  // A shard's runs are logged as one, by the coordinator. It must only know what to try again.
  const bool is_logged =
      !load_->definition.is_shard_load() || load_->mechanics.on_bad_row == merge::OnBadRow::kReject;
  if (result.strategy != merge::Strategy::kIdle && is_logged) {
    merge::record_run(state_.run_id != 0 ? state_.run_id : merge::next_run_id(), result);
  }
  return result;
}

merge::Result run(const LoadDefinition& definition, RunOptions options) {
  options.thaw &= definition.options.contains(kFrozenWhere);
  if (options.thaw && definition.is_range()) {
    options.reload |= !options.since && options.driver == nullptr;
  } else if (options.thaw && options.driver != nullptr) {
    options.rows_to_thaw = std::exchange(options.driver, nullptr);
    options.thaw = false;
  }
  Run run(definition, std::move(options));
  run.refresh();
  return run.finish();
}

}  // namespace incremental_load::load
