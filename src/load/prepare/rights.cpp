#include "load/prepare/rights.hpp"

#include "pg/catalog/privileges.hpp"

namespace incremental_load::load {
namespace {

[[noreturn]] void deny(const PlannedLoad& load, const std::string& right, Oid relation, Oid role) {
  throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                  "permission denied for source " + pg::quoted(pg::display_name(relation)) +
                      " of " + describe(load.target()),
                  pg::grant_hint(right, relation, role));
}

struct MissingRight {
  const char* right;
  Oid relation;
};

// Also for tables that the query reaches only through another role's view.
std::optional<MissingRight> missing_right_to_track(const PlannedLoad& load) {
  for (const auto& [origin, columns] : load.survey.tables) {
    if (!pg::may_select(origin.relation, load.owner, columns))
      return MissingRight{"SELECT", origin.relation};
    if (load.has_target() && !pg::has_right(origin.relation, load.owner, ACL_TRIGGER) &&
        (!reader::comparison_of(origin) || reader::followable_shards(origin))) {
      return MissingRight{"TRIGGER", origin.relation};
    }
  }
  return std::nullopt;
}

}  // namespace

void require_rights(const PlannedLoad& load) {
  for (const reader::Permission& each : load.survey.permissions) {
    const Oid role = OidIsValid(each.role) ? each.role : load.owner;
    if (!pg::may_select(each.relation, role, each.columns))
      deny(load, "SELECT", each.relation, role);
  }
  if (!load.is_tracked()) return;
  if (const std::optional<MissingRight> missing = missing_right_to_track(load))
    deny(load, missing->right, missing->relation, load.owner);
}

std::optional<reader::Obstacle> lack_of_rights_to_track(const PlannedLoad& load) {
  const std::optional<MissingRight> missing = missing_right_to_track(load);
  if (!missing) return std::nullopt;
  reader::Obstacle lack{std::string("its owner lacks ") + missing->right + " on source " +
                            pg::quoted(pg::display_name(missing->relation)) +
                            ", which tracking takes",
                        pg::grant_hint(missing->right, missing->relation, load.owner)};
  if (citus::distribution_of(missing->relation)) return lack;
  return load.survey.obstacle.value_or(load.survey.unwatched.value_or(lack));
}

}  // namespace incremental_load::load
