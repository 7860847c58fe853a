// How a merge keeps its memory in bounds.
#pragma once

#include "pg/scopes.hpp"

namespace incremental_load::merge {

// A merge fills several stores at once, which share work_mem.
inline int store_memory_kb() { return std::max(work_mem / 4, 64); }

// A child of the current memory context.
inline MemoryContext new_context() {
  return pg::call([] {
    return AllocSetContextCreate(CurrentMemoryContext, "incremental_load rows",
                                 ALLOCSET_DEFAULT_SIZES);
  });
}

// Memory for the work on one row.
class Scratch {
 public:
  template <typename Body>
  void run(Body&& body) const {
    {
      const pg::InContext scope(context_);
      body();
    }
    if (!context_->isReset) MemoryContextReset(context_);
  }

 private:
  MemoryContext context_ = new_context();
};

}  // namespace incremental_load::merge
