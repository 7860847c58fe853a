#include "merge/write/bulk_insert.hpp"

extern "C" {
#include <access/tableam.h>
#include <access/xact.h>
#include <catalog/pg_am.h>
#include <executor/executor.h>
}

namespace incremental_load::merge {
namespace {

constexpr size_t kBulkRows = 1000;
constexpr size_t kBulkBytes = size_t{64} * 1024;

// An expression could call what must not run beside a parallel query.
bool is_plain_index(Oid id) {
  const pg::OpenRelation index(id, RowExclusiveLock);
  return index->rd_rel->relam == BTREE_AM_OID && !index->rd_index->indisexclusion &&
         pg::call(RelationGetIndexExpressions, index.get()) == NIL &&
         pg::call(RelationGetIndexPredicate, index.get()) == NIL;
}

bool has_only_plain_upkeep(Relation table) {
  const TupleConstr* constraints = RelationGetDescr(table)->constr;
  return (constraints == nullptr || constraints->num_check == 0) &&
         std::ranges::all_of(pg::oids(pg::call(RelationGetIndexList, table)), is_plain_index);
}

}  // namespace

bool BulkInsert::suits(const Target& target, const Layout& layout, const Request& request) {
  Relation table = target.relation();
  const bool is_bare = !table->rd_rel->relhasindex && RelationGetDescr(table)->constr == nullptr;
  return request.mechanics.on_bad_row == OnBadRow::kError &&
         DirectWrite::suits(target, layout, request, CMD_INSERT) &&
         (is_bare || (request.scope.is_empty && has_only_plain_upkeep(table)));
}

BulkInsert::BulkInsert(const Target& target, const Layout& layout)
    : table_(target.relation()),
      layout_(layout),
      row_(RelationGetDescr(table_)),
      upkeep_(target, layout, CMD_INSERT),
      state_(pg::call([] {
        // A parallel query cannot assign one.
        GetCurrentTransactionId();
        return GetBulkInsertState();
      })) {}

void BulkInsert::add(const Datum* values, const bool* nulls) {
  for (size_t i = 0; i < layout_.columns.size(); ++i) {
    row_.set(layout_.columns[i].target.number - 1, values[i], nulls[i]);
  }
  if (used_ == slots_.size()) {
    const pg::InContext scope(memory_);
    slots_.push_back(
        pg::call(MakeSingleTupleTableSlot, RelationGetDescr(table_), &TTSOpsHeapTuple));
  }
  TupleTableSlot* slot = slots_[used_++];
  {
    const pg::InContext scope(tuples_);
    bytes_ += pg::call([&] {
      HeapTuple tuple = heap_form_tuple(RelationGetDescr(table_), const_cast<Datum*>(row_.datums()),
                                        const_cast<bool*>(row_.nulls()));
      // The slot owns the tuple, or the insert would copy it once more.
      ExecStoreHeapTuple(tuple, slot, true);
      if (HeapTupleHasNulls(tuple)) upkeep_.check(slot);
      return tuple->t_len;
    });
  }
  if (used_ == kBulkRows || bytes_ >= kBulkBytes) flush();
}

void BulkInsert::flush() {
  if (used_ == 0) return;
  const pg::InContext scope(tuples_);
  pg::call([&] {
    // The command is taken only now, so that the query that makes the rows cannot see them.
    table_multi_insert(table_, slots_.data(), static_cast<int>(used_), GetCurrentCommandId(true), 0,
                       state_);
    for (size_t i = 0; i < used_; ++i) {
      upkeep_.index(slots_[i]);
      ExecClearTuple(slots_[i]);
    }
    MemoryContextReset(tuples_);
  });
  used_ = bytes_ = 0;
}

void BulkInsert::finish() {
  flush();
  pg::call([&] {
    for (TupleTableSlot* slot : slots_) ExecDropSingleTupleTableSlot(slot);
    FreeBulkInsertState(state_);
  });
}

}  // namespace incremental_load::merge
