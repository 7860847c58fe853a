// The routines merge and diff.
#include "api/routine.hpp"
#include "citus/catalog.hpp"
#include "citus/commands.hpp"
#include "load/shards/distributed_merge.hpp"
#include "merge/input/scope_set.hpp"
#include "merge/log/run_log.hpp"
#include "merge/options/layout.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/catalog/similar_names.hpp"

extern "C" {
#include <utils/acl.h>
#include <utils/timestamp.h>
}

namespace incremental_load::api {
namespace {

// Comes before any lock, and before any error that would name a column or a value.
void require_any_right(Oid relation, AclMode rights) {
  pg::call([&] {
    if (pg_class_aclcheck(relation, GetUserId(), rights) == ACLCHECK_OK) return;
    const AclMode on_columns = rights & ~ACL_DELETE;
    if (pg_attribute_aclcheck_all(relation, GetUserId(), on_columns, ACLMASK_ANY) == ACLCHECK_OK &&
        rights != ACL_SELECT) {
      return;
    }
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(relation));
  });
}

void mention_ignored_columns(const merge::Request& request) {
  const std::vector<pg::TableColumn>& columns = request.staging.columns;
  std::vector<bool> is_loaded(columns.size());
  std::vector<pg::TableColumn> filled;
  for (const auto& match : match_columns(request.target, columns, request.mechanics.managed)) {
    is_loaded[match.staging_index] = true;
    filled.push_back(match.target);
  }
  const std::string target = pg::quoted(pg::display_name(request.target));
  if (filled.empty()) {
    throw pg::Error(ERRCODE_UNDEFINED_COLUMN, "staging has no column in common with " + target,
                    "Columns match by name.");
  }
  std::vector<std::string> ignored;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (is_loaded[i]) continue;
    const std::vector<const pg::TableColumn*> taken = pg::fitting_columns(filled, columns[i].name);
    if (taken.empty()) {
      ignored.push_back(pg::quoted(columns[i].name));
      continue;
    }
    pg::notice("ignoring staging column " + pg::quoted(columns[i].name) +
                   ", since another fits column " + pg::quoted(taken.front()->name) + " better",
               {}, pg::describe_fits({&columns[i]}, taken.front()->name));
  }
  if (ignored.empty()) return;
  pg::notice((ignored.size() == 1 ? "ignoring staging column " : "ignoring staging columns ") +
                 pg::join(ignored, ", "),
             {}, "Table " + target + " has no such column, or fills it itself.");
}

// The merge that the arguments describe, into a local or a distributed target.
class Arguments {
 public:
  Arguments(const Call& call, Oid target)
      : options_(call.options(merge::kMechanicsOptions)),
        scope_(call.optional_relation("scope")),
        has_scope_on_shards_(scope_ && load::DistributedMerge::lies_beside(*scope_, target)),
        whole_(target, call.relation("staging"),
               scope_ && !has_scope_on_shards_ ? std::optional(merge::read_relation(*scope_))
                                               : std::nullopt,
               options_) {
    mention_ignored_columns(whole_.request);
    whole_.request.distrusts_empty_staging = !scope_;
    if (citus::hashing_of(target)) {
      on_shards_.emplace(whole_, options_, call.relation("staging"),
                         has_scope_on_shards_ ? scope_ : std::nullopt);
    }
  }

  merge::Request& request() { return whole_.request; }
  bool has_scope() const { return scope_.has_value(); }

  void apply(merge::Result& result) const {
    on_shards_ ? on_shards_->apply(result) : whole_.apply(result);
  }

  void diff(const merge::DifferenceConsumer& consume) const {
    if (on_shards_) return on_shards_->diff(consume);
    merge::diff(whole_.request, consume);
  }

 private:
  citus::FaithfulText text_;
  pg::Options options_;
  std::optional<Oid> scope_;
  bool has_scope_on_shards_;
  merge::Standalone whole_;
  std::optional<load::DistributedMerge> on_shards_;
};

Oid readable_target(const Call& call) {
  const Oid target = call.relation("target");
  require_any_right(target, ACL_SELECT);
  require_any_right(call.relation("staging"), ACL_SELECT);
  if (const auto scope = call.optional_relation("scope")) require_any_right(*scope, ACL_SELECT);
  return target;
}

}  // namespace

INCREMENTAL_LOAD_ROUTINE(merge) {
  pg::require_writable("merge()");
  const Oid target = readable_target(call);
  require_any_right(target, ACL_INSERT | ACL_UPDATE | ACL_DELETE);
  pg::lock_for_loading(target);
  merge::Result result = {.target = target, .started_at = GetCurrentTimestamp(), .is_merge = true};
  Arguments arguments(call, target);
  merge::Request& request = arguments.request();
  merge::require_latest_run_visible(target);
  request.force = call.flag("force");
  if (const pg::Value as_of = call.value("as_of")) request.as_of = DatumGetTimestampTz(*as_of);
  request.run_id = merge::next_run_id();
  arguments.apply(result);
  const bool is_full =
      !arguments.has_scope() && request.mechanics.on_missing != merge::OnMissing::kKeep;
  result.strategy = is_full ? merge::Strategy::kFull : merge::Strategy::kIncremental;
  if (is_full) result.reason = "staging stands for the whole target";
  result.duration_us = GetCurrentTimestamp() - result.started_at;
  merge::record_run(request.run_id, result);
  call.add_row(merge::result_row(result));
}

INCREMENTAL_LOAD_ROUTINE(diff) {
  const Arguments arguments(call, readable_target(call));
  arguments.diff([&](const std::vector<pg::Value>& row) { call.add_row(row); });
}

}  // namespace incremental_load::api
