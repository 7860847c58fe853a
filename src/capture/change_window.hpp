// The step from a subscriber's bookmark to the present.
#pragma once

#include "capture/bookmark.hpp"
#include "capture/facts.hpp"
#include "capture/log/log.hpp"
#include "capture/structure/move.hpp"
#include "capture/subscription.hpp"

namespace incremental_load::capture {

// What a subscriber can make of more than images.
struct Abilities {
  // Otherwise a move is a gap, and so is new storage.
  bool follows_moves = false;
  // It notices for itself when these come and go, and their gaps are no gaps of the window.
  std::set<Channel> own_channels = {};
};

// Locks the tables, makes sure that they are captured, and then takes the snapshot that stays
// active while this object lives. The caller holds a lock that keeps others from advancing the same
// subscriber.
class ChangeWindow {
 public:
  // `own_facts` are the subscriber's; a change in them counts like one in the tables'.
  ChangeWindow(SubscriberId subscriber, std::optional<Bookmark> bookmark, Interests interests,
               Facts own_facts, Abilities abilities = {});

  // Why the window cannot be told row by row, if that is so for any channel.
  const std::optional<std::string>& gap() const { return first_gap_; }
  std::optional<std::string> gap(Channel channel) const;
  bool has_any_gap() const;
  bool has_gap_beyond(const Interests& channels) const;
  // These are of use only for a channel without a gap.
  const LogRange& range() const { return range_; }
  int64 images(Channel channel) const;
  const Moves& moves(Channel channel) const;
  // No channel has entries, or a gap of its own.
  bool is_empty() const;

  // Whether opening the window has locked writers out, or found that they cannot log. Neither ends
  // before this transaction does, so a caller that can should postpone(), commit and begin again.
  bool hinders_writers() const;
  // In place of commit(). The bookmark stays, and the next window has a gap too.
  void postpone();

  // Adds a table that this transaction created, and that no one else can have written yet.
  void include(Interests more);

  // Moves the bookmark to the end of the window, and prunes the log. If the window is empty and the
  // transaction has written nothing, the position may stay as it is.
  void commit(pg::Options notes, bool keep_window = false);
  // Such a commit then writes nothing at all.
  void leave_idle_time_unnoted() { notes_idle_time_ = false; }

 private:
  struct Contents {
    std::optional<std::string> gap;
    int64 images = 0;
    Moves moves;
    // Of its oldest entry: the transaction and the epoch.
    std::optional<std::pair<uint64, int32>> oldest;
  };

  void note_gap(std::optional<Channel> channel, const std::string& reason);
  void observe_all();
  bool compare_facts();
  void explain_layout(Channel channel);
  pg::OptionMap values_of_facts() const;
  void check_old_snapshot(bool facts_changed);
  bool was_rewritten(Channel channel, AttrNumber column) const;
  void survey(Channel channel);
  Fact fact_of_channels() const;
  void note_loss(Channel channel);
  bool may_stay_for(const Bookmark& next) const;
  int64 prune_passed(Channel channel, bool keep_window) const;

  SubscriberId subscriber_;
  std::optional<Bookmark> bookmark_;
  Interests interests_;
  Facts own_facts_;
  Abilities abilities_;
  Observations observed_;
  Writers writers_ = Writers::kFree;
  std::optional<pg::SnapshotScope> snapshot_;
  Position position_;
  // No later than the snapshot.
  TimestampTz opened_at_ = 0;
  LogRange range_;
  std::optional<std::string> first_gap_;
  std::optional<std::string> gap_of_all_;
  std::map<Channel, Contents> contents_;
  std::set<Channel> overflowed_;
  // Why changes are missing that a larger log would have held.
  std::optional<std::string> loss_;
  // Writes between an old snapshot and the start of capture are in neither.
  bool may_have_missed_writes_ = false;
  bool notes_idle_time_ = true;
};

}  // namespace incremental_load::capture
