#include "capture/change_window.hpp"

#include "capture/idle_advance.hpp"
#include "capture/retention/channel_lock.hpp"
#include "capture/retention/limit.hpp"
#include "capture/retention/overflow.hpp"
#include "capture/retention/pruning.hpp"
#include "capture/trigger_catalog.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/timestamp.h>
}

namespace incremental_load::capture {
namespace {

void warn_of_loss(const std::optional<std::string>& loss) {
  if (loss) pg::warning(*loss, "Run more often, or raise incremental_load.max_log_size.");
}

}  // namespace

ChangeWindow::ChangeWindow(SubscriberId subscriber, std::optional<Bookmark> bookmark,
                           Interests interests, Facts own_facts, Abilities abilities)
    : subscriber_(subscriber),
      bookmark_(std::move(bookmark)),
      interests_(std::move(interests)),
      own_facts_(std::move(own_facts)),
      abilities_(std::move(abilities)) {
  observe_all();
  require_log_is_complete(interests_);
  const bool facts_changed = compare_facts();
  if (facts_changed) {
    // First, since a new trigger overwrites the catalog row that tells.
    if (IsolationUsesXactSnapshot()) require_storage_is_visible(interests_);
    writers_ = subscribe(subscriber_, interests_);
    observe_all();
    compare_facts();
  }
  for (const auto& [channel, columns] : interests_) {
    if (!bookmark_) lock_for(Purpose::kStarting, channel, RowExclusiveLock).take();
  }
  opened_at_ =
      IsolationUsesXactSnapshot() ? GetCurrentTransactionStartTimestamp() : GetCurrentTimestamp();
  snapshot_.emplace();
  position_ = Position::take();
  if (IsolationUsesXactSnapshot()) check_old_snapshot(facts_changed);
  if (bookmark_) range_.from = bookmark_->position;
  overflowed_ = overflowed_channels();
  std::erase_if(overflowed_, [this](Channel channel) { return !interests_.contains(channel); });
  for (const auto& [channel, columns] : interests_) {
    if (!gap(channel)) survey(channel);
    if (!gap(channel)) explain_layout(channel);
  }
}

void ChangeWindow::note_gap(std::optional<Channel> channel, const std::string& reason) {
  std::optional<std::string>& gap = channel ? contents_[*channel].gap : gap_of_all_;
  if (!gap) gap = reason;
  if (!first_gap_ && !(channel && abilities_.own_channels.contains(*channel))) first_gap_ = reason;
}

void ChangeWindow::observe_all() {
  for (const auto& [channel, columns] : interests_) observed_[channel] = observe(channel, columns);
}

Fact ChangeWindow::fact_of_channels() const {
  std::vector<Channel> channels;
  for (const auto& [channel, columns] : interests_) {
    if (!abilities_.own_channels.contains(channel)) channels.push_back(channel);
  }
  return channels_fact(channels);
}

pg::OptionMap ChangeWindow::values_of_facts() const {
  pg::OptionMap values = values_of(own_facts_);
  values.merge(values_of({fact_of_channels()}));
  for (const auto& [channel, observed] : observed_) values.merge(values_of(observed.facts));
  return values;
}

// Notes the gaps that no entry of the log can explain. Returns whether any fact has changed.
bool ChangeWindow::compare_facts() {
  if (!bookmark_ || bookmark_->spoiled) {
    note_gap({}, bookmark_
                     ? *bookmark_->spoiled
                     : "there is no bookmark yet: this is the first run, or follows a restore");
    return true;
  }
  size_t facts = 0;
  bool any_differs = false;
  const auto compare = [&](const Fact& fact, std::optional<Channel> channel) {
    ++facts;
    if (!fact.differs_from(bookmark_->facts)) return;
    any_differs = true;
    if (!fact.is_of_layout) note_gap(channel, fact.reason);
  };
  for (const Fact& fact : own_facts_) compare(fact, {});
  compare(fact_of_channels(), {});
  for (const auto& [channel, observed] : observed_) {
    for (const Fact& fact : observed.facts) compare(fact, channel);
  }
  // Or a channel has gone.
  return any_differs || facts != bookmark_->facts.size();
}

void ChangeWindow::explain_layout(Channel channel) {
  const pg::OptionMap& remembered = bookmark_.value().facts;
  Observation& observed = observed_.at(channel);
  if (!abilities_.follows_moves) {
    if (const auto reason = observed.any_change_of_layout(remembered, moves(channel)))
      note_gap(channel, *reason);
    return;
  }
  const uint64 change = change_of_layout(moves(channel));
  const std::optional<std::string> reason = observed.unexplained(remembered, change);
  if (!reason) return;
  // A partition may have come or gone just before the snapshot.
  Observation again = observe(channel, interests_.at(channel));
  const auto is_as_before = [&](const Fact& fact) {
    return fact.is_of_layout || !fact.differs_from(remembered);
  };
  if (again.unexplained(remembered, change) || !std::ranges::all_of(again.facts, is_as_before))
    return note_gap(channel, *reason);
  observed = std::move(again);
}

void ChangeWindow::check_old_snapshot(bool facts_changed) {
  const std::optional<Bookmark> visible = find_visible_bookmark(subscriber_);
  if (bookmark_ ? !visible || visible->position != bookmark_->position : visible.has_value()) {
    throw pg::Error(ERRCODE_T_R_SERIALIZATION_FAILURE,
                    "could not serialize access: the bookmark has moved since this transaction's "
                    "snapshot",
                    "Retry the transaction.");
  }
  may_have_missed_writes_ =
      facts_changed && !captured_since_snapshot(subscriber_) && anything_ended_since_snapshot();
}

void ChangeWindow::note_loss(Channel channel) {
  const std::string reason = "changes to " + pg::quoted(pg::display_name(channel.table)) +
                             " were discarded from the change log before they were read";
  if (!loss_) loss_ = reason;
  note_gap(channel, reason);
}

bool ChangeWindow::was_rewritten(Channel channel, AttrNumber column) const {
  return (column == 0 || interests_.at(channel).contains(column)) &&
         observed_.at(channel).has_new_storage(bookmark_.value().facts);
}

void ChangeWindow::survey(Channel channel) {
  if (overflowed_.contains(channel) || !is_logged_since(channel, range_.from)) {
    return note_loss(channel);
  }
  std::set<Oid> unknown_partitions;
  for_each_entry(channel, range_, Detail::kCounts, [&](const Entry& entry) {
    switch (entry.event) {
      case Event::kNone:
        break;
      case Event::kAltered:
        if (!was_rewritten(channel, static_cast<AttrNumber>(std::stoi(std::string(entry.data)))))
          break;
        [[fallthrough]];
      case Event::kTruncated:
        return note_gap(channel, describe(channel) + " was truncated or rewritten");
      case Event::kOutsideWrite:
        return note_gap(channel, describe(channel) + " was written from outside its load");
      case Event::kTooLarge:
        return note_gap(channel,
                        "a change to " + describe(channel) + " was too large for the change log");
      case Event::kOverflow:
        return note_loss(channel);
      case Event::kMoved:
        contents_[channel].moves.push_back(Move::from_text(std::string(entry.data)));
        break;
    }
    Contents& contents = contents_[channel];
    contents.images += entry.images;
    const std::pair place(entry.xid, entry.epoch);
    contents.oldest = std::min(place, contents.oldest.value_or(place));
    unknown_partitions.insert(entry.partitions.begin(), entry.partitions.end());
  });
  if (unknown_partitions.empty()) return;
  for (const Oid table : observed_.at(channel).tables) unknown_partitions.erase(table);
  for (const Move& move : moves(channel)) unknown_partitions.erase(move.table);
  if (!unknown_partitions.empty()) {
    note_gap(channel, "a partition of " + describe(channel) + " came, was written and went");
  }
}

std::optional<std::string> ChangeWindow::gap(Channel channel) const {
  const auto found = contents_.find(channel);
  return gap_of_all_ || found == contents_.end() ? gap_of_all_ : found->second.gap;
}

bool ChangeWindow::has_any_gap() const { return has_gap_beyond({}); }

bool ChangeWindow::has_gap_beyond(const Interests& channels) const {
  return gap_of_all_ || std::ranges::any_of(contents_, [&](const auto& each) {
           return each.second.gap && !channels.contains(each.first);
         });
}

int64 ChangeWindow::images(Channel channel) const {
  const auto found = contents_.find(channel);
  return found == contents_.end() ? 0 : found->second.images;
}

const Moves& ChangeWindow::moves(Channel channel) const {
  static const Moves kNone;
  const auto found = contents_.find(channel);
  return found == contents_.end() ? kNone : found->second.moves;
}

bool ChangeWindow::is_empty() const {
  return std::ranges::all_of(
      contents_, [](const auto& each) { return !each.second.oldest && !each.second.gap; });
}

bool ChangeWindow::hinders_writers() const {
  return writers_ == Writers::kLockedOut || !overflowed_.empty();
}

void ChangeWindow::postpone() {
  warn_of_loss(loss_);
  // Facts can change back, and the subscriptions would then no longer be those that they tell of.
  if (first_gap_) {
    spoil_bookmark(subscriber_, *first_gap_);
  } else if (bookmark_) {
    pg::OptionMap sound = values_of_facts();
    for (const auto& [channel, observed] : observed_) {
      if (!gap(channel)) continue;
      for (const Fact& fact : observed.facts) sound.erase(fact.name);
    }
    const auto is_unsound = [&](const auto& fact) { return !sound.contains(fact.first); };
    if (std::erase_if(bookmark_->facts, is_unsound) > 0) store_bookmark(subscriber_, *bookmark_);
  }
  keep_log_within_limit(0);
  for (const Channel channel : overflowed_) end_overflow(channel, position_);
}

void ChangeWindow::include(Interests more) {
  interests_.merge(more);
  subscribe(subscriber_, interests_);
  for (const auto& [channel, columns] : interests_) {
    if (!observed_.contains(channel)) observed_[channel] = observe(channel, columns);
  }
}

// A run that wrote must move the bookmark, since runs with older snapshots tell it by that.
bool ChangeWindow::may_stay_for(const Bookmark& next) const {
  return !first_gap_ && is_empty() && !next.window_start && next.facts == bookmark_->facts &&
         next.notes == bookmark_->notes && !TransactionIdIsValid(GetTopTransactionIdIfAny());
}

// A subscriber that has yet to read our oldest entry will prune when it has. So of many that run in
// turn, only the last looks at them all.
int64 ChangeWindow::prune_passed(Channel channel, bool keep_window) const {
  const auto found = contents_.find(channel);
  const auto oldest = keep_window || found == contents_.end() ? std::nullopt : found->second.oldest;
  return prune(channel, [&]() -> std::optional<Horizon> {
    Horizon passed{UINT64_MAX};
    const bool all_have_read = all_subscribers(channel, subscriber_, [&](SubscriberId each) {
      // One without a bookmark will start with a full load.
      const std::optional<Position> position = earliest_position(each);
      if (position) passed.lower_to(Horizon::at(*position));
      return !position || !oldest || position->covers(oldest->first, oldest->second);
    });
    return all_have_read && passed.end != UINT64_MAX ? std::optional(passed) : std::nullopt;
  });
}

void ChangeWindow::commit(pg::Options notes, bool keep_window) {
  warn_of_loss(loss_);
  Bookmark next{.position = position_,
                .facts = values_of_facts(),
                .notes = std::move(notes),
                .advanced_at = opened_at_};
  if (keep_window && !first_gap_) next.window_start = range_.from;
  for (const auto& [channel, observed] : observed_)
    recheck_partitions(channel, observed, next.facts);
  if (may_have_missed_writes_) next.spoiled = kTrackingBeganLate;
  if (may_stay_for(next)) {
    if (notes_idle_time_) advance_time_at_commit(subscriber_, next.advanced_at);
    return keep_log_within_limit(0);
  }
  next.position.own_xid = current_full_xid();
  store_bookmark(subscriber_, next, bookmark_ ? &*bookmark_ : nullptr);

  int64 pruned_bytes = 0;
  OpenWindow open{range_.from, {}};
  for (const auto& [channel, columns] : interests_) {
    if (next.window_start) open.channels.push_back(channel);
    if (gap_of_all_ || keep_window || contents_.contains(channel)) {
      pruned_bytes += prune_passed(channel, keep_window);
    }
  }
  keep_log_within_limit(pruned_bytes, open);
  for (const Channel channel : overflowed_) end_overflow(channel, position_);
}

}  // namespace incremental_load::capture
