// A merge or a diff that a user calls, as against one that a run makes.
#pragma once

#include "merge/log/run_log.hpp"
#include "pg/scopes.hpp"

namespace incremental_load::merge {

// The request, with its relations locked and its snapshot active.
class Standalone {
 public:
  Standalone(Oid target, Oid staging, const std::optional<Input>& scope,
             const pg::Options& options);

  // Null without a scope.
  const pg::RowStore* scope() const { return scope_.get(); }
  // Fills in the counts, and the rows that it has read. The caller has locked the target.
  void apply(Result& result) const;

  Request request;

 private:
  Oid staging_;
  std::optional<pg::SnapshotScope> snapshot_;
  std::unique_ptr<pg::RowStore> scope_;
};

}  // namespace incremental_load::merge
