// The options that keep a load fresh without a call, and which loads have them.
#pragma once

#include "load/catalog/definition.hpp"

namespace incremental_load::load {

// In microseconds. None without the option, and an error for one that is too short.
std::optional<int64> target_lag_of(const LoadDefinition& definition);
bool has_on_commit(const LoadDefinition& definition);

// Made with populate => false. Its first load is its owner's to start, with run or backfill.
bool awaits_first_load(Oid target);

// Paused loads are left out.
struct FreshLoads {
  std::set<Oid> lagged = {};
  std::set<Oid> on_commit = {};
  // Those of `on_commit` that no write is logged for, as after a restore.
  std::set<Oid> untracked = {};
  // Differs after a definition has changed, also that of another load.
  uint64 generation = 0;
};

// Every writer asks at its commit, so it is kept for the backend. The next call may change it.
const FreshLoads& fresh_loads();

// For each definition that is stored, or with null for each that is removed.
void note_definition(Oid target, const LoadDefinition* definition);
// For a load that has subscribed to its sources for the first time.
void note_tracking(const LoadDefinition& definition);

}  // namespace incremental_load::load
