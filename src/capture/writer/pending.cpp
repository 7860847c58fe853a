#include "capture/writer/pending.hpp"

#include "capture/log/image_format.hpp"
#include "capture/log/log.hpp"
#include "capture/retention/limit.hpp"
#include "capture/retention/overflow.hpp"
#include "capture/retention/pruning.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/settings.hpp"

extern "C" {
#include <access/xact.h>
}

namespace incremental_load::capture {
namespace {

// Leaves room for the log row's other columns on a page.
constexpr size_t kBatchBytes = BLCKSZ - 256;
// Above this, a subtransaction writes its own batches rather than pass them to its parent.
constexpr size_t kMostInheritedBytes = 32 * kBatchBytes;
// Savepoints that are never released leave a batch each. Beyond this many for one channel, images
// go straight to the log, so that neither memory nor the search for a batch grows with them.
constexpr std::ptrdiff_t kMostBatchesOfChannel = 32;

// A batch is written only by the subtransaction level that it belongs to: a deeper one could
// roll back and take the images with it.
struct Batch {
  Channel channel;
  int level = 0;
  int32 epoch = 0;
  Event event = Event::kNone;
  int32 images = 0;
  size_t header_size = 0;
  std::string data;
  std::vector<Oid> partitions = {};
  // Of its last image.
  Oid stay = InvalidOid;

  Entry entry() const { return {epoch, event, images, data, partitions}; }
  bool has_partition(Oid table) const {
    return std::find(partitions.rbegin(), partitions.rend(), table) != partitions.rend();
  }
  bool has_room_for(const Batch& other) const {
    return data.size() + other.data.size() <= data.capacity() &&
           std::ranges::all_of(other.partitions, [this](Oid id) { return has_partition(id); });
  }
  std::string_view header() const { return std::string_view(data).substr(0, header_size); }
};

struct Transaction {
  std::vector<Batch> batches;
  int32 epoch = 0;
  int64 written_bytes = 0;
  std::map<Channel, int64> copied_bytes;
  Writes writes;
  bool has_handler_run = false;
  bool committing = false;
  bool channel_closed = false;
};

Transaction transaction;
CommitHandler commit_handler;

// False if the log is full. The batch must then give way to an event that stays pending, because
// an overflow can be marked only at the commit.
[[nodiscard]] bool write(const Appender& log, const Batch& batch) {
  if (transaction.channel_closed && !channel_is_open(batch.channel)) return true;
  if (take_room_in_log(entry_bytes(batch.data.size()))) {
    transaction.written_bytes += static_cast<int64>(batch.data.size());
    log.append(batch.channel, batch.entry());
  } else if (!transaction.committing) {
    return false;
  } else if (!mark_overflow(batch.channel)) {
    log.append(batch.channel, {batch.epoch, Event::kOverflow, 0, {}});
  }
  return true;
}

void discard_batches_from(int level) {
  std::erase_if(transaction.batches, [level](const Batch& batch) { return batch.level >= level; });
}

void write_batches_from(int level) {
  std::vector<Batch>& batches = transaction.batches;
  const auto is_due = [level](const Batch& batch) { return batch.level >= level; };
  if (std::ranges::none_of(batches, is_due)) return;
  // There is no active snapshot at commit, and storing a large value needs one.
  pg::call([] { PushActiveSnapshot(GetLatestSnapshot()); });
  const pg::OnSuccess pop(PopActiveSnapshot);
  const Appender log;
  std::set<std::pair<Channel, int32>> left_out;
  for (const Batch& batch : batches) {
    if (is_due(batch) && !write(log, batch)) left_out.insert({batch.channel, batch.epoch});
  }
  discard_batches_from(level);
  for (const auto& [channel, epoch] : left_out) {
    batches.push_back({channel, level, epoch, Event::kOverflow, 0, 0, {}});
  }
}

Batch* find_batch(Channel channel, int level, int32 epoch, std::string_view header) {
  // The latest one is the one that has room.
  for (size_t i = transaction.batches.size(); i-- > 0;) {
    Batch& batch = transaction.batches[i];
    if (batch.channel == channel && batch.level == level && batch.epoch == epoch &&
        batch.event == Event::kNone && batch.header() == header) {
      return &batch;
    }
  }
  return nullptr;
}

// Joins a committed subtransaction's batches with its parent's,
// so that a loop of subtransactions keeps the list short. This runs after the point of no return,
// so it must not fail: it appends only where there is room already.
void pass_to_parent(int level) {
  for (Batch& batch : transaction.batches) {
    if (batch.level < level) continue;
    Batch* parent = batch.event == Event::kNone
                        ? find_batch(batch.channel, level - 1, batch.epoch, batch.header())
                        : nullptr;
    if (parent != nullptr && parent->has_room_for(batch)) {
      parent->data.append(batch.data, batch.header_size);
      parent->images += batch.images;
      parent->stay = batch.stay;
    } else {
      batch.level = level - 1;
    }
  }
  discard_batches_from(level);
}

size_t pending_bytes() {
  size_t bytes = 0;
  for (const Batch& batch : transaction.batches) bytes += batch.data.capacity();
  return bytes;
}

void on_transaction_event(XactEvent event, void* /*argument*/) {
  if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
    if (!transaction.writes.channels.empty() || transaction.writes.has_unlogged) {
      pg::enter(commit_handler.before);
      transaction.has_handler_run = true;
    }
    transaction.committing = true;
    if (transaction.batches.empty()) return;
    pg::enter([] {
      // The transaction may have dropped the extension after its writes.
      if (pg::find_own_relation("change_log") != InvalidOid) write_batches_from(0);
    });
  } else if (event != XACT_EVENT_PARALLEL_PRE_COMMIT) {
    if (transaction.has_handler_run && event != XACT_EVENT_ABORT)
      commit_handler.after(event == XACT_EVENT_PREPARE);
    transaction = {};
  }
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId /*own*/,
                             SubTransactionId /*parent*/, void* /*argument*/) {
  if (transaction.batches.empty()) return;
  const int level = GetCurrentTransactionNestLevel();
  if (event == SUBXACT_EVENT_ABORT_SUB) {
    discard_batches_from(level);
  } else if (event == SUBXACT_EVENT_COMMIT_SUB) {
    pass_to_parent(level);
  } else if (event == SUBXACT_EVENT_PRE_COMMIT_SUB && pending_bytes() > kMostInheritedBytes &&
             !IsInParallelMode()) {
    pg::enter([level] {
      if (pg::find_own_relation("change_log") != InvalidOid) write_batches_from(level);
    });
  }
}

void follow_transactions() {
  static bool following = false;
  if (following) return;
  pg::call([] {
    RegisterXactCallback(on_transaction_event, nullptr);
    RegisterSubXactCallback(on_subtransaction_event, nullptr);
  });
  following = true;
}

void note_write(Channel channel) {
  follow_transactions();
  transaction.writes.channels.insert(channel);
}

// One transaction cannot be trimmed from the log while it runs, so it stops logging by itself.
bool has_logged_too_much() {
  return transaction.written_bytes > int64{pg::settings().max_log_size_kb} * 1024;
}

}  // namespace

void add_images(const ImageOrigin& origin, std::string_view images, int32 count) {
  const auto& [channel, written_table, stay, header] = origin;
  note_write(channel);
  const int level = GetCurrentTransactionNestLevel();
  Batch* batch = find_batch(channel, level, transaction.epoch, header);
  bool write_now = transaction.committing;
  if (batch == nullptr) {
    write_now |=
        std::ranges::count(transaction.batches, channel, &Batch::channel) >= kMostBatchesOfChannel;
    batch = &transaction.batches.emplace_back(
        Batch{channel, level, transaction.epoch, Event::kNone, 0, header.size(), header});
    batch->data.reserve(kBatchBytes);
  } else if (batch->data.size() + images.size() > kBatchBytes) {
    if (!write(Appender(), *batch)) return add_event(channel, Event::kOverflow);
    batch->data.resize(header.size());
    batch->images = 0;
    batch->partitions.clear();
    batch->stay = InvalidOid;
  }
  if (std::exchange(batch->stay, stay) != stay) append_stay(batch->data, stay);
  batch->data += images;
  batch->images += count;
  if (written_table != channel.table && !batch->has_partition(written_table)) {
    batch->partitions.push_back(written_table);
  }
  if (write_now) write_batches_from(level);
  if (has_logged_too_much()) add_event(channel, Event::kTooLarge);
}

void add_remark(Channel channel, Event event, std::string data) {
  note_write(channel);
  const int level = GetCurrentTransactionNestLevel();
  transaction.batches.push_back({channel, level, transaction.epoch, event, 0, 0, std::move(data)});
  // While it is pending, writers would take it for a gap.
  write_batches_from(level);
}

bool take_room_for_copy(Channel channel, int64 bytes) {
  follow_transactions();
  int64& copied = transaction.copied_bytes[channel];
  if (has_pending_event(channel) || copied + bytes > int64{pg::settings().max_copy_size_kb} * 1024)
    return false;
  copied += bytes;
  return true;
}

void add_event(Channel channel, Event event) {
  note_write(channel);
  if (has_pending_event(channel)) return;
  const int level = GetCurrentTransactionNestLevel();
  transaction.batches.push_back({channel, level, transaction.epoch, event, 0, 0, {}});
  if (transaction.committing) write_batches_from(level);
}

bool has_pending_event(Channel channel) {
  return std::ranges::any_of(transaction.batches, [channel](const Batch& batch) {
    return batch.event != Event::kNone && batch.channel == channel &&
           batch.epoch == transaction.epoch;
  });
}

int32 begin_epoch() {
  follow_transactions();
  if (!XactReadOnly) write_batches_from(GetCurrentTransactionNestLevel());
  transaction.written_bytes = 0;
  transaction.copied_bytes.clear();
  return ++transaction.epoch;
}

void for_each_pending(Channel channel, const std::function<void(const Entry&)>& visit) {
  for (const Batch& batch : transaction.batches) {
    if (batch.channel == channel) visit(batch.entry());
  }
}

Writes take_writes() { return std::exchange(transaction.writes, {}); }

void note_unlogged_change() {
  follow_transactions();
  transaction.writes.has_unlogged = true;
}

void set_commit_handler(CommitHandler handler) noexcept { commit_handler = handler; }

void note_channel_closed() {
  follow_transactions();
  transaction.channel_closed = true;
}

}  // namespace incremental_load::capture
