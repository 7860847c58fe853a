// What the server needs of the library as a whole.
#include "pg/settings.hpp"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init();

void _PG_init() { incremental_load::pg::define_settings(); }
}
