#include "pg/catalog/own_table.hpp"
#include "pg/scopes.hpp"

#include <array>

extern "C" {
#include <access/genam.h>
#include <access/generic_xlog.h>
#include <access/heapam.h>
#include <access/relscan.h>
#include <access/tableam.h>
#include <access/xact.h>
#include <catalog/indexing.h>
#include <catalog/namespace.h>
#include <commands/sequence.h>
#include <executor/spi.h>
#include <storage/bufmgr.h>
#include <utils/typcache.h>
}

namespace incremental_load::pg {
namespace {

Error mismatch(const std::string& missing) {
  return {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "incremental_load lacks its " + missing,
          "Run ALTER EXTENSION incremental_load UPDATE, or install the matching library."};
}

Oid own_relation(const char* name) {
  const Oid relation = find_own_relation(name);
  if (relation == InvalidOid) throw mismatch("relation " + quoted(name));
  return relation;
}

// The search begins at `likely`, so that columns named in their order are found at once.
int column_index(TupleDesc descriptor, const char* column, int likely = 0) {
  for (int step = 0; step < descriptor->natts; ++step) {
    const int i = (likely + step) % descriptor->natts;
    if (strcmp(NameStr(TupleDescAttr(descriptor, i)->attname), column) == 0) return i;
  }
  throw mismatch("column " + quoted(column));
}

ScanKeyData scan_key(TupleDesc descriptor, const OwnTable::Condition& condition) {
  const int index = column_index(descriptor, condition.column);
  const FormData_pg_attribute* attribute = TupleDescAttr(descriptor, index);
  ScanKeyData key{};
  call([&] {
    const TypeCacheEntry* type = lookup_type_cache(attribute->atttypid, TYPECACHE_BTREE_OPFAMILY);
    const Oid comparison =
        get_opfamily_member(type->btree_opf, type->btree_opintype, type->btree_opintype,
                            static_cast<int16>(condition.strategy));
    ScanKeyEntryInitialize(&key, 0, static_cast<AttrNumber>(index + 1), condition.strategy,
                           InvalidOid, attribute->attcollation, get_opcode(comparison),
                           condition.value);
  });
  return key;
}

void insert_index_entries(Relation table, HeapTuple tuple) {
  TupleDesc descriptor = RelationGetDescr(table);
  List* indexes = RelationGetIndexList(table);
  for (int i = 0; i < list_length(indexes); ++i) {
    Relation index = index_open(list_nth_oid(indexes, i), RowExclusiveLock);
    std::array<Datum, INDEX_MAX_KEYS> values{};
    std::array<bool, INDEX_MAX_KEYS> nulls{};
    for (int key = 0; key < index->rd_index->indnatts; ++key) {
      const AttrNumber column = index->rd_index->indkey.values[key];
      if (column == InvalidAttrNumber) elog(ERROR, "unexpected expression index");
      values[key] = heap_getattr(tuple, column, descriptor, &nulls[key]);
    }
    index_insert(index, values.data(), nulls.data(), &tuple->t_self, table,
                 index->rd_index->indisunique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, nullptr);
    index_close(index, NoLock);
  }
  list_free(indexes);
}

}  // namespace

Oid extension_schema() { return call(get_namespace_oid, kExtensionName, true); }

Oid extension_owner() { return relation_owner(own_relation("load_definition")); }

Oid find_own_relation(const char* name) {
  return call(get_relname_relid, name, extension_schema());
}

int64 next_value(const char* sequence) {
  return call(nextval_internal, own_relation(sequence), false);
}

void require_writable(const char* routine) {
  call([&] {
    PreventCommandIfReadOnly(routine);
    PreventCommandIfParallelMode(routine);
  });
}

Value OwnTable::Row::operator[](const char* column) const {
  const int number = column_index(descriptor_, column) + 1;
  bool is_null = false;
  const Datum value = call([&] { return heap_getattr(tuple_, number, descriptor_, &is_null); });
  return is_null ? std::nullopt : Value(value);
}

OwnTable::OwnTable(const char* name, LOCKMODE lock) : table_(own_relation(name), lock) {}

void OwnTable::scan_while(const Search& search,
                          const std::function<bool(const Row&)>& visit) const {
  std::vector<ScanKeyData> keys;
  keys.reserve(search.conditions.size());
  for (const Condition& condition : search.conditions) {
    keys.push_back(scan_key(table_.descriptor(), condition));
  }
  const Oid index = search.index == nullptr ? InvalidOid : own_relation(search.index);
  Snapshot snapshot = search.sees == Sees::kLatest && !IsInParallelMode()
                          ? call([] {
                              CommandCounterIncrement();
                              return RegisterSnapshot(GetLatestSnapshot());
                            })
                          : register_statement_snapshot();
  // A scan by an MVCC snapshot would take predicate locks, and make serializable transactions that
  // share nothing but these tables fail each other.
  const bool checks_rows = IsolationIsSerializable();
  SysScanDesc scan =
      call(systable_beginscan, table_.get(), index, index != InvalidOid,
           checks_rows ? SnapshotAny : snapshot, static_cast<int>(keys.size()), keys.data());
  const OnSuccess end([&] {
    systable_endscan(scan);
    UnregisterSnapshot(snapshot);
  });
  while (HeapTuple tuple = call(systable_getnext, scan)) {
    check_for_interrupts();
    if (checks_rows && !call(table_tuple_satisfies_snapshot, table_.get(), scan->slot, snapshot)) {
      continue;
    }
    if (!visit(Row(tuple, table_.descriptor()))) break;
  }
}

void OwnTable::scan(const Search& search, const std::function<void(const Row&)>& visit) const {
  scan_while(search, [&](const Row& row) {
    visit(row);
    return true;
  });
}

Value OwnTable::highest(const Search& search, const char* column) const {
  std::vector<ScanKeyData> keys;
  for (const Condition& each : search.conditions)
    keys.push_back(scan_key(table_.descriptor(), each));
  const int number = column_index(table_.descriptor(), column) + 1;
  const OpenRelation index(own_relation(search.index), AccessShareLock);
  return call([&] {
    SysScanDesc scan = systable_beginscan_ordered(table_.get(), index.get(), SnapshotAny,
                                                  static_cast<int>(keys.size()), keys.data());
    HeapTuple last = systable_getnext_ordered(scan, BackwardScanDirection);
    bool is_null = true;
    const Datum value =
        last != nullptr ? heap_getattr(last, number, table_.descriptor(), &is_null) : 0;
    systable_endscan_ordered(scan);
    return is_null ? Value() : Value(value);
  });
}

bool OwnTable::has_column(const char* name) const {
  return call(SPI_fnumber, table_.descriptor(), name) > 0;
}

HeapTuple OwnTable::form_tuple(HeapTuple base, const Assignments& values) const {
  TupleDesc descriptor = table_.descriptor();
  const auto width = static_cast<size_t>(descriptor->natts);
  std::vector<Datum> datums(width);
  const auto nulls = std::make_unique<bool[]>(width);
  std::fill_n(nulls.get(), width, true);
  if (base != nullptr) call(heap_deform_tuple, base, descriptor, datums.data(), nulls.get());
  int index = -1;
  for (const auto& [column, value] : values) {
    index = column_index(descriptor, column, index + 1);
    datums[index] = value.value_or(0);
    nulls[index] = !value;
  }
  return call(heap_form_tuple, descriptor, datums.data(), nulls.get());
}

void OwnTable::insert(const Assignments& values) const {
  HeapTuple tuple = form_tuple(nullptr, values);
  call([&] {
    heap_insert(table_.get(), tuple, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, nullptr);
    insert_index_entries(table_.get(), tuple);
    heap_freetuple(tuple);
  });
}

void OwnTable::update(const Row& row, const Assignments& values) const {
  HeapTuple tuple = form_tuple(row.tuple(), values);
  call([&] {
    CatalogTupleUpdate(table_.get(), &row.tuple()->t_self, tuple);
    heap_freetuple(tuple);
  });
}

void OwnTable::overwrite(const Row& row, const Assignments& values) const {
  HeapTuple old = row.tuple();
  HeapTuple tuple = form_tuple(old, values);
  call([&] {
    const uint8 start = tuple->t_data->t_hoff;
    if (tuple->t_len != old->t_len || start != old->t_data->t_hoff) {
      elog(ERROR, "a row cannot change its length in place");
    }
    const Buffer buffer = ReadBuffer(table_.get(), ItemPointerGetBlockNumber(&old->t_self));
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    GenericXLogState* change = GenericXLogStart(table_.get());
    Page page = GenericXLogRegisterBuffer(change, buffer, 0);
    char* stored = PageGetItem(page, PageGetItemId(page, ItemPointerGetOffsetNumber(&old->t_self)));
    memcpy(stored + start, GETSTRUCT(tuple), tuple->t_len - start);
    GenericXLogFinish(change);
    UnlockReleaseBuffer(buffer);
    heap_freetuple(tuple);
  });
}

void OwnTable::upsert(const Search& search, const Assignments& values) const {
  bool found = false;
  scan(search, [&](const Row& row) {
    update(row, values);
    found = true;
  });
  if (!found) insert(values);
}

void OwnTable::remove(const Row& row) const {
  call([&] { CatalogTupleDelete(table_.get(), &row.tuple()->t_self); });
}

void OwnTable::remove_all(const Search& search) const {
  scan(search, [this](const Row& row) { remove(row); });
}

}  // namespace incremental_load::pg
