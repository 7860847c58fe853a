#include "load/rights.hpp"

extern "C" {
#include <utils/acl.h>
}

namespace incremental_load::load {
namespace {

bool has_right(Oid relation, Oid role, AclMode right) {
  return pg::call(pg_class_aclcheck, relation, role, right) == ACLCHECK_OK;
}

bool may_select(Oid relation, Oid role, const std::set<AttrNumber>& columns) {
  if (has_right(relation, role, ACL_SELECT)) return true;
  if (columns.empty() || columns.contains(0)) {
    return pg::call(pg_attribute_aclcheck_all, relation, role, AclMode{ACL_SELECT},
                    columns.empty() ? ACLMASK_ANY : ACLMASK_ALL) == ACLCHECK_OK;
  }
  return std::ranges::all_of(columns, [&](AttrNumber column) {
    return pg::call(pg_attribute_aclcheck, relation, column, role, AclMode{ACL_SELECT}) ==
           ACLCHECK_OK;
  });
}

[[noreturn]] void deny(const PlannedLoad& load, const std::string& right, Oid relation, Oid role) {
  throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                  "permission denied for source " + pg::quoted(pg::display_name(relation)) +
                      " of " + describe(load.target()),
                  "Its owner can run: GRANT " + right + " ON " + pg::sql_name(relation) + " TO " +
                      pg::sql_identifier(pg::call(GetUserNameFromId, role, false)) + ";");
}

}  // namespace

void require_rights(const PlannedLoad& load) {
  for (const reader::Permission& each : load.survey.permissions) {
    const Oid role = OidIsValid(each.role) ? each.role : load.owner;
    if (!may_select(each.relation, role, each.columns)) deny(load, "SELECT", each.relation, role);
  }
  if (!load.is_tracked) return;
  // Also for tables that the query reaches only through another role's view.
  for (const auto& [origin, columns] : load.survey.tables) {
    if (!may_select(origin.relation, load.owner, columns)) {
      deny(load, "SELECT", origin.relation, load.owner);
    }
    if (!has_right(origin.relation, load.owner, ACL_TRIGGER)) {
      deny(load, "TRIGGER", origin.relation, load.owner);
    }
  }
}

}  // namespace incremental_load::load
