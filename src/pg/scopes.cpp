#include "pg/scopes.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/guc.h>
#include <utils/resowner.h>
}

namespace incremental_load::pg {
namespace {

class Subtransaction {
 public:
  Subtransaction() {
    call([] { BeginInternalSubTransaction(nullptr); });
    MemoryContextSwitchTo(context_);
  }

  void commit() const {
    try {
      end(ReleaseCurrentSubTransaction);
    } catch (...) {
      undo();
      throw;
    }
  }
  void undo() const { end(RollbackAndReleaseCurrentSubTransaction); }

  // Any exception undoes the subtransaction first, since outer handlers know nothing of it.
  void run(const std::function<void()>& body) const {
    try {
      // A failed body leaves memory behind, which the abort frees along with this context.
      MemoryContextSwitchTo(CurTransactionContext);
      const MemoryScope memory;
      body();
      throw_failed_release();
    } catch (...) {
      undo();
      throw;
    }
  }

 private:
  void end(void (*finish)()) const {
    call(finish);
    MemoryContextSwitchTo(context_);
    CurrentResourceOwner = owner_;
  }

  MemoryContext context_ = CurrentMemoryContext;
  ResourceOwner owner_ = CurrentResourceOwner;
};

}  // namespace

MemoryScope::MemoryScope()
    : outer_(CurrentMemoryContext), context_(call([] {
        return AllocSetContextCreate(CurrentMemoryContext, "incremental_load",
                                     ALLOCSET_DEFAULT_SIZES);
      })) {
  MemoryContextSwitchTo(context_);
}

MemoryScope::~MemoryScope() {
  MemoryContextSwitchTo(outer_);
  // After an error the server may still point into the context; its parent will free it.
  if (std::uncaught_exceptions() == exceptions_at_start_) MemoryContextDelete(context_);
}

SettingsScope::SettingsScope()
    : level_(NewGUCNestLevel()), restore_([this] { AtEOXact_GUC(false, level_); }) {}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): valid only inside the scope
void SettingsScope::set(const char* name, const std::string& value) {
  call([&] {
    if (value != GetConfigOption(name, false, false)) {
      set_config_option(name, value.c_str(), PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                        false);
    }
  });
}

void SettingsScope::set_for_generated_sql() {
  set("search_path", "pg_catalog, pg_temp");
  set("standard_conforming_strings", "on");
  set("transform_null_equals", "off");
  set("array_nulls", "on");
}

void SettingsScope::set_for_exact_output() {
  if (DateStyle != USE_ISO_DATES) set("DateStyle", "ISO");
  set("IntervalStyle", "postgres");
  set("extra_float_digits", "1");
}

std::string current_setting(const char* name) { return call(GetConfigOption, name, false, false); }

RoleScope::RoleScope(Oid role)
    : restore_([this] { SetUserIdAndSecContext(outer_role_, outer_security_); }) {
  GetUserIdAndSecContext(&outer_role_, &outer_security_);
  if (role != outer_role_) {
    SetUserIdAndSecContext(
        role, outer_security_ | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
  }
}

SnapshotScope::SnapshotScope() : pop_(PopActiveSnapshot) {
  call([] { PushCopiedSnapshot(GetTransactionSnapshot()); });
}

Snapshot register_statement_snapshot() {
  return call([] {
    // A parallel query has one snapshot only.
    if (IsInParallelMode()) return RegisterSnapshot(GetActiveSnapshot());
    CommandCounterIncrement();
    PushCopiedSnapshot(GetActiveSnapshot());
    UpdateActiveSnapshotCommandId();
    Snapshot with_own_writes = RegisterSnapshot(GetActiveSnapshot());
    PopActiveSnapshot();
    return with_own_writes;
  });
}

std::optional<Error> try_subtransaction(const std::function<void()>& body) {
  const Subtransaction subtransaction;
  try {
    subtransaction.run(body);
  } catch (const Error& error) {
    if (error.is_operational()) throw;
    return error;
  }
  subtransaction.commit();
  return std::nullopt;
}

void run_and_undo(const std::function<void()>& body) {
  const Subtransaction subtransaction;
  subtransaction.run(body);
  subtransaction.undo();
}

}  // namespace incremental_load::pg
