#include "pg/catalog/privileges.hpp"

#include "pg/statement/statement.hpp"

extern "C" {
#include <catalog/pg_authid.h>
#include <utils/acl.h>
}

namespace incremental_load::pg {

bool has_right(Oid relation, Oid role, AclMode right) {
  return call(pg_class_aclcheck, relation, role, right) == ACLCHECK_OK;
}

bool may_select(Oid relation, Oid role, const std::set<AttrNumber>& columns) {
  if (has_right(relation, role, ACL_SELECT)) return true;
  if (columns.empty() || columns.contains(0)) {
    return call(pg_attribute_aclcheck_all, relation, role, AclMode{ACL_SELECT},
                columns.empty() ? ACLMASK_ANY : ACLMASK_ALL) == ACLCHECK_OK;
  }
  return std::ranges::all_of(columns, [&](AttrNumber column) {
    return call(pg_attribute_aclcheck, relation, column, role, AclMode{ACL_SELECT}) == ACLCHECK_OK;
  });
}

bool is_monitor() { return call(has_privs_of_role, GetUserId(), Oid{ROLE_PG_MONITOR}); }

bool may_monitor(Oid relation) {
  return relation_exists(relation) && (is_monitor() || owns(GetUserId(), relation));
}

std::string grant_hint(const std::string& right, Oid relation, Oid role) {
  return "Its owner can run: GRANT " + right + " ON " + sql_name(relation) + " TO " +
         sql_role(role) + ";";
}

void revoke_all(Oid relation) {
  Oid* roles = nullptr;
  const int count = call([&] {
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (!HeapTupleIsValid(tuple)) elog(ERROR, "cache lookup failed for relation %u", relation);
    bool is_default = false;
    const Datum acl = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &is_default);
    const int members = is_default ? -1 : aclmembers(DatumGetAclP(acl), &roles);
    ReleaseSysCache(tuple);
    return members;
  });
  if (count < 0) return;
  const Oid owner = relation_owner(relation);
  std::vector<std::string> grantees = {"PUBLIC"};
  for (const Oid role : std::span(roles, count)) {
    if (role != owner) grantees.push_back(sql_role(role));
  }
  execute_utility("REVOKE ALL ON " + sql_name(relation) + " FROM " + join(grantees, ", "));
}

}  // namespace incremental_load::pg
