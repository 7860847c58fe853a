// Keeps each load's plan until something that it was made from changes.
#include "citus/catalog.hpp"
#include "load/catalog/binding.hpp"
#include "load/prepare/catalog_watch.hpp"
#include "load/prepare/planned_load.hpp"
#include "load/schedule/pipeline.hpp"
#include "pg/eviction.hpp"

extern "C" {
#include <storage/lmgr.h>
#include <utils/inval.h>
}

namespace incremental_load::load {
namespace {

constexpr size_t kMostPlans = 2048;

struct Entry {
  // Null while it is being made, when any change may concern it.
  std::shared_ptr<const PlannedLoad> load;
  Observations given_observations;
  std::set<Oid> distributed;
};

// Never destroyed: at exit the server's memory is already gone.
auto& entries = *new std::map<Oid, Entry>;

bool is_outdated(const PlannedLoad& load, const CatalogChanges& changes) {
  return (changes.reach_names && load.looks_up_names) ||
         std::ranges::any_of(load.relations,
                             [&](Oid each) { return changes.relations.contains(each); });
}

void forget_outdated_plans() {
  const CatalogChanges changes = take_catalog_changes();
  if (changes.reach_all) return entries.clear();
  if (!changes.reach_names && changes.relations.empty()) return;
  std::erase_if(entries, [&](const auto& each) {
    return !each.second.load || is_outdated(*each.second.load, changes);
  });
}

// Locks the plan's relations. Null if there is none, or if it does not fit.
std::shared_ptr<const PlannedLoad> find_plan(const LoadDefinition& definition,
                                             const Observations& observations,
                                             const std::set<Oid>& distributed) {
  forget_outdated_plans();
  const auto found = entries.find(definition.target);
  if (found == entries.end()) return nullptr;
  const Entry& entry = found->second;
  std::shared_ptr<const PlannedLoad> load = entry.load;
  if (!load || load->definition != definition || load->owner != GetUserId() ||
      entry.distributed != distributed ||
      (observations != entry.given_observations && observations != load->observations)) {
    return nullptr;
  }
  // Taking a lock brings word of what happened to the relation before.
  for (const Oid relation : load->relations) pg::call(LockRelationOid, relation, AccessShareLock);
  pg::call(AcceptInvalidationMessages);
  forget_outdated_plans();
  return entries.contains(definition.target) ? load : nullptr;
}

}  // namespace

std::shared_ptr<const PlannedLoad> cached_plan(const LoadDefinition& definition,
                                               const Observations& observations, Cycles cycles) {
  const Oid target = definition.target;
  const std::set<Oid> distributed = citus::distributed_tables();
  if (auto load = find_plan(definition, observations, distributed)) return load;

  entries.erase(target);
  if (entries.size() >= kMostPlans) entries.erase(pg::choose_victim(entries));
  entries[target] = {};
  const LoadDefinition current = follow_names(definition);
  if (cycles == Cycles::kPossible || current != definition) require_no_cycle(current);
  // Its relations are locked by the end, so the plan is good for this run. What has changed
  // meanwhile is judged before the next.
  auto load = std::make_shared<const PlannedLoad>(plan_load(current, observations));
  if (entries.contains(target)) entries[target] = {load, observations, distributed};
  return load;
}

}  // namespace incremental_load::load
