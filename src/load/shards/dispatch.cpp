#include "load/shards/dispatch.hpp"

#include "citus/commands.hpp"
#include "load/shards/distributed_target.hpp"
#include "pg/process/background.hpp"
#include "pg/settings.hpp"

extern "C" {
#include <storage/proc.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

using Pace = citus::Anchor::Pace;

// Below this, opening a connection for each shard would cost more than it saves.
constexpr int64 kSlowShardUs = 100000;
constexpr int kLongestSetUpMs = 60000;
constexpr int kPauseBetweenSetUpsMs = 200;

// A run that meets an unforeseen set-up waits for itself if its shards have several connections.
bool has_met_deadlock = false;

// The query's columns, in the names and types that its view has.
std::string named_columns(const PlannedLoad& load) {
  std::vector<std::string> columns;
  for (size_t i = 0; i < load.columns.size(); ++i) {
    const pg::TableColumn& column = load.columns[i];
    columns.push_back(plan::attribute_name(i) + "::" + pg::sql_type(column.type, column.typmod) +
                      " AS " + pg::sql_identifier(column.name));
  }
  return pg::join(columns, ", ");
}

bool are_slow(const Dispatch::Outcomes& outcomes) {
  int64 time = 0;
  for (const auto& of_job : outcomes) time += sum_of(of_job).duration_us;
  return time > kSlowShardUs * std::ssize(outcomes.front());
}

}  // namespace

Dispatch::Dispatch(Oid target, Job job) : Dispatch(target, target, settings_to_pin()) {
  jobs_.push_back(std::move(job));
}

std::vector<Dispatch> Dispatch::all_of(const PlannedLoad& load) {
  std::map<unsigned, Oid> tables = {{0, InvalidOid}};
  for (const auto& [source, table] : load.sources.distributed)
    tables.try_emplace(source->sharding.value().colocation, table);
  std::map<unsigned, std::vector<const plan::Piece*>> pieces;
  for (const plan::Piece* piece : load.pieces()) pieces[piece->colocation].push_back(piece);

  // Shards that are made on several connections could not be set up in the same transaction.
  const citus::OneConnectionEach serially;
  std::vector<Dispatch> all;
  std::set<Oid> anchors;
  for (const auto& [colocation, own] : pieces) {
    all.push_back({load.target(), tables.at(colocation), load.definition.settings});
    for (const plan::Piece* piece : own) all.back().add(load, *piece);
    anchors.insert(all.back().anchor_.table());
  }
  citus::drop_anchors_except(load.target(), anchors);
  return all;
}

// The digest leaves out the names of sources, which a shard load follows by itself.
void Dispatch::add(const PlannedLoad& load, const plan::Piece& piece) {
  Job job{.texts = piece.query.texts};
  std::string identity = piece.query.signature;
  if (load.as<OnShards>() != nullptr) {
    job = job_for_target(load.mechanics, load.target_names, load.definition.options, identity);
    if (load.frozen) job.options[kFrozenWhere] = frozen_where_for_any_name(load.definition);
    job.texts = piece.query.texts;
    job.texts.front().insert(0, "SELECT " + named_columns(load) + " FROM (");
    job.texts.back() += ") shard";
    identity += named_columns(load);
  }
  if (const auto given = load.definition.options.find(kAssumeImmutable);
      given != load.definition.options.end()) {
    job.options.insert(*given);
  }
  for (const plan::SourcePtr& source : piece.query.tables) {
    const Oid table = load.sources.distributed.at(source);
    job.tables.push_back(pg::sql_name(table));
    identity += " " + std::to_string(table);
    if (!source->sharding.value().column) references_.insert(table);
  }
  pg::Options all = job.options;
  all["settings"] = settings_;
  job.digest = pg::digest(identity + pg::print_value(pg::options_to_jsonb(all), JSONBOID));
  pieces_.push_back(&piece);
  jobs_.push_back(std::move(job));
}

std::string Dispatch::set_up_digest() const {
  std::string text;
  for (const Job& job : jobs_) text += job.digest;
  for (const auto& [shard, placement] : anchor_.placements())
    text += " " + std::to_string(placement);
  return pg::digest(text);
}

// A writer may hold one shard and wait for another, which we have locked. So a shard waits only
// briefly, and all then let go and try again.
void Dispatch::set_up() {
  const int patience = LockTimeout > 0 ? LockTimeout : kLongestSetUpMs;
  const TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), patience);
  for (;;) {
    try {
      call({Errand::Kind::kSetUp}, Pace::kNodeByNode, {});
      return anchor_.remember({.set_up = set_up_digest(), .is_slow = true});
    } catch (const pg::Error& error) {
      if (error.sqlstate() != ERRCODE_LOCK_NOT_AVAILABLE) throw;
    }
    if (GetCurrentTimestamp() >= deadline) break;
    pg::sleep_for(kPauseBetweenSetUpsMs);
    pg::check_for_interrupts();
  }
  throw pg::Error(ERRCODE_LOCK_NOT_AVAILABLE,
                  "could not lock the shards that " + pg::join(jobs_.front().tables, ", ") +
                      " has, to begin tracking them",
                  "Try again when their open writers have ended. If this transaction is one of "
                  "them, commit first.");
}

Dispatch::Outcomes Dispatch::send(Errand errand, const RowHandler& handle) {
  const bool is_run = errand.kind == Errand::Kind::kRun;
  bool is_long = errand.kind != Errand::Kind::kCount && (anchor_.memo().is_slow || errand.reload);
  if (needs_set_up()) {
    set_up();
    is_long = false;
  }
  const bool is_parallel = is_long && !std::exchange(has_met_deadlock, false);
  try {
    const bool measures = is_run || errand.kind == Errand::Kind::kMerge;
    Outcomes outcomes =
        call(std::move(errand), is_parallel ? Pace::kShardByShard : Pace::kNodeByNode, handle);
    if (measures) anchor_.remember({anchor_.memo().set_up, are_slow(outcomes)});
    return outcomes;
  } catch (const pg::Error& error) {
    if (!is_parallel || error.sqlstate() != ERRCODE_T_R_DEADLOCK_DETECTED) throw;
    has_met_deadlock = true;
    throw pg::Error(
        error.sqlstate(), error.message(),
        "Try again in this session, or with citus.max_adaptive_executor_pool_size = 1.");
  }
}

void Dispatch::show(const Errand& errand, const merge::DifferenceConsumer& consume) {
  pg::RowText format(shown_columns(errand.kind));
  send(errand, [&](int64, const Reply& reply) { consume(parse_row(format, reply.text)); });
}

Dispatch::Outcomes Dispatch::call(Errand errand, Pace pace, const RowHandler& handle) const {
  errand.jobs = jobs_;
  errand.settings = settings_;
  errand.allows_full_fallback = pg::settings().enable_full_fallback;
  Outcomes outcomes(jobs_.size());
  std::set<std::string> warnings;
  const pg::RowTextScope as_text;
  anchor_.call(errand.to_json(), references_, pace, [&](int64 shard, std::string_view text) {
    const Reply reply = Reply::from_text(text);
    if (reply.kind == Reply::Kind::kOutcome) {
      outcomes.at(reply.job)[shard] = Outcome::from_text(reply.text);
    } else if (reply.kind == Reply::Kind::kWarning) {
      warnings.emplace(reply.text);
    } else {
      handle(shard, reply);
    }
  });
  for (const std::string& warning : warnings) {
    pg::RowText format(warning_columns());
    const std::vector<pg::Value> texts = parse_row(format, warning);
    pg::warning(pg::text_of(texts[0].value()), pg::text_of(texts[1].value()),
                pg::text_of(texts[2].value()));
  }
  return outcomes;
}

bool shards_need_set_up(const PlannedLoad& load) {
  return load.reads_shards() &&
         std::ranges::any_of(Dispatch::all_of(load), &Dispatch::needs_set_up);
}

void set_up_shards(const PlannedLoad& load) {
  if (!load.reads_shards()) return;
  for (Dispatch& dispatch : Dispatch::all_of(load)) {
    if (dispatch.needs_set_up()) dispatch.set_up();
  }
}

merge::Result sum_of(const std::map<int64, Outcome>& outcomes) {
  merge::Result sum{.rows_read = 0};
  size_t full = 0;
  int64 first_full = 0;
  for (const auto& [shard, outcome] : outcomes) {
    const merge::Result& own = outcome.result;
    sum.strategy = std::max(sum.strategy, own.strategy);
    sum.counts += own.counts;
    sum.driver_keys += own.driver_keys;
    sum.duration_us += own.duration_us;
    sum.rows_read = sum.rows_read.value_or(0) + own.rows_read.value_or(0);
    if (own.strategy != merge::Strategy::kFull || ++full > 1) continue;
    first_full = shard;
    sum.reason = own.reason;
  }
  if (sum.reason && full < outcomes.size()) {
    *sum.reason += " (on " + std::to_string(full) + " of " + std::to_string(outcomes.size()) +
                   " shards, such as " + std::to_string(first_full) + ")";
  }
  return sum;
}

}  // namespace incremental_load::load
