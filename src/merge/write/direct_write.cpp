#include "merge/write/direct_write.hpp"

#include "pg/catalog/privileges.hpp"

extern "C" {
#include <access/tableam.h>
#include <access/xact.h>
#include <catalog/pg_trigger.h>
#include <executor/executor.h>
#include <storage/lmgr.h>
}

namespace incremental_load::merge {
namespace {

struct Command {
  const char* name;
  AclMode right;
  int16 trigger_event;
};

Command describe_command(CmdType command) {
  if (command == CMD_INSERT) return {"INSERT", ACL_INSERT, TRIGGER_TYPE_INSERT};
  if (command == CMD_UPDATE) return {"UPDATE", ACL_UPDATE, TRIGGER_TYPE_UPDATE};
  return {"DELETE", ACL_DELETE, TRIGGER_TYPE_DELETE};
}

bool fires_trigger(Relation table, int16 event, const std::set<Oid>& skipped) {
  const TriggerDesc* triggers = table->trigdesc;
  return triggers != nullptr &&
         std::ranges::any_of(std::span(triggers->triggers, triggers->numtriggers),
                             [&](const Trigger& each) {
                               return (each.tgtype & event) != 0 && !skipped.contains(each.tgoid);
                             });
}

// An extension may send the rows elsewhere, as TimescaleDB does with those of a hypertable. The
// table itself then never has a page, and only the plan of an INSERT tells.
bool takes_its_own_rows(const Target& target) {
  return target.pages() > 0 ||
         pg::Statement({"INSERT INTO " + target.sql_name() + " SELECT WHERE false"})
             .is_plain_write();
}

}  // namespace

bool DirectWrite::suits(const Target& target, const Layout& layout, const Request& request,
                        CmdType command) {
  // A trigger that is created meanwhile must not be missed.
  pg::call(LockRelationOid, target.oid(), RowExclusiveLock);
  Relation table = target.relation();
  const auto is_set_by_update = [](const LoadedColumn& column) {
    return column.use != Use::kKept && !column.is_always_identity;
  };
  const Command described = describe_command(command);
  return target.is_plain() && !table->rd_rel->relispartition && !table->rd_rel->relhasrules &&
         !fires_trigger(table, described.trigger_event, request.skipped_triggers) &&
         layout.columns.size() == pg::columns_of(RelationGetDescr(table)).size() &&
         (command != CMD_UPDATE || std::ranges::all_of(layout.columns, is_set_by_update)) &&
         pg::has_right(target.oid(), GetUserId(), described.right) &&
         (command != CMD_INSERT || takes_its_own_rows(target));
}

DirectWrite::DirectWrite(const Target& target, const Layout& layout, CmdType command)
    : table_(target.relation()), layout_(layout), command_(command), end_([this] {
        ExecDropSingleTupleTableSlot(slot_);
        ExecCloseIndices(result_);
        ExecResetTupleTable(executor_->es_tupleTable, false);
        FreeExecutorState(executor_);
        CommandCounterIncrement();
      }) {
  const char* name = describe_command(command).name;
  pg::call([&] {
    if (!table_->rd_islocaltemp) PreventCommandIfReadOnly(name);
    PreventCommandIfParallelMode(name);
    CheckCmdReplicaIdentity(table_, command);
    executor_ = CreateExecutorState();
    result_ = makeNode(ResultRelInfo);
    InitResultRelInfo(result_, table_, 0, nullptr, 0);
    if (command != CMD_DELETE) ExecOpenIndices(result_, false);
    slot_ = table_slot_create(table_, nullptr);
  });
}

void DirectWrite::check(TupleTableSlot* row) const {
  if (RelationGetDescr(table_)->constr != nullptr) ExecConstraints(result_, row, executor_);
}

void DirectWrite::index(TupleTableSlot* row, bool is_update) const {
  if (result_->ri_NumIndices > 0) {
    // An update's columns are not known here, so each index is told that its key may be the same.
#if PG_VERSION_NUM >= 160000
    ExecInsertIndexTuples(result_, row, executor_, is_update, false, nullptr, NIL, false);
#else
    ExecInsertIndexTuples(result_, row, executor_, is_update, false, nullptr, NIL);
#endif
  }
  ResetPerTupleExprContext(executor_);
}

// Server code.
bool DirectWrite::update(ItemPointer address, CommandId command_id) {
  TM_FailureData failure;
  LockTupleMode lock = LockTupleExclusive;
#if PG_VERSION_NUM >= 160000
  TU_UpdateIndexes indexes = TU_None;
#else
  bool indexes = false;
#endif
  if (table_tuple_update(table_, address, slot_, command_id, GetActiveSnapshot(), InvalidSnapshot,
                         true, &failure, &lock, &indexes) != TM_Ok) {
    return false;
  }
#if PG_VERSION_NUM >= 160000
  if (indexes == TU_Summarizing)
    ExecInsertIndexTuples(result_, slot_, executor_, true, false, nullptr, NIL, true);
  if (indexes == TU_All) index(slot_, true);
#else
  if (indexes) index(slot_, true);
#endif
  return true;
}

// Server code.
bool DirectWrite::write_row(const TupleTableSlot& change, CommandId command_id) {
  auto* address =
      reinterpret_cast<ItemPointer>(DatumGetPointer(change.tts_values[layout_.width() + 1]));
  if (command_ == CMD_DELETE) {
    TM_FailureData failure;
    return table_tuple_delete(table_, address, command_id, GetActiveSnapshot(), InvalidSnapshot,
                              true, &failure, false) == TM_Ok;
  }
  ResetPerTupleExprContext(executor_);
  ExecStoreAllNullTuple(slot_);
  for (size_t i = 0; i < layout_.columns.size(); ++i) {
    const int column = layout_.columns[i].target.number - 1;
    slot_->tts_values[column] = change.tts_values[i];
    slot_->tts_isnull[column] = change.tts_isnull[i];
  }
  slot_->tts_tableOid = RelationGetRelid(table_);
  check(slot_);
  if (command_ == CMD_UPDATE) return update(address, command_id);
  table_tuple_insert(table_, slot_, command_id, 0, nullptr);
  index(slot_);
  return true;
}

int64 DirectWrite::write(const pg::RowStore& changes) {
  const CommandId command_id = pg::call([] {
    CommandCounterIncrement();
    return GetCurrentCommandId(true);
  });
  int64 written = 0;
  changes.for_each([&](TupleTableSlot* change) {
    written += pg::call([&] { return write_row(*change, command_id); }) ? 1 : 0;
  });
  return written;
}

}  // namespace incremental_load::merge
