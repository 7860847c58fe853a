// The extension's own tables, read and written directly, as the server does with its catalogs.
// That needs no privileges, no search_path and no planning, fires no triggers and causes no
// serialization failures. Routines that write call require_writable() first.
#pragma once

#include "pg/catalog/relation.hpp"
#include "pg/values.hpp"

extern "C" {
#include <access/stratnum.h>
}

namespace incremental_load::pg {

Oid extension_schema();
Oid extension_owner();
// A relation of the extension's schema; InvalidOid while the extension is made or dropped.
Oid find_own_relation(const char* name);
int64 next_value(const char* sequence);
// Refuses the routine in a read-only transaction or on a standby.
void require_writable(const char* routine);

class OwnTable {
 public:
  class Row {
   public:
    Row(HeapTuple tuple, TupleDesc descriptor) : tuple_(tuple), descriptor_(descriptor) {}
    Value operator[](const char* column) const;
    // For a column that is NOT NULL.
    Datum get(const char* column) const { return (*this)[column].value_or(0); }
    HeapTuple tuple() const { return tuple_; }

   private:
    HeapTuple tuple_;
    TupleDesc descriptor_;
  };

  struct Condition {
    const char* column;
    Datum value;
    StrategyNumber strategy = BTEqualStrategyNumber;
  };

  // kLatest is all that is committed by now, at any isolation level. Both include own writes.
  enum class Sees { kLatest, kActiveSnapshot };

  struct Search {
    // The conditions are on the index's columns, in its order. Null reads the whole table.
    const char* index = nullptr;
    std::vector<Condition> conditions = {};
    Sees sees = Sees::kLatest;
  };

  using Assignments = std::vector<std::pair<const char*, Value>>;

  OwnTable(const char* name, LOCKMODE lock);

  // A row is valid only during the visit, which returns false to stop.
  void scan_while(const Search& search, const std::function<bool(const Row&)>& visit) const;
  // The highest number in a column of the index among the rows that the search finds, visible or
  // not.
  Value highest(const Search& search, const char* column) const;
  void scan(const Search& search, const std::function<void(const Row&)>& visit) const;

  // Columns that are not named are NULL. Rows are hidden from
  // logical decoding: their OIDs and transaction ids mean nothing on another server.
  void insert(const Assignments& values) const;
  // The caller's locks must keep other writers off the row.
  void update(const Row& row, const Assignments& values) const;
  // Like update(), but in place: at once for everyone, with no transaction id and no way to undo
  // it. Only for columns of fixed width that are not indexed and not NULL.
  void overwrite(const Row& row, const Assignments& values) const;
  void upsert(const Search& search, const Assignments& values) const;
  void remove(const Row& row) const;
  void remove_all(const Search& search) const;

  // For writers, who go on while the SQL objects are those of an earlier version.
  bool has_column(const char* name) const;
  Relation relation() const { return table_.get(); }

 private:
  HeapTuple form_tuple(HeapTuple base, const Assignments& values) const;

  OpenRelation table_;
};

}  // namespace incremental_load::pg
