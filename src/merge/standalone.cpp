#include "merge/standalone.hpp"

#include "merge/input/scope_set.hpp"
#include "merge/options/target_setup.hpp"
#include "merge/target.hpp"
#include "pg/statement/read_meter.hpp"

namespace incremental_load::merge {

Standalone::Standalone(Oid target, Oid staging, const std::optional<Input>& scope,
                       const pg::Options& options)
    : staging_(staging) {
  const Target table(target);
  request.target = target;
  // Planning locks all that a view reads, which must come before the snapshot.
  request.staging = read_relation(staging);
  snapshot_.emplace();
  request.mechanics =
      resolve_mechanics(options, target, request.staging.columns,
                        {.on_missing = OnMissing::kKeep, .key_from_primary_key = true});
  if (!scope) return;
  scope_ = make_scope_set(target, *scope, "scope", "scope");
  request.scope = {.everything = false, .sets = {scope_.get()}, .staging_may_exceed = true};
}

void Standalone::apply(Result& result) const {
  prepare_history(request.target, request.mechanics);
  std::set<Oid> tables;
  for (const Oid each : {request.target, staging_})
    std::ranges::copy(pg::with_descendants(each), std::inserter(tables, tables.end()));
  const pg::ReadMeter meter(std::move(tables));
  result.counts = merge::apply(request);
  result.rows_read = meter.rows();
  result.driver_keys = scope_ ? scope_->size() : 0;
}

}  // namespace incremental_load::merge
