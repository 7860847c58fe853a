// Runs pgbench.
#pragma once

#include <string>

#include "support/connection.hpp"

namespace incremental_load::bench {

// Makes the database anew, with pgbench's tables.
support::Connection connect_to_pgbench_tables(const std::string& database, double scale);

// With four clients. `commit` is the value of synchronous_commit. A rate of 0 is no limit.
double transactions_per_second(const std::string& database, const std::string& commit, int seconds,
                               int rate = 0);

}  // namespace incremental_load::bench
