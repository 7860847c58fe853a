// What we know about a statement that the server's planner does not.
#pragma once

#include "pg/scopes.hpp"

namespace incremental_load::pg {

// How a statement finds a table's rows. The last two are for statements that are known to have an
// index, or an address, for each row: they stay right however stale the statistics are.
enum class Access { kByCost, kByIndex, kByAddress };

// They hold only while the statement is planned, so the functions, defaults and triggers that it
// runs see the caller's settings. Statements that differ in a hint do not share a plan.
struct PlanHints {
  Access access = Access::kByCost;
  // It looks up few rows, whose pages are likely in memory.
  bool has_cached_pages = false;
  // It looks up so many that a scan may be quicker. The planner takes a row that an index finds for
  // little dearer than the next one of a scan, but only that is in the processor's cache.
  bool has_many_lookups = false;
  bool allows_jit = true;
  bool allows_workers = true;
  // Whoever takes its rows is kept busy by that, so others had better compute them.
  bool has_busy_consumer = false;
  // The binary logarithm of the size of the table that it reads, to renew the plan as that grows.
  int table_magnitude = 0;

  void set_in(SettingsScope& settings) const;
  std::string cache_key() const;
};

// Compiling would outlast the work.
inline constexpr PlanHints kFewRowsHints = {.has_cached_pages = true, .allows_jit = false};

}  // namespace incremental_load::pg
