// The tables and loads of the soak test, and the statements that work on them.
#pragma once

#include <string>
#include <vector>

#include "support/connection.hpp"
#include "support/random.hpp"

namespace incremental_load::soak {

inline constexpr const char* kDatabase = "soak";
inline constexpr int kWriters = 3;
inline constexpr int kLedgers = 4;

// Ordinary roles. One owns all tables and loads; the other may only read and write the sources.
inline constexpr const char* kOwner = "soak_owner";
inline constexpr const char* kWriter = "soak_writer";

// A load on the ledgers that is paused, so that their changes pile up in the log.
inline constexpr const char* kForgottenTarget = "forgotten";

// Makes the database anew, with its loads filled.
void create_workload();

// The loads' targets, upstream first, but for the forgotten one.
std::vector<std::string> targets();

// Writers keep to rows of their own, so that any deadlock is the extension's doing.
std::string random_write(support::Random& random, int writer);

std::string ledger_insertion(support::Random& random, int ledger);

enum class LogLimit { kDefault, kLow };

// These need a superuser's connection. The limit holds for all others.
LogLimit log_limit(support::Connection& connection);
void limit_log(support::Connection& connection, LogLimit limit);

// Each of these is valid whichever others have been done, or were cut short.
std::string random_ddl(support::Random& random);
void detach_or_attach(support::Connection& connection);

// Keeps the sources from being rewritten until the transaction ends.
std::string lock_sources();

// Runs a load and returns its strategy. Throws if it turned full because of an error.
std::string run(support::Connection& connection, const std::string& target);

// Throws at any warning to a writer, and at one to the owner that does not tell of the log's limit.
void require_expected_warnings(support::Connection& connection, const std::string& role);

bool tells_of_log_limit(const std::string& warning);

// Throws if the target differs from its query.
void require_fresh(support::Connection& connection, const std::string& target);

}  // namespace incremental_load::soak
