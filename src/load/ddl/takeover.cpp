#include "load/ddl/takeover.hpp"

#include "citus/anchor.hpp"
#include "citus/catalog.hpp"
#include "load/ddl/relations.hpp"
#include "named_bookmark/definition.hpp"
#include "pg/catalog/relation.hpp"
#include "pg/values.hpp"

namespace incremental_load::load {
namespace {

void refuse_if_in_use(Oid table, const std::string& action, const std::string& hint) {
  std::set<std::string> users;
  if (find_definition(table)) users.insert(describe(table));
  std::set<Oid> seen;
  for (std::vector<Oid> waiting = {table}; !waiting.empty();) {
    const Oid relation = waiting.back();
    waiting.pop_back();
    if (!seen.insert(relation).second) continue;
    if (const auto load = find_definition_of_view(relation)) {
      users.insert(describe(load->target));
    } else if (const auto bookmark = named_bookmark::find_definition(relation)) {
      users.insert("bookmark " + pg::quoted(bookmark->name));
    }
    std::ranges::copy(views_on(relation), std::back_inserter(waiting));
  }
  if (users.empty()) return;
  throw pg::Error(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                  "Citus cannot " + action + " " + pg::quoted(pg::display_name(table)) +
                      " because it is in use by " + pg::join({users.begin(), users.end()}, " and "),
                  hint);
}

}  // namespace

void refuse_to_become_shard(Oid table, std::string_view new_name) {
  if (!citus::is_name_of_new_shard(new_name)) return;
  refuse_if_in_use(table, "take over",
                   "Keep the table local, with no foreign key to or from a reference table, or "
                   "first call drop_load or drop_bookmark.");
}

void refuse_to_be_remade(Oid table) {
  if (!citus::is_being_remade(table)) return;
  refuse_if_in_use(
      table, "rebuild",
      "Save the load with definitions, call drop_load, and create it again afterwards.");
  std::vector<std::string> anchors;
  for (const auto& [target, anchor] : citus::all_anchors()) {
    if ((target == table || anchor == table) && pg::relation_exists(anchor))
      anchors.push_back(pg::sql_name(anchor));
  }
  if (anchors.empty()) return;
  throw pg::Error(
      ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
      "Citus cannot rebuild " + pg::quoted(pg::display_name(table)) +
          " because incremental_load reaches shards through " + pg::join(anchors, ", "),
      "First run DROP TABLE " + pg::join(anchors, ", ") + "; the next run or merge makes it anew.");
}

}  // namespace incremental_load::load
