// What the server needs of the library as a whole.
#include "capture/trigger.hpp"
#include "pg/join_estimates.hpp"
#include "pg/settings.hpp"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init();

void _PG_init() {
  incremental_load::pg::define_settings();
  incremental_load::pg::install_join_estimate_hook();
  incremental_load::capture::install_truncate_hook();
}
}
