#include "pg/catalog_scan.hpp"

#include "pg/relation.hpp"

extern "C" {
#include <access/genam.h>
#include <utils/fmgroids.h>
}

namespace incremental_load::pg {

void scan_catalog(Oid catalog, const CatalogVisitor& visit) {
  scan_catalog(catalog, InvalidOid, InvalidAttrNumber, InvalidOid, visit);
}

void scan_catalog(Oid catalog, Oid index, AttrNumber column, Oid value,
                  const CatalogVisitor& visit) {
  const OpenRelation table(catalog, AccessShareLock);
  const bool by_index = index != InvalidOid;
  SysScanDesc scan = call([&] {
    ScanKeyData key;
    ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
    return systable_beginscan(table.get(), index, by_index, nullptr, by_index ? 1 : 0, &key);
  });
  const OnSuccess end([scan] { systable_endscan(scan); });
  while (HeapTuple tuple = call(systable_getnext, scan)) visit(tuple);
}

}  // namespace incremental_load::pg
