#include "named_bookmark/sources.hpp"

#include "citus/catalog.hpp"
#include "named_bookmark/virtual_columns.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/catalog/privileges.hpp"

extern "C" {
#include <catalog/catalog.h>
#include <utils/rls.h>
}

namespace incremental_load::named_bookmark {
namespace {

std::string describe(Oid source) { return capture::describe({source}); }

bool has_row_security(Oid table) {
  return pg::call(check_enable_rls, table, InvalidOid, true) == RLS_ENABLED;
}

pg::Error missing_right(const std::string& right, Oid table, Oid role) {
  return {ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied for " + describe(table),
          pg::grant_hint(right, table, role)};
}

bool is_permanent_table(Oid relation) {
  const char kind = pg::call(get_rel_relkind, relation);
  return (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) &&
         pg::call(get_rel_persistence, relation) != RELPERSISTENCE_TEMP;
}

}  // namespace

void require_trackable(Oid source) {
  const pg::OpenRelation table(source, AccessShareLock);
  if (!is_permanent_table(source)) {
    throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                    "cannot track " + describe(source) + ": it is not a permanent table",
                    "Name the tables that it reads, or use get_filter for data that is elsewhere.");
  }
  if (IsCatalogRelationOid(source) || table->rd_rel->relnamespace == pg::extension_schema()) {
    throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                    "cannot track " + describe(source) + ": it is written without firing triggers",
                    "Name tables of your own.");
  }
}

void require_right_to_track(Oid source, Oid role) {
  if (!pg::may_select(source, role)) throw missing_right("SELECT", source, role);
  if (!pg::has_right(source, role, ACL_TRIGGER)) throw missing_right("TRIGGER", source, role);
}

bool may_read_all(Oid source) {
  return pg::may_select(source, GetUserId()) && !has_row_security(source);
}

void require_right_to_read_all(Oid source) {
  if (!pg::may_select(source, GetUserId())) {
    throw missing_right("SELECT", source, GetUserId());
  }
  if (has_row_security(source)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                    "cannot read the changes of " + describe(source) + " under row security",
                    "Read them as a role to which the table's policies do not apply.");
  }
}

std::vector<capture::Member> trackable_members_of(Oid source) {
  std::vector<capture::Member> members = capture::members_of(source);
  std::erase_if(members, [](const auto& each) { return !is_permanent_table(each.channel.table); });
  return members;
}

Tracking plan_tracking(const std::vector<Oid>& sources) {
  Tracking tracking;
  const std::set<Oid> distributed = citus::distributed_tables();
  for (const Oid source : sources) {
    std::string children;
    std::string expressions;
    const std::vector<capture::Member> members = trackable_members_of(source);
    for (const capture::Member& member : members) {
      if (distributed.contains(member.channel.table)) {
        throw pg::Error(
            ERRCODE_FEATURE_NOT_SUPPORTED,
            "cannot track " + describe(member.channel.table) + ": it is distributed by Citus",
            "Use get_filter, or make the table local with undistribute_table.");
      }
      tracking.interests[member.channel].insert(member.numbers.begin(), member.numbers.end());
      children += std::to_string(member.channel.table) + " ";
      expressions += virtual_expressions(member.channel.table);
    }
    const std::string id = std::to_string(source);
    if (members.size() < capture::members_of(source).size()) {
      tracking.facts.push_back(
          {"untracked " + id, "", describe(source) + " has a foreign or temporary child", true});
      children += "and others";
    }
    tracking.facts.push_back({"children " + id, pg::digest(children),
                              "an inheritance child of " + describe(source) + " came or went"});
    tracking.facts.push_back({"generated " + id, pg::digest(expressions),
                              "a generated column of " + describe(source) + " changed"});
  }
  return tracking;
}

}  // namespace incremental_load::named_bookmark
