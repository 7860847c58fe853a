#include "pg/statement/table_scan.hpp"

#include "pg/scopes.hpp"

extern "C" {
#include <access/tableam.h>
#include <access/xact.h>
}

namespace incremental_load::pg {

void scan_table(const OpenRelation& table, Snapshot snapshot,
                const std::function<bool(TupleTableSlot*)>& visit) {
  TupleTableSlot* slot = call(table_slot_create, table.get(), nullptr);
  TableScanDesc scan = call([&] {
    PushCopiedSnapshot(snapshot);
    CommandCounterIncrement();
    UpdateActiveSnapshotCommandId();
    return table_beginscan(table.get(), GetActiveSnapshot(), 0, nullptr);
  });
  const OnSuccess end([&] {
    table_endscan(scan);
    ExecDropSingleTupleTableSlot(slot);
    PopActiveSnapshot();
  });
  while (call(table_scan_getnextslot, scan, ForwardScanDirection, slot)) {
    check_for_interrupts();
    const MemoryScope row_memory;
    if (!visit(slot)) break;
  }
}

}  // namespace incremental_load::pg
