// Server state that holds for a scope: memory, identity, settings, snapshot, subtransaction.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::pg {

// Makes a new memory context current, and frees it at the end of the scope.
class MemoryScope {
 public:
  MemoryScope();
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;
  ~MemoryScope();

  void reset() { MemoryContextReset(context_); }

 private:
  MemoryContext outer_;
  MemoryContext context_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

// Makes a memory context current until the end of the scope.
class InContext {
 public:
  explicit InContext(MemoryContext context) : outer_(MemoryContextSwitchTo(context)) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() { MemoryContextSwitchTo(outer_); }

 private:
  MemoryContext outer_;
};

// Settings that hold until the end of the scope.
class SettingsScope {
 public:
  SettingsScope();
  void set(const char* name, const std::string& value);

  // What SQL that we generate assumes: only pg_catalog on the path, and standard literals.
  void set_for_generated_sql();
  // Values print in a form that reads back the same under any settings.
  void set_for_exact_output();

 private:
  int level_;
  OnSuccess restore_;
};

std::string current_setting(const char* name);

// Acts as another role until the end of the scope. As in REFRESH MATERIALIZED VIEW, that role's
// code cannot change the caller's session. Does nothing for the current role.
class RoleScope {
 public:
  explicit RoleScope(Oid role);

 private:
  Oid outer_role_ = InvalidOid;
  int outer_security_ = 0;
  OnSuccess restore_;
  SettingsScope settings_;
};

// Makes one snapshot the active one, which every query of the scope then uses. Take it after the
// locks: a table that is truncated or rewritten later than the snapshot looks empty.
class SnapshotScope {
 public:
  SnapshotScope();

 private:
  OnSuccess pop_;
};

// The active snapshot, with this transaction's earlier writes. The caller unregisters it.
Snapshot register_statement_snapshot();

// Runs the body in a subtransaction. If it throws an Error, undoes its work and returns that
// error; operational errors are thrown on. Server resources must not outlive the body.
std::optional<Error> try_subtransaction(const std::function<void()>& body);

// Runs the body in a subtransaction and then undoes its work.
void run_and_undo(const std::function<void()>& body);

}  // namespace incremental_load::pg
