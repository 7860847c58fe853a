// The extension's settings, all named incremental_load.<name>.
#pragma once

#include "pg/server.hpp"

namespace incremental_load::pg {

struct Settings {
  bool enable_full_fallback = true;
  int max_copy_size_kb = 8 * 1024;
  int max_log_size_kb = 1024 * 1024;
  int max_runs = 1000;
  int plan_cache_size_kb = 128 * 1024;
};

const Settings& settings();
// Server code, as in call().
void define_settings();

}  // namespace incremental_load::pg
