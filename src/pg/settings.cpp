#include "pg/settings.hpp"

#include <climits>

extern "C" {
#include <utils/guc.h>
}

namespace incremental_load::pg {
namespace {
Settings values;
}  // namespace

const Settings& settings() { return values; }

void define_settings() {
  const Settings defaults;
  DefineCustomBoolVariable("incremental_load.enable_full_fallback",
                           "Lets a run recompute in full when that looks cheaper.", nullptr,
                           &values.enable_full_fallback, defaults.enable_full_fallback, PGC_USERSET,
                           0, nullptr, nullptr, nullptr);
  DefineCustomIntVariable(
      "incremental_load.max_copy_size",
      "Size up to which a source's rows are logged before they are truncated, detached or dropped.",
      nullptr, &values.max_copy_size_kb, defaults.max_copy_size_kb, 0, INT_MAX, PGC_USERSET,
      GUC_UNIT_KB, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("incremental_load.max_log_size",
                          "Size of the unread changes past which the oldest are discarded.",
                          "Loads that had not read those changes recompute in full.",
                          &values.max_log_size_kb, defaults.max_log_size_kb, 64, INT_MAX, PGC_SUSET,
                          GUC_UNIT_KB, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("incremental_load.max_runs",
                          "Number of runs and merges that are remembered for each target.", nullptr,
                          &values.max_runs, defaults.max_runs, 1, INT_MAX, PGC_SUSET, 0, nullptr,
                          nullptr, nullptr);
  DefineCustomIntVariable("incremental_load.plan_cache_size",
                          "Memory in which a connection keeps the plans of generated statements.",
                          nullptr, &values.plan_cache_size_kb, defaults.plan_cache_size_kb, 0,
                          MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, nullptr, nullptr, nullptr);
  MarkGUCPrefixReserved(kExtensionName);
}

}  // namespace incremental_load::pg
