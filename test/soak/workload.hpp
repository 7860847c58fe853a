// The tables and loads of the soak test, and the statements that work on them.
#pragma once

#include <string>
#include <vector>

#include "support/connection.hpp"
#include "support/random.hpp"

namespace incremental_load::soak {

inline constexpr const char* kDatabase = "soak";
inline constexpr int kWriters = 3;

// Makes the database anew, with its loads filled.
void create_workload();

// The loads' targets, upstream first.
std::vector<std::string> targets();

// Writers keep to rows of their own, so that any deadlock is the extension's doing.
std::string random_write(support::Random& random, int writer);

// Each of these is valid whichever others have been done, or were cut short.
std::string random_ddl(support::Random& random);

// Keeps the sources from being rewritten until the transaction ends.
std::string lock_sources();

// Runs a load and returns its strategy.
std::string run(support::Connection& connection, const std::string& target);

// Throws if the target differs from its query.
void require_fresh(support::Connection& connection, const std::string& target);

}  // namespace incremental_load::soak
