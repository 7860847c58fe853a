// Spares our own statements a trigger that would do nothing for them.
#pragma once

#include "pg/server.hpp"

struct EState;

namespace incremental_load::pg {

// For an AFTER row trigger, and until the end of the scope. Queueing it reads each row twice more.
// It may fire all the same, as in a partition or from a cascade.
class SkippedTrigger {
 public:
  explicit SkippedTrigger(Oid trigger);
  SkippedTrigger(const SkippedTrigger&) = delete;
  SkippedTrigger& operator=(const SkippedTrigger&) = delete;
  ~SkippedTrigger();

  // Server code. It changes only the started statement's own copy of the triggers.
  static void take_out_of(EState* statement);

 private:
  Oid outer_;
};

}  // namespace incremental_load::pg
