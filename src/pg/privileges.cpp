#include "pg/privileges.hpp"

#include "pg/query.hpp"

extern "C" {
#include <utils/acl.h>
}

namespace incremental_load::pg {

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
    if (role != owner) grantees.push_back(sql_identifier(call(GetUserNameFromId, role, false)));
  }
  execute_utility("REVOKE ALL ON " + sql_name(relation) + " FROM " + join(grantees, ", "));
}

}  // namespace incremental_load::pg
