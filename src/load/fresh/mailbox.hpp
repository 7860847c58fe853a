// What sessions and a database's worker share in memory. It is small enough for the room that the
// server keeps spare, so it needs no shared_preload_libraries.
#pragma once

#include <array>
#include <atomic>

#include "pg/process/background.hpp"

extern "C" {
#include <storage/latch.h>
}

namespace incremental_load::load {

inline constexpr pg::WorkerKind kWorker = {"incremental_load_worker_main",
                                           "incremental_load worker", true, true};

// A set of OIDs that may seem to hold others too.
struct OidBits {
  static constexpr size_t kWords = 8;
  std::array<uint64, kWords> words = {};

  void add(Oid id) { words[id / 64 % kWords] |= uint64{1} << id % 64; }
  void add(const OidBits& other);
  bool meets(const OidBits& other) const;
  bool is_empty() const { return !meets(*this); }
};

class SharedBits {
 public:
  void add(const OidBits& bits) noexcept;
  void assign(const OidBits& bits) noexcept;
  OidBits take() noexcept;
  OidBits peek() const noexcept;

 private:
  std::array<std::atomic<uint64>, OidBits::kWords> words_ = {};
};

// What one commit, or one call, has to tell.
struct News {
  enum Request : uint32 {
    // Definitions or the catalogs have changed.
    kReconsider = 1,
    // A prepared transaction will commit without a word.
    kPrepared = 2,
  };

  OidBits written = {};
  // Targets that someone waits for.
  OidBits awaited = {};
  uint32 requests = 0;
};

// Nothing here fails or waits, so it can be used after a commit.
class Mailbox {
 public:
  // For sessions.

  // Starts the worker if there is none.
  void post(const News& news) noexcept;
  // False if there is none, and no slot for one.
  bool ensure_worker() noexcept;
  // 0 if there is none.
  int worker_pid() const { return pid_; }
  Oid database() const { return database_; }

  // For the worker.

  // False if there is another, or if the last one could not connect: its database is gone.
  bool claim() noexcept;
  void note_connected() noexcept { is_connecting_ = false; }
  // False if a request has come, which the worker must stay for.
  bool try_to_release() noexcept;
  void release() noexcept;
  News take() noexcept;
  // From now on only writes to these wake it. False if one has come already.
  bool watch(const OidBits& tables) noexcept;

  // Whether the worker has work at hand, and when it last had; see guard.hpp.
  std::atomic<TimestampTz> busy_until = 0;

 private:
  friend Mailbox* mailbox_of(Oid database);

  std::atomic<Oid> database_ = InvalidOid;
  std::atomic<int> pid_ = 0;
  std::atomic<Latch*> latch_ = nullptr;
  std::atomic<bool> is_connecting_ = false;
  std::atomic<bool> lacks_slot_ = false;
  std::atomic<TimestampTz> next_start_ = 0;
  std::atomic<uint32> requests_ = 0;
  SharedBits written_;
  SharedBits watched_;
  SharedBits awaited_;
};

struct PostOffice {
  std::array<Mailbox, 64> mailboxes;
  // See guard.hpp.
  std::atomic<int> guard_pid = 0;
};

PostOffice& post_office();
// Null if all are taken by the workers of other databases.
Mailbox* mailbox_of(Oid database);
// Null unless its worker is running.
Mailbox* mailbox_with_worker(Oid database);

}  // namespace incremental_load::load
