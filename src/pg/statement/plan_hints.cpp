#include "pg/statement/plan_hints.hpp"

extern "C" {
#include <optimizer/optimizer.h>
}

namespace incremental_load::pg {

void PlanHints::set_in(SettingsScope& settings) const {
  constexpr double kCachedPageCost = 1.1;
  if (has_cached_pages && random_page_cost > kCachedPageCost) {
    settings.set("random_page_cost", std::to_string(kCachedPageCost));
  }
  if (has_many_lookups) settings.set("cpu_index_tuple_cost", "0.05");
  if (!allows_jit) settings.set("jit", "off");
  if (!allows_workers) settings.set("max_parallel_workers_per_gather", "0");
  if (has_busy_consumer) settings.set("parallel_tuple_cost", "0");
  if (access == Access::kByCost) return;
  for (const char* name : {"enable_seqscan", "enable_hashjoin", "enable_mergejoin"}) {
    settings.set(name, "off");
  }
  for (const char* name : {"enable_indexscan", "enable_bitmapscan"}) {
    settings.set(name, access == Access::kByIndex ? "on" : "off");
  }
  for (const char* name : {"enable_nestloop", "enable_tidscan"}) settings.set(name, "on");
}

std::string PlanHints::cache_key() const {
  return {static_cast<char>(access),           static_cast<char>(has_cached_pages),
          static_cast<char>(has_many_lookups), static_cast<char>(allows_jit),
          static_cast<char>(allows_workers),   static_cast<char>(has_busy_consumer),
          static_cast<char>(table_magnitude)};
}

}  // namespace incremental_load::pg
