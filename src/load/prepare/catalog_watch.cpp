#include "load/prepare/catalog_watch.hpp"

#include "pg/catalog/catalog_scan.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <utils/fmgroids.h>
#include <utils/inval.h>
#include "catalog/pg_inherits.h"
}

namespace incremental_load::load {
namespace {

// Of each kind. A backend that runs no more loads must not collect them for ever.
constexpr size_t kMostMessages = 16384;

// A callback may not read the catalogs, so the messages wait here to be judged.
struct Messages {
  bool reach_all = false;
  std::set<Oid> relations;
  std::set<uint32> type_hashes;
  std::set<uint32> schema_hashes;
};

Messages messages;

// Zero stands for all, as an OID and as a hash.
void note_message(std::set<uint32>& kind, uint32 subject) noexcept {
  messages.reach_all |= subject == 0 || kind.size() >= kMostMessages;
  if (messages.reach_all) return;
  try {
    kind.insert(subject);
  } catch (const std::bad_alloc&) {
    messages.reach_all = true;
  }
}

void on_relation_message(Datum, Oid relation) noexcept {
  note_message(messages.relations, relation);
}

void on_catalog_message(Datum, int cache, uint32 hash) noexcept {
  if (cache == TYPEOID) return note_message(messages.type_hashes, hash);
  if (cache == NAMESPACEOID) return note_message(messages.schema_hashes, hash);
  messages.reach_all = true;
}

void watch_catalogs() {
  static bool is_watching = false;
  if (std::exchange(is_watching, true)) return;
  pg::call([] {
    CacheRegisterRelcacheCallback(on_relation_message, 0);
    for (const int cache :
         {PROCOID, TYPEOID, ENUMOID, OPEROID, CASTSOURCETARGET, COLLOID, NAMESPACEOID, AUTHOID,
          AUTHMEMROLEMEM, TSCONFIGOID, TSCONFIGMAP, TSDICTOID}) {
      CacheRegisterSyscacheCallback(cache, on_catalog_message, 0);
    }
  });
}

// A message names a row by the hash of its OID. That is murmurhash32(), whose steps can be undone.
// InvalidOid if the server does not confirm the result.
Oid oid_with_hash(int cache, uint32 hash) {
  Oid id = hash ^ (hash >> 16);
  id *= 0x7ed1b41dU;
  id ^= (id >> 13) ^ (id >> 26);
  id *= 0xa5cb9243U;
  id ^= id >> 16;
  const uint32 confirmed =
      pg::call([&] { return GetSysCacheHashValue1(cache, ObjectIdGetDatum(id)); });
  return confirmed == hash ? id : InvalidOid;
}

std::optional<FormData_pg_type> find_type(Oid type) {
  HeapTuple row = pg::call([type] { return SearchSysCache1(TYPEOID, ObjectIdGetDatum(type)); });
  if (row == nullptr) return std::nullopt;
  const FormData_pg_type form = *reinterpret_cast<Form_pg_type>(GETSTRUCT(row));
  pg::call(ReleaseSysCache, row);
  return form;
}

void judge_type(Oid type, CatalogChanges& changes) {
  std::optional<FormData_pg_type> form = find_type(type);
  if (form && pg::call(isAnyTempNamespace, form->typnamespace)) return;
  if (form && IsTrueArrayType(form)) form = find_type(form->typelem);
  changes.reach_names = true;
  // The server lets no type go that a query or a table depends on.
  if (!form) return;
  if (OidIsValid(form->typrelid)) {
    changes.relations.insert(form->typrelid);
  } else {
    changes.reach_all = true;
  }
}

}  // namespace

CatalogChanges take_catalog_changes() {
  watch_catalogs();
  Messages taken = std::exchange(messages, {});
  try {
    CatalogChanges changes{taken.reach_all, false, taken.relations};
    // When a rollback brings a child back, no message names its parent.
    for (const Oid relation : taken.relations) {
      if (changes.reach_all) break;
      pg::scan_catalog(
          InheritsRelationId, InheritsRelidSeqnoIndexId, {{Anum_pg_inherits_inhrelid, relation}},
          [&](HeapTuple row) {
            changes.relations.insert(reinterpret_cast<Form_pg_inherits>(GETSTRUCT(row))->inhparent);
          });
    }
    for (const uint32 hash : taken.schema_hashes) {
      changes.reach_all |= !pg::call(isAnyTempNamespace, oid_with_hash(NAMESPACEOID, hash));
    }
    for (const uint32 hash : taken.type_hashes) {
      const Oid type = oid_with_hash(TYPEOID, hash);
      changes.reach_all |= !OidIsValid(type);
      if (!changes.reach_all) judge_type(type, changes);
    }
    return changes;
  } catch (...) {
    // They must not be lost with the error.
    messages.reach_all = true;
    throw;
  }
}

}  // namespace incremental_load::load
