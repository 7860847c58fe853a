#include "load/fresh/mailbox.hpp"

extern "C" {
#include <storage/lwlock.h>
#include <storage/shmem.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

// Between tries to start a worker, so that a crowd of writers does not use up the slots.
constexpr int64 kStartInterval = USECS_PER_SEC;
// A mailbox that has had no worker for so long may go to another database.
constexpr int64 kAbandoned = 60 * USECS_PER_SEC;

}  // namespace

void OidBits::add(const OidBits& other) {
  for (size_t i = 0; i < kWords; ++i) words[i] |= other.words[i];
}

bool OidBits::meets(const OidBits& other) const {
  uint64 common = 0;
  for (size_t i = 0; i < kWords; ++i) common |= words[i] & other.words[i];
  return common != 0;
}

void SharedBits::add(const OidBits& bits) noexcept {
  for (size_t i = 0; i < OidBits::kWords; ++i) {
    // Most often they are set already, and reading does not take the line from other cores.
    if ((bits.words[i] & ~words_[i]) != 0) words_[i] |= bits.words[i];
  }
}

void SharedBits::assign(const OidBits& bits) noexcept {
  std::ranges::copy(bits.words, words_.begin());
}

OidBits SharedBits::take() noexcept {
  OidBits bits;
  for (size_t i = 0; i < OidBits::kWords; ++i) bits.words[i] = words_[i].exchange(0);
  return bits;
}

OidBits SharedBits::peek() const noexcept {
  OidBits bits;
  std::ranges::copy(words_, bits.words.begin());
  return bits;
}

// Each side writes before it reads what the other wrote, so one of them sees both.
void Mailbox::post(const News& news) noexcept {
  written_.add(news.written);
  awaited_.add(news.awaited);
  if (news.requests != 0) requests_ |= news.requests;
  if (pid_ == 0) {
    ensure_worker();
  } else if (news.requests != 0 || !news.awaited.is_empty() ||
             news.written.meets(watched_.peek())) {
    if (Latch* latch = latch_) SetLatch(latch);
  }
}

bool Mailbox::ensure_worker() noexcept {
  if (pid_ != 0) return true;
  const TimestampTz now = GetCurrentTimestamp();
  TimestampTz next = next_start_;
  if (now >= next && next_start_.compare_exchange_strong(next, now + kStartInterval)) {
    is_connecting_ = false;
    lacks_slot_ = !pg::start_worker(kWorker, ObjectIdGetDatum(database_));
  }
  return !lacks_slot_;
}

bool Mailbox::claim() noexcept {
  int nobody = 0;
  if (!pid_.compare_exchange_strong(nobody, MyProcPid)) return false;
  lacks_slot_ = false;
  latch_ = MyLatch;
  if (!is_connecting_.exchange(true)) return true;
  release();
  return false;
}

bool Mailbox::try_to_release() noexcept {
  next_start_ = GetCurrentTimestamp();
  release();
  int nobody = 0;
  return requests_ == 0 || !pid_.compare_exchange_strong(nobody, MyProcPid);
}

void Mailbox::release() noexcept {
  int own = MyProcPid;
  pid_.compare_exchange_strong(own, 0);
}

News Mailbox::take() noexcept { return {written_.take(), awaited_.take(), requests_.exchange(0)}; }

bool Mailbox::watch(const OidBits& tables) noexcept {
  watched_.assign(tables);
  return requests_ == 0 && awaited_.peek().is_empty() && !written_.peek().meets(tables);
}

PostOffice& post_office() {
  static PostOffice* office = pg::call([] {
    bool exists = false;
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    void* memory = ShmemInitStruct("incremental_load workers", sizeof(PostOffice), &exists);
    if (!exists) new (memory) PostOffice;
    LWLockRelease(AddinShmemInitLock);
    return static_cast<PostOffice*>(memory);
  });
  return *office;
}

Mailbox* mailbox_with_worker(Oid database) {
  for (Mailbox& each : post_office().mailboxes) {
    if (each.database() == database && each.worker_pid() != 0) return &each;
  }
  return nullptr;
}

Mailbox* mailbox_of(Oid database) {
  auto& all = post_office().mailboxes;
  const auto find = [&] { return std::ranges::find(all, database, &Mailbox::database); };
  if (auto* own = find(); own != all.end()) return own;
  const TimestampTz now = GetCurrentTimestamp();
  pg::call(LWLockAcquire, AddinShmemInitLock, LW_EXCLUSIVE);
  auto* own = find();
  if (own == all.end()) {
    own = std::ranges::find_if(all, [now](const Mailbox& each) {
      return each.pid_ == 0 && each.next_start_ < now - kAbandoned;
    });
    if (own != all.end()) {
      own->next_start_ = now;
      own->is_connecting_ = false;
      own->database_ = database;
    }
  }
  pg::call(LWLockRelease, AddinShmemInitLock);
  return own == all.end() ? nullptr : own;
}

}  // namespace incremental_load::load
