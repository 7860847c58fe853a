// On Citus, the load reads distributed twins of the trial's tables, which triggers keep equal to
// those. So any statement can change the tables, and the plain query does not depend on Citus.
#pragma once

#include <string>

#include "fuzz/data/schema.hpp"

namespace incremental_load::fuzz {

// It comes first on the load's search_path.
inline constexpr const char* kTwinSchema = "twin";

// What a superuser does once, beyond database_setup().
std::string twin_setup();

// Empty for a table that stays local.
std::string twin_creation(const Table& table, support::Random& random);
// For after a TRUNCATE, which fires no row trigger.
std::string twin_refill(const Table& table);

}  // namespace incremental_load::fuzz
