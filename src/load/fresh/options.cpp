#include "load/fresh/options.hpp"

#include "capture/bookmark.hpp"
#include "capture/subscription.hpp"
#include "capture/writer/pending.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/inval.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

constexpr int64 kShortestLag = 100000;

// An index into load_definition, which spares writers reading all of that.
constexpr const char* kFreshTable = "fresh_load";

FreshLoads known_loads;
// A message about this relation outdates them. InvalidOid while they are outdated.
Oid herald = InvalidOid;

void forget_fresh_loads(Datum /*argument*/, Oid relation) noexcept {
  if (relation == herald || !OidIsValid(relation)) herald = InvalidOid;
}

void read_fresh_loads() {
  known_loads = {.generation = known_loads.generation + 1};
  // The extension may not be updated yet.
  if (!OidIsValid(pg::find_own_relation(kFreshTable))) return;
  const pg::MemoryScope memory;
  pg::OwnTable(kFreshTable, AccessShareLock).scan({}, [](const pg::OwnTable::Row& row) {
    const Oid target = DatumGetObjectId(row.get("target"));
    if (!pg::relation_exists(target)) return;
    if (DatumGetBool(row.get("is_lagged"))) known_loads.lagged.insert(target);
    if (DatumGetBool(row.get("on_commit"))) known_loads.on_commit.insert(target);
  });
  for (const Oid target : known_loads.on_commit) {
    if (capture::subscribed_channels(target).empty()) known_loads.untracked.insert(target);
  }
}

void outdate_fresh_loads() {
  const Oid definitions = pg::find_own_relation("load_definition");
  pg::call([definitions] {
    CacheInvalidateRelcacheByRelid(definitions);
    CommandCounterIncrement();
  });
}

}  // namespace

std::optional<int64> target_lag_of(const LoadDefinition& definition) {
  const auto* text = pg::find_option<std::string>(definition.options, kTargetLag);
  if (text == nullptr) return std::nullopt;
  pg::SettingsScope settings;
  settings.set_for_exact_output();
  const int64 lag = pg::microseconds_in(pg::call([text] {
    return DirectFunctionCall3(interval_in, CStringGetDatum(text->c_str()), 0, Int32GetDatum(-1));
  }));
  if (lag >= kShortestLag) return lag;
  throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "target_lag is too short: " + pg::quoted(*text),
                  "Give at least '100 ms'. For no lag at all, use on_commit => true.");
}

bool has_on_commit(const LoadDefinition& definition) {
  const auto* text = pg::find_option<std::string>(definition.options, kOnCommit);
  return text != nullptr && *text == "t";
}

bool awaits_first_load(Oid target) {
  if (capture::earliest_position(target)) return false;
  // A restore leaves no channel, and a run watches the target even if it is then postponed.
  const std::vector<capture::Channel> channels = capture::subscribed_channels(target);
  return !channels.empty() &&
         std::ranges::count(channels, capture::ChannelKind::kTarget, &capture::Channel::kind) == 0;
}

const FreshLoads& fresh_loads() {
  static bool is_watching = false;
  if (OidIsValid(herald)) return known_loads;
  if (!std::exchange(is_watching, true))
    pg::call(CacheRegisterRelcacheCallback, forget_fresh_loads, Datum{0});
  herald = pg::find_own_relation("load_definition");
  try {
    read_fresh_loads();
  } catch (...) {
    herald = InvalidOid;
    throw;
  }
  return known_loads;
}

void note_definition(Oid target, const LoadDefinition* definition) {
  const bool is_active = definition != nullptr && !definition->paused;
  const bool is_lagged = is_active && definition->options.contains(kTargetLag);
  const bool on_commit = is_active && has_on_commit(*definition);
  const pg::OwnTable table(kFreshTable, RowExclusiveLock);
  const pg::OwnTable::Search search = {"fresh_load_pkey", {{"target", ObjectIdGetDatum(target)}}};
  if (is_lagged || on_commit) {
    table.upsert(search, {{"target", ObjectIdGetDatum(target)},
                          {"is_lagged", BoolGetDatum(is_lagged)},
                          {"on_commit", BoolGetDatum(on_commit)}});
  } else {
    table.remove_all(search);
  }
  outdate_fresh_loads();
  capture::note_unlogged_change();
}

void note_tracking(const LoadDefinition& definition) {
  if (has_on_commit(definition)) outdate_fresh_loads();
}

}  // namespace incremental_load::load
