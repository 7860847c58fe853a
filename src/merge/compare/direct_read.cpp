#include "merge/compare/direct_read.hpp"

#include "merge/compare/target_lookup.hpp"
#include "pg/catalog/privileges.hpp"
#include "pg/scopes.hpp"

extern "C" {
#include <access/genam.h>
#include <access/tableam.h>
#include <access/xact.h>
#include <executor/executor.h>
#include <utils/resowner.h>
}

namespace incremental_load::merge {
namespace {

// A search of an index, and for each of its keys the column of the set that gives the value.
struct IndexSearch {
  std::vector<ScanKeyData> keys;
  std::vector<size_t> given;
};

std::optional<IndexSearch> search_of(Relation index, const std::vector<pg::TableColumn>& columns) {
  // Older snapshots may not find all rows through an index with indcheckxmin.
  if (index->rd_index->indcheckxmin || leading_columns(index, columns) != columns.size())
    return std::nullopt;
  IndexSearch search;
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto column =
        std::ranges::find(columns, index->rd_index->indkey.values[i], &pg::TableColumn::number);
    const auto position = static_cast<size_t>(column - columns.begin());
    if (std::ranges::count(search.given, position) > 0) return std::nullopt;
    search.given.push_back(position);
    ScanKey key = &search.keys.emplace_back();
    pg::call([&] {
      const Oid type = index->rd_opcintype[i];
      const Oid equality =
          get_opfamily_member(index->rd_opfamily[i], type, type, BTEqualStrategyNumber);
      ScanKeyEntryInitialize(key, 0, static_cast<AttrNumber>(i + 1), BTEqualStrategyNumber, type,
                             index->rd_indcollation[i], get_opcode(equality), 0);
    });
  }
  return search;
}

// Server code, as in pg::call().
IndexScanDesc begin_search(Relation table, Relation index, Snapshot snapshot, int keys) {
#if PG_VERSION_NUM >= 180000
  return index_beginscan(table, index, snapshot, nullptr, keys, 0);
#else
  return index_beginscan(table, index, snapshot, keys, 0);
#endif
}

// Server code.
void search_for(IndexScanDesc scan, IndexSearch& search, const TupleTableSlot& wanted) {
  for (size_t i = 0; i < search.keys.size(); ++i) {
    ScanKeyData& key = search.keys[i];
    const bool is_null = wanted.tts_isnull[search.given[i]];
    key.sk_flags = is_null ? SK_ISNULL | SK_SEARCHNULL : 0;
    key.sk_argument = is_null ? 0 : wanted.tts_values[search.given[i]];
  }
  index_rescan(scan, search.keys.data(), static_cast<int>(search.keys.size()), nullptr, 0);
}

// Server code.
bool fetch_match(IndexScanDesc scan, TupleTableSlot* slot) {
  CHECK_FOR_INTERRUPTS();
  if (!index_getnext_slot(scan, ForwardScanDirection, slot)) return false;
  slot_getallattrs(slot);
  return true;
}

}  // namespace

bool DirectRead::suits(const Target& table) {
  return table.is_plain() && pg::has_right(table.oid(), GetUserId(), ACL_SELECT);
}

DirectRead::DirectRead(const Target& table)
    : table_(table.relation()),
      owner_(CurrentResourceOwner),
      snapshot_(pg::register_statement_snapshot()),
      slot_(pg::call(table_slot_create, table_, nullptr)),
      end_([this] {
        ExecDropSingleTupleTableSlot(slot_);
        if (scan_ != nullptr) table_endscan(scan_);
        UnregisterSnapshot(snapshot_);
      }) {}

void DirectRead::scan(uint64 rows, const pg::RowConsumer& consume) {
  const auto fetch = [this] {
    CHECK_FOR_INTERRUPTS();
    // The page stays pinned beyond a subtransaction that the caller may be in.
    ResourceOwner outer_owner = std::exchange(CurrentResourceOwner, owner_);
    MemoryContext outer_memory = MemoryContextSwitchTo(memory_);
    if (scan_ == nullptr) scan_ = table_beginscan_strat(table_, snapshot_, 0, nullptr, true, false);
    is_done_ = !table_scan_getnextslot(scan_, ForwardScanDirection, slot_);
    MemoryContextSwitchTo(outer_memory);
    CurrentResourceOwner = outer_owner;
    if (!is_done_) slot_getallattrs(slot_);
    return !is_done_;
  };
  for (uint64 read = 0; !is_done_ && (rows == 0 || read < rows) && pg::call(fetch); ++read)
    consume(slot_);
}

bool DirectRead::look_up(const pg::RowStore& set, const pg::RowConsumer& consume) {
  const std::vector<pg::TableColumn> all = pg::columns_of(RelationGetDescr(table_));
  std::vector<pg::TableColumn> columns;
  for (const pg::TableColumn& given : pg::columns_of(set.descriptor())) {
    columns.push_back(pg::require_column(all, given.name, "the target"));
    if (columns.back().type != given.type) return false;
  }
  if (columns.empty()) return false;
  for (const Oid id : pg::oids(pg::call(RelationGetIndexList, table_))) {
    const pg::OpenRelation index(id, AccessShareLock);
    std::optional<IndexSearch> search = search_of(index.get(), columns);
    if (!search) continue;
    IndexScanDesc scan =
        pg::call(begin_search, table_, index.get(), snapshot_, static_cast<int>(columns.size()));
    const pg::OnSuccess end([scan] { index_endscan(scan); });
    set.for_each([&](TupleTableSlot* wanted) {
      pg::call([&] { search_for(scan, *search, *wanted); });
      while (pg::call(fetch_match, scan, slot_)) consume(slot_);
    });
    return true;
  }
  return false;
}

}  // namespace incremental_load::merge
