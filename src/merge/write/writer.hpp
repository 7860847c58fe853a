// Writes changes to the target and its history, so that constraints, triggers and rights all hold.
#pragma once

#include "merge/write/write_sql.hpp"

namespace incremental_load::merge {

class Writer {
 public:
  // `history` is the history table, if the mechanics keep one.
  Writer(const Request& request, const Target& target, const Layout& layout,
         const ChangeSet& changes, Oid history, TimestampTz time)
      : request_(request),
        target_(target),
        layout_(layout),
        is_in_order_(changes.is_in_order),
        sql_(request.mechanics, target, layout, changes),
        history_(history),
        time_(time),
        // A restricted operation may leave no trigger queued, and a row can be rejected only now.
        overrides_{
            request.skipped_triggers,
            InSecurityRestrictedOperation() || request.mechanics.on_bad_row == OnBadRow::kReject} {}

  // Foreign keys and AFTER triggers see all of these as one statement. Returns the changes that
  // the target's own triggers skipped.
  Counts write(const ChangeStores& stores, std::span<const Change> kinds = kChanges) const;

  bool target_references_itself() const;

 private:
  int64 write_kind(Change change, const pg::RowStore& rows) const;
  void explain_shortfall(Change change, const pg::RowStore& rows, int64 missed) const;
  bool has_before_trigger(Change change) const;

  const Request& request_;
  const Target& target_;
  const Layout& layout_;
  bool is_in_order_;
  WriteSql sql_;
  Oid history_;
  TimestampTz time_;
  pg::TriggerOverrides overrides_;
};

}  // namespace incremental_load::merge
