// This transaction's changes that are not in the log yet. Images wait here until they fill a
// page or the transaction commits, which costs writers far less than a log row for each.
#pragma once

#include "capture/log/channel.hpp"

namespace incremental_load::capture {

// Where images come from: the channel's table or one of its partitions.
struct ImageOrigin {
  Channel channel;
  Oid table = InvalidOid;
  // See structure/move.hpp.
  Oid stay = InvalidOid;
  // The format header of the entry that they belong in.
  std::string header = {};
};
void add_images(const ImageOrigin& origin, std::string_view images, int32 count);
// For an event after which images are still of use.
void add_remark(Channel channel, Event event, std::string data = {});
// False once the transaction would have copied more than max_copy_size of the channel's tables.
bool take_room_for_copy(Channel channel, int64 bytes);
void add_event(Channel channel, Event event);

// Whether an event already tells the channel's subscribers to recompute, so images would be wasted.
bool has_pending_event(Channel channel);

// Starts a new epoch and returns it: everything captured so far belongs to earlier ones.
int32 begin_epoch();

void for_each_pending(Channel channel, const std::function<void(const Entry&)>& visit);

// What this transaction has done, or has done and rolled back.
struct Writes {
  std::set<Channel> channels = {};
  // A command, or a write to a table that has our trigger and no subscriber.
  bool has_unlogged = false;
};

// Those since the last call.
Writes take_writes();
void note_unlogged_change();

// For a transaction that has such writes.
struct CommitHandler {
  // It may write, and fail the commit.
  void (*before)() = nullptr;
  // Once others see the commit, or the transaction is prepared.
  void (*after)(bool is_prepared) noexcept = nullptr;
};

void set_commit_handler(CommitHandler handler) noexcept;

// Makes the commit drop what is pending for channels that no longer exist.
void note_channel_closed();

}  // namespace incremental_load::capture
