#include "load/shards/serve.hpp"

#include "citus/anchor.hpp"
#include "load/changes/signed_store.hpp"
#include "load/inspect/preview.hpp"
#include "load/prepare/indexes.hpp"
#include "load/run/run.hpp"
#include "load/shards/shard_load.hpp"
#include "merge/input/scope_set.hpp"
#include "merge/log/reject_log.hpp"
#include "merge/rows/memory.hpp"
#include "merge/standalone.hpp"
#include "merge/write/guards.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

using Replier = std::function<void(const std::string&)>;

class JobServer {
 public:
  JobServer(const Errand& errand, size_t job, AnchorShard anchor, const Replier& reply)
      : errand_(errand), number_(job), job_(errand.jobs[job]), anchor_(anchor), reply_(reply) {}

  void serve() {
    const pg::WarningRelay relay([this](const auto&... texts) {
      pg::RowText format(warning_columns());
      send(Reply::Kind::kWarning, print_row(format, {pg::text_datum(texts)...}));
    });
    send(Reply::Kind::kOutcome, perform().to_text());
  }

 private:
  Outcome perform() {
    switch (errand_.kind) {
      case Errand::Kind::kSetUp:
        break;
      case Errand::Kind::kRun:
        return job_.target.empty() ? run_piece() : run_target();
      case Errand::Kind::kDrivers:
        list_drivers(load(), shower());
        break;
      case Errand::Kind::kPreview:
        preview(load(), shower());
        break;
      case Errand::Kind::kVerify:
        verify(load(), errand_.filter.empty() ? std::nullopt : std::optional(errand_.filter),
               shower());
        break;
      case Errand::Kind::kCount:
        return count();
      case Errand::Kind::kMerge:
      case Errand::Kind::kDiff:
        return merge_or_diff();
    }
    return {};
  }

  LoadDefinition load() const { return shard_load_for(job_, errand_.settings, anchor_); }

  Oid own_target() const {
    const Oid target = citus::shard_beside(anchor_.number, job_.target);
    pg::require_ownership(target);
    return target;
  }

  void send(Reply::Kind kind, std::string_view text) const {
    reply_(Reply{kind, number_, text}.to_text());
  }

  // For rows that come while other settings hold.
  merge::DifferenceConsumer sender(Reply::Kind kind,
                                   const std::vector<pg::TableColumn>& columns) const {
    return [this, kind, format = pg::RowText(columns)](const std::vector<pg::Value>& row) mutable {
      const pg::MemoryScope memory;
      send(kind, print_row(format, row));
    };
  }

  merge::DifferenceConsumer shower() const {
    return sender(Reply::Kind::kCame, shown_columns(errand_.kind));
  }

  void send_rejects(const merge::Result& result, int64 run_id) const {
    if (result.counts.rejected == 0) return;
    merge::read_rejects(result.target, run_id,
                        sender(Reply::Kind::kReject, merge::reject_columns()));
  }

  // Indexes are built faster than they are filled.
  static merge::Result complete(Run& run, bool is_first) {
    run.refresh();
    if (is_first) index_target(run.load());
    merge::Result result = run.finish();
    if (is_first) result.reason = "a shard is new to the load, or its query is";
    return result;
  }

  Outcome run_target() const {
    const LoadDefinition definition = load();
    const std::unique_ptr<pg::RowStore> rows =
        errand_.rows ? errand_.rows->for_target(definition.target) : nullptr;
    const bool is_first = !capture::find_bookmark(definition.target);
    Run run(definition, {.reload = errand_.reload,
                         .force = errand_.force,
                         .as_of = errand_.as_of,
                         .driver = errand_.thaw ? nullptr : rows.get(),
                         .thaw = errand_.thaw && !rows,
                         .rows_to_thaw = errand_.thaw ? rows.get() : nullptr,
                         .cycles = Cycles::kRuledOut});
    const merge::Result result = complete(run, is_first);
    send_rejects(result, run.state().run_id);
    return {result};
  }

  Outcome run_piece() const {
    const LoadDefinition definition = load();
    const std::optional<capture::Bookmark> bookmark = capture::find_bookmark(definition.target);
    Outcome outcome{.is_whole = errand_.last_token.empty() ||
                                RunNotes::in(bookmark).token != errand_.last_token};
    const std::vector<pg::TableColumn> columns = pg::columns_of(definition.target);
    const std::unique_ptr<pg::RowStore> changes = make_signed_store(columns);
    // An earlier call was undone, or wrote nothing.
    const auto apply = [&](merge::Request request) {
      changes->clear();
      if (!outcome.is_whole) request.observer = SignedWriter(*changes);
      return merge::apply(request);
    };
    Run run(definition, {.reload = errand_.reload,
                         .cycles = Cycles::kRuledOut,
                         .token = errand_.token,
                         .apply = apply});
    // The table may no longer be what the coordinator was last told.
    outcome.is_whole |= !run.load().is_tracked() ||
                        run.state().window.gap({definition.target, capture::ChannelKind::kTarget});
    outcome.result = complete(run, !bookmark);

    const pg::RowTextScope as_text;
    pg::RowText format(columns);
    const merge::Scratch scratch;
    const auto send_row = [&](TupleTableSlot* row) {
      const bool came = outcome.is_whole || DatumGetInt32(row->tts_values[columns.size()]) > 0;
      scratch.run([&] {
        send(came ? Reply::Kind::kCame : Reply::Kind::kWent,
             format.print(row->tts_values, row->tts_isnull));
      });
    };
    if (outcome.is_whole) {
      pg::execute({"TABLE " + pg::sql_name(definition.target)}, send_row);
    } else {
      changes->for_each(send_row);
    }
    return outcome;
  }

  // As `staged`.
  Outcome count() const {
    const Oid target = own_target();
    const pg::SnapshotScope snapshot;
    const merge::Mechanics mechanics = merge::resolve_mechanics(options_for_shard(job_, anchor_),
                                                                target, pg::columns_of(target), {});
    return {{.counts = {.staged = merge::count_current_rows(mechanics, errand_.at_most)}}};
  }

  Outcome merge_or_diff() const {
    pg::SettingsScope settings;
    apply_stated_settings(errand_.settings, settings);
    merge::Result result{.target = own_target(), .started_at = GetCurrentTimestamp()};
    if (errand_.kind == Errand::Kind::kMerge) pg::lock_for_loading(result.target);
    std::optional<merge::Input> scope;
    const std::unique_ptr<pg::RowStore> rows =
        errand_.rows ? errand_.rows->for_target(result.target) : nullptr;
    if (rows) {
      scope = {pg::columns_of(rows->descriptor()),
               std::bind_front(&pg::RowStore::for_each, rows.get())};
    } else if (!errand_.scope.empty()) {
      scope = merge::read_relation(citus::shard_beside(anchor_.number, errand_.scope));
    }
    merge::Standalone own(result.target, citus::shard_beside(anchor_.number, errand_.staging),
                          scope, options_for_shard(job_, anchor_));
    if (errand_.kind == Errand::Kind::kDiff) {
      merge::diff(own.request, shower());
      return {};
    }
    own.request.force = errand_.force;
    own.request.as_of = errand_.as_of;
    own.request.run_id = merge::next_run_id();
    own.apply(result);
    send_rejects(result, own.request.run_id);
    merge::forget_rejects(result.target, own.request.run_id);
    result.duration_us = GetCurrentTimestamp() - result.started_at;
    return {result};
  }

  const Errand& errand_;
  size_t number_;
  const Job& job_;
  AnchorShard anchor_;
  const Replier& reply_;
};

}  // namespace

void serve_shard(Oid anchor_shard, const Errand& errand, const Replier& reply) {
  const AnchorShard anchor = AnchorShard::of(anchor_shard);
  citus::take_seed(anchor.table);
  pg::SettingsScope settings;
  settings.set("incremental_load.enable_full_fallback", errand.allows_full_fallback ? "on" : "off");
  if (errand.kind == Errand::Kind::kSetUp) set_up_shard_loads(errand, anchor);
  for (size_t job = 0; job < errand.jobs.size(); ++job)
    JobServer(errand, job, anchor, reply).serve();
}

}  // namespace incremental_load::load
