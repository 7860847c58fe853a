#include "load/fresh/currency.hpp"

#include "capture/subscription.hpp"
#include "load/fresh/mailbox.hpp"
#include "load/fresh/options.hpp"
#include "load/run/run_notes.hpp"
#include "load/schedule/pipeline.hpp"
#include "pg/catalog/privileges.hpp"

extern "C" {
#include <access/xlog.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

constexpr int64 kLongestNapMs = 50;
constexpr int64 kLookInterval = USECS_PER_SEC / 4;

bool have_facts_held(const PlannedLoad& load, const capture::Bookmark& bookmark) {
  const auto hold = [&](const capture::Facts& facts) {
    return !capture::first_change(bookmark.facts, facts);
  };
  const capture::Interests& interests = load.sources.interests;
  const auto is_lost = [&](capture::Channel channel) {
    return channel.kind == capture::ChannelKind::kSource && !interests.contains(channel);
  };
  return hold(load.facts) &&
         std::ranges::none_of(capture::subscribed_channels(load.target()), is_lost) &&
         std::ranges::all_of(interests, [&](const auto& each) {
           return hold(capture::observe(each.first, each.second).facts);
         });
}

bool lacks_nothing(const LoadDefinition& definition) {
  pg::call([] { PushCopiedSnapshot(GetLatestSnapshot()); });
  const pg::OnSuccess pop(PopActiveSnapshot);
  const std::optional<capture::Bookmark> bookmark =
      capture::find_visible_bookmark(definition.target);
  if (!bookmark || capture::oldest_pending_change(definition.target)) return false;
  const RunNotes notes = RunNotes::in(bookmark);
  const OwnerScope as_owner(definition);
  const std::shared_ptr<const PlannedLoad> load = cached_plan(definition, notes.observations);
  return !notes.frontier && load->sees_every_write() && have_facts_held(*load, *bookmark) &&
         notes.sources ==
             SourceStates{current_versions(load->sources), current_families(load->sources)};
}

// A run takes its time before its snapshot.
bool has_run_since(Oid target, TimestampTz time) {
  const std::optional<capture::Bookmark> bookmark = capture::find_bookmark(target);
  return bookmark && bookmark->advanced_at > time && !bookmark->spoiled &&
         !RunNotes::in(bookmark).frontier;
}

bool is_current_by(Oid target, TimestampTz deadline) {
  const std::optional<LoadDefinition> definition = find_definition(target);
  if (!definition) return true;
  const int64 patience = std::clamp<int64>(deadline - GetCurrentTimestamp(), 1000, kLookInterval);
  return currency_of(*definition, patience / 1000) == Currency::kCurrent;
}

void hurry(Oid target) {
  if (RecoveryInProgress() || fresh_loads().lagged.empty()) return;
  News news;
  news.awaited.add(target);
  if (Mailbox* mailbox = mailbox_of(MyDatabaseId)) mailbox->post(news);
}

bool wait_for_one(Oid target, TimestampTz deadline) {
  const TimestampTz began_at = GetCurrentTimestamp();
  for (TimestampTz next_look = began_at;;) {
    pg::check_for_interrupts();
    const pg::MemoryScope memory;
    const TimestampTz now = GetCurrentTimestamp();
    if (has_run_since(target, began_at)) return true;
    if (now >= std::min(next_look, deadline)) {
      if (is_current_by(target, deadline)) return true;
      next_look = now + kLookInterval;
      hurry(target);
    }
    if (now >= deadline) return false;
    pg::sleep_for(
        std::clamp<int64>(std::min((now - began_at) / 8, deadline - now) / 1000, 1, kLongestNapMs));
  }
}

}  // namespace

Currency currency_of(const LoadDefinition& definition, int64 patience_ms) {
  bool is_so = false;
  try {
    pg::run_and_undo([&] {
      pg::SettingsScope settings;
      settings.set("lock_timeout", std::to_string(patience_ms));
      is_so = lacks_nothing(definition);
    });
  } catch (const pg::Error& error) {
    if (error.sqlstate() == ERRCODE_LOCK_NOT_AVAILABLE) return Currency::kLocked;
    if (error.is_operational()) throw;
    return Currency::kBroken;
  }
  return is_so ? Currency::kCurrent : Currency::kBehind;
}

bool wait_for(Oid target, int64 timeout_us) {
  const TimestampTz deadline = GetCurrentTimestamp() + timeout_us;
  if (!pg::may_select(target, GetUserId(), {})) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                    "permission denied for table " + pg::quoted(pg::display_name(target)),
                    pg::grant_hint("SELECT", target, GetUserId()));
  }
  const std::optional<LoadDefinition> definition = find_definition(target);
  if (!definition) refuse_as_no_load(target);
  const Pipeline pipeline({*definition});
  return std::ranges::all_of(pipeline.order(),
                             [&](Oid each) { return wait_for_one(each, deadline); });
}

}  // namespace incremental_load::load
