// What the server needs of the library as a whole.
#include "pg/settings.hpp"
#include "pg/statement/join_estimates.hpp"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init();

void _PG_init() {
  incremental_load::pg::define_settings();
  incremental_load::pg::install_join_estimate_hook();
}
}
