// Locks of the server's lock manager, and a way to take several at no risk to their other users.
#pragma once

#include "pg/error.hpp"

extern "C" {
#include <storage/lock.h>
}

namespace incremental_load::pg {

// Once taken, it lasts until the transaction ends or it is released.
struct Lock {
  LOCKTAG tag;
  LOCKMODE mode;

  static Lock on_table(Oid table, LOCKMODE mode);

  void take() const;
  [[nodiscard]] bool take_if_free() const;
  // Those who come later queue behind us meanwhile.
  [[nodiscard]] bool take_within(int milliseconds) const;
  void release() const;
};

// Takes all the locks that `needed` lists, so that no other transaction becomes a deadlock's victim
// and none queues behind us while we wait for a long one. Where a deadlock cannot be avoided, we
// get the error. `needed` is asked again under its locks, and may then list more.
void take_locks_yielding(const std::function<std::vector<Lock>()>& needed);

}  // namespace incremental_load::pg
