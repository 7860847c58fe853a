// The victim of a deadlock is whoever checks for one first, and a waiter checks once, after
// deadlock_timeout. So we check at once, and stop waiting before anyone who came later checks.
#include "pg/locks.hpp"

#include "pg/scopes.hpp"

extern "C" {
#include <storage/proc.h>
#include <utils/guc.h>
#include <utils/inval.h>
#include <utils/timestamp.h>
}

namespace incremental_load::pg {
namespace {

constexpr int kFirstPatienceMs = 20;

enum class Wait { kEnded, kTimedOut };

// A wait that fails undoes what the body did.
Wait wait_at_most(int milliseconds, const std::function<void()>& body) {
  try {
    const std::optional<Error> error = try_subtransaction([&] {
      SettingsScope settings;
      settings.set("lock_timeout", std::to_string(std::max(milliseconds, 1)));
      call([] {
        set_config_option("deadlock_timeout", "1", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
                          0, false);
      });
      body();
    });
    if (error) throw Error(*error);
    return Wait::kEnded;
  } catch (const Error& error) {
    if (error.sqlstate() != ERRCODE_LOCK_NOT_AVAILABLE) throw;
    return Wait::kTimedOut;
  }
}

// Held along with the locks that we take, so that a later call knows that there are some.
Lock mark_of_earlier_locks() {
  Lock mark{{}, AccessShareLock};
  SET_LOCKTAG_OBJECT(mark.tag, MyDatabaseId, RelationRelationId, InvalidOid, 0);
  return mark;
}

bool holds(const Lock& lock) {
  const bool held = call(LockAcquire, &lock.tag, lock.mode, false, false) != LOCKACQUIRE_OK;
  lock.release();
  return held;
}

class YieldingLocker {
 public:
  explicit YieldingLocker(const std::function<std::vector<Lock>()>& needed) : needed_(needed) {}

  void take_all() {
    const bool holds_others = holds(mark_of_earlier_locks());
    // Transactions that always overlap give way only to a request that stays in the queue.
    for (int patience = kFirstPatienceMs; !attempt(patience);
         patience = std::min(patience * 2, holds_others ? safe_wait_ : INT_MAX / 2)) {
      await_holders();
    }
    mark_of_earlier_locks().take();
  }

 private:
  // Takes all or none, beginning with the lock that stopped the last attempt.
  bool attempt(int patience) {
    bool holds_obstacle = false;
    try {
      return Wait::kEnded == wait_at_most(within_callers_limit(patience), [&] {
               if (obstacle_) obstacle_->take();
               holds_obstacle = true;
               take_the_rest(std::min(patience, safe_wait_));
             });
    } catch (const Error& error) {
      // Giving back this attempt's locks may have ended the deadlock.
      if (error.sqlstate() != ERRCODE_T_R_DEADLOCK_DETECTED || !holds_obstacle) throw;
      return false;
    }
  }

  void take_the_rest(int patience) {
    SettingsScope settings;
    const TimestampTz begun_at = GetCurrentTimestamp();
    for (int round = 0; round < 2; ++round) {
      for (const Lock& lock : needed_()) {
        if (lock.take_if_free()) continue;
        settings.set("lock_timeout",
                     std::to_string(std::max(patience - milliseconds_since(begun_at), 1)));
        obstacle_ = lock;
        lock.take();
      }
    }
  }

  // Without asking for their lock, so that nobody queues behind us.
  void await_holders() const {
    if (!obstacle_) return;
    int count = 0;
    const VirtualTransactionId* holders =
        call(GetLockConflicts, &obstacle_->tag, obstacle_->mode, &count);
    for (const VirtualTransactionId& holder : std::span(holders, count)) {
      while (wait_at_most(within_callers_limit(safe_wait_),
                          [&] { call(VirtualXactLock, holder, true); }) == Wait::kTimedOut) {
      }
    }
  }

  int within_callers_limit(int milliseconds) const {
    if (callers_limit_ == 0) return milliseconds;
    const int left = callers_limit_ - milliseconds_since(started_at_);
    if (left > 0) return std::min(left, milliseconds);
    throw Error(ERRCODE_LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout",
                "Try again when the transactions that write the tables have ended.");
  }

  static int milliseconds_since(TimestampTz then) {
    return static_cast<int>(TimestampDifferenceMilliseconds(then, GetCurrentTimestamp()));
  }

  const std::function<std::vector<Lock>()>& needed_;
  std::optional<Lock> obstacle_;
  const int safe_wait_ = DeadlockTimeout / 2;
  const int callers_limit_ = LockTimeout;
  const TimestampTz started_at_ = GetCurrentTimestamp();
};

bool acquire(const Lock& lock, bool waits) {
  return call([&] {
    const bool acquired = LockAcquire(&lock.tag, lock.mode, false, !waits) != LOCKACQUIRE_NOT_AVAIL;
    AcceptInvalidationMessages();
    return acquired;
  });
}

}  // namespace

Lock Lock::on_table(Oid table, LOCKMODE mode) {
  Lock lock{{}, mode};
  SET_LOCKTAG_RELATION(lock.tag, MyDatabaseId, table);
  return lock;
}

void Lock::take() const { acquire(*this, true); }

bool Lock::take_if_free() const { return acquire(*this, false); }

bool Lock::take_within(int milliseconds) const {
  if (take_if_free()) return true;
  try {
    return wait_at_most(milliseconds, [this] { take(); }) == Wait::kEnded;
  } catch (const Error& error) {
    if (error.sqlstate() != ERRCODE_T_R_DEADLOCK_DETECTED) throw;
    return false;
  }
}

void Lock::release() const { call(LockRelease, &tag, mode, false); }

void take_locks_yielding(const std::function<std::vector<Lock>()>& needed) {
  YieldingLocker(needed).take_all();
}

}  // namespace incremental_load::pg
