// The tables and loads of the soak test on Citus, and the statements that work on them.
#pragma once

#include <string>
#include <vector>

#include "support/cluster.hpp"
#include "support/random.hpp"

namespace incremental_load::citus_soak {

// An ordinary role.
inline constexpr const char* kOwner = "soak_owner";
inline constexpr int kWriters = 2;

void create_workload(const support::Cluster& cluster);
// Upstream first.
std::vector<std::string> targets();

// One transaction. Writers keep to orders of their own.
std::string random_write(support::Random& random, int writer);
// A move, a split or a rebalancing, for a superuser. Returns what to count it as.
std::string rearrange_shards(support::Connection& connection, support::Random& random);

// Runs a load and returns its strategy. Throws if it turned full because of an error.
std::string run(support::Connection& connection, const std::string& target);
// The rows in which the target differs from what Citus gives for its query. Empty for none.
std::string difference_of(support::Connection& connection, const std::string& target);

}  // namespace incremental_load::citus_soak
