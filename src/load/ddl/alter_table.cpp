#include "load/ddl/alter_table.hpp"

#include "capture/structure/table_events.hpp"
#include "capture/trigger_catalog.hpp"
#include "load/ddl/column_types.hpp"
#include "load/ddl/target_ddl.hpp"
#include "pg/values.hpp"

extern "C" {
#include <catalog/partition.h>
#include <utils/acl.h>
}

namespace incremental_load::load {
namespace {

const PartitionCmd& partition_command(const AlterTableCmd& command) {
  return *reinterpret_cast<PartitionCmd*>(command.def);
}

bool is_concurrent_detach(const AlterTableCmd& command) {
  return command.subtype == AT_DetachPartitionFinalize ||
         (command.subtype == AT_DetachPartition && partition_command(command).concurrent);
}

void before_detach(Oid table, const AlterTableCmd& command) {
  const Oid partition = named_relation(partition_command(command).name);
  if (!OidIsValid(partition) || !pg::call(get_rel_relispartition, partition) ||
      pg::call(get_partition_parent, partition, true) != table) {
    return;
  }
  if (is_concurrent_detach(command)) return capture::note_detach_begins(partition);
  capture::note_departures({partition});
}

std::vector<std::string> dropped_columns(const AlterTableStmt& statement) {
  std::vector<std::string> names;
  for (const auto* command : pg::elements<AlterTableCmd>(statement.cmds)) {
    if (command->subtype == AT_DropColumn) names.emplace_back(command->name);
  }
  return names;
}

void before_command(Oid table, const AlterTableCmd& command) {
  switch (command.subtype) {
    case AT_ChangeOwner:
      if (const auto load = locked_load(table))
        follow_owner(*load, pg::call(get_rolespec_oid, command.newowner, false));
      return;
    case AT_DropColumn:
      if (const AttrNumber number = pg::call(get_attnum, table, command.name);
          number > 0 && command.behavior == DROP_RESTRICT) {
        refuse_to_drop_if_read(
            "column " + pg::quoted(command.name) + " of " + pg::quoted(pg::display_name(table)),
            table, number);
      }
      return;
    case AT_AlterColumnType:
      return capture::note_rewrite(table, command.name);
    case AT_DetachPartition:
    case AT_DetachPartitionFinalize:
      return before_detach(table, command);
#if PG_VERSION_NUM >= 170000
    case AT_SetExpression:
#endif
    // A crash may empty it before it is logged again.
    case AT_SetUnLogged:
      return capture::note_rewrite(table, command.name);
    default:
      return;
  }
}

}  // namespace

void refuse_to_drop_if_read(const std::string& subject, Oid relation, AttrNumber column) {
  std::vector<std::string> readers;
  for (const LoadDefinition& load : loads_on(relation, column))
    readers.push_back(describe(load.target));
  if (readers.empty()) return;
  throw pg::Error(
      ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
      "cannot drop " + subject + " because " + pg::join(readers, " and ") +
          (readers.size() == 1 ? " reads it" : " read it"),
      "Change the query with alter_load, or add CASCADE, which ends the load and keeps its table.");
}

void before_alter(const AlterTableStmt& statement) {
  const Oid table = own_relation(statement.relation);
  if (!OidIsValid(table)) return;
  for (const auto* command : pg::elements<AlterTableCmd>(statement.cmds))
    before_command(table, *command);
  for (const auto* command : pg::elements<AlterTableCmd>(statement.cmds)) {
    if (command->subtype == AT_AlterColumnType)
      before_type_change(table, command->name, dropped_columns(statement));
  }
}

void after_alter(const AlterTableStmt& statement) {
  const Oid table = named_relation(statement.relation);
  if (!OidIsValid(table)) return;
  std::vector<std::string> retyped;
  for (const auto* command : pg::elements<AlterTableCmd>(statement.cmds)) {
    if (command->subtype == AT_AlterColumnType) retyped.emplace_back(command->name);
    if (is_concurrent_detach(*command)) capture::note_detach_ends();
    const bool attaches = command->subtype == AT_AttachPartition;
    if (!attaches && command->subtype != AT_DetachPartition && !is_concurrent_detach(*command))
      continue;
    const Oid partition = named_relation(partition_command(*command).name);
    if (!OidIsValid(partition)) continue;
    attaches ? capture::note_arrival(partition)
             : capture::drop_idle_truncate_triggers(pg::with_descendants(partition, NoLock));
  }
  if (!retyped.empty()) after_type_change(table, retyped);
}

}  // namespace incremental_load::load
