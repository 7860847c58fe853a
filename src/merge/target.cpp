#include "merge/target.hpp"

#include "citus/catalog.hpp"

extern "C" {
#include <catalog/pg_am.h>
}

namespace incremental_load::merge {

Target::Target(Oid table)
    : table_(table, AccessShareLock), sql_name_(pg::sql_name(table)), tables_{table} {
  if (table_->rd_rel->relhassubclass) {
    tables_ = pg::with_descendants(table);
  }
  for (const Oid part : tables_) {
    const pg::OpenRelation open(part, NoLock);
    if (open->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) continue;
    if (open->rd_rel->relkind != RELKIND_RELATION) {
      throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                      pg::quoted(pg::display_name(part)) + " is not an ordinary table",
                      "A target must be a table, or be partitioned into tables.");
    }
    if (RELATION_IS_OTHER_TEMP(open.get())) {
      if (part != table) continue;
      throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                      "cannot access temporary tables of other sessions");
    }
    const pg::TableSize size = pg::estimated_size(open);
    pages_ += size.pages;
    estimated_rows_ += size.rows;
  }
}

void Target::require_own_rows() const {
  for (const Oid part : tables_) {
    if (!citus::distribution_of(part)) continue;
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                    "target " + pg::quoted(pg::display_name(part)) + " is distributed by Citus",
                    "Use a local table, or one that is distributed by hash, with one copy of each "
                    "shard.");
  }
}

bool Target::is_plain() const {
  const FormData_pg_class& form = *table_->rd_rel;
  return tables_.size() == 1 && form.relkind == RELKIND_RELATION &&
         form.relam == HEAP_TABLE_AM_OID && !form.relrowsecurity;
}

}  // namespace incremental_load::merge
