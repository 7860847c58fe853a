// What the server needs of the library as a whole.
#include "load/fresh/on_commit.hpp"
#include "load/fresh/worker.hpp"
#include "pg/settings.hpp"
#include "pg/statement/join_estimates.hpp"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init();

void _PG_init() {
  incremental_load::pg::define_settings();
  incremental_load::pg::install_join_estimate_hook();
  incremental_load::load::install_commit_handler();
  if (process_shared_preload_libraries_in_progress) incremental_load::load::register_launcher();
}
}
