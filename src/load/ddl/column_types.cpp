#include "load/ddl/column_types.hpp"

#include "load/catalog/binding.hpp"
#include "load/ddl/relations.hpp"
#include "load/ddl/target_ddl.hpp"
#include "load/prepare/planned_load.hpp"
#include "pg/locks.hpp"

namespace incremental_load::load {
namespace {

bool is_released(const LoadDefinition& load) {
  return load.query_text() != nullptr && binding_of(load.options) == Binding::kTable;
}

// A run takes its load and then the table. A transaction that has read the table may run the load
// next. So neither order is safe, and we hold none while we wait for the other.
void lock_with_readers(Oid table, const std::string& column) {
  pg::take_locks_yielding([&] {
    std::vector<pg::Lock> locks;
    for (const Oid member : pg::with_descendants(table, NoLock)) {
      const AttrNumber number = pg::call(get_attnum, member, column.c_str());
      if (number <= 0) continue;
      for (const LoadDefinition& load : loads_on(member, number)) {
        pg::Lock& lock = locks.emplace_back(pg::Lock{{}, ExclusiveLock});
        SET_LOCKTAG_OBJECT(lock.tag, MyDatabaseId, RelationRelationId, load.target, 0);
        locks.push_back(pg::Lock::on_table(member, AccessExclusiveLock));
      }
    }
    return locks;
  });
}

}  // namespace

void before_type_change(Oid table, const std::string& column,
                        const std::vector<std::string>& dropped) {
  lock_with_readers(table, column);
  for (const Oid member : pg::with_descendants(table, NoLock)) {
    const AttrNumber number = pg::call(get_attnum, member, column.c_str());
    if (number <= 0) continue;
    std::vector<LoadDefinition> readers = loads_on(member, number);
    for (const std::string& name : dropped) {
      const AttrNumber doomed = pg::call(get_attnum, member, name.c_str());
      if (doomed <= 0) continue;
      for (const LoadDefinition& each : loads_on(member, doomed)) std::erase(readers, each);
    }
    for (const LoadDefinition& seen : readers) {
      pg::lock_for_loading(seen.target);
      const std::optional<LoadDefinition> load = find_definition(seen.target);
      if (!load || load->query_text() != nullptr) continue;
      const OwnerScope as_owner(*load);
      release_sources(*load);
    }
  }
}

void after_type_change(Oid table, const std::vector<std::string>& columns) {
  if (const std::optional<LoadDefinition> load = find_definition(table)) {
    for (const std::string& column : columns) follow_type_change(*load, column);
  }
  for (const LoadDefinition& seen : all_definitions()) {
    if (!is_released(seen)) continue;
    pg::lock_for_loading(seen.target);
    // Widening one target is a command of this kind too, and may have seen to this load.
    const std::optional<LoadDefinition> load = find_definition(seen.target);
    if (!load || !is_released(*load)) continue;
    const OwnerScope as_owner(*load);
    bind_again(*load);
    // Its options may not suit the new type.
    cached_plan(find_definition(seen.target).value(), {}, Cycles::kRuledOut);
  }
}

}  // namespace incremental_load::load
