// Commands and settings of Citus.
#pragma once

#include "pg/scopes.hpp"

namespace incremental_load::citus {

// Each of these scopes does nothing without Citus.

// One connection to each node. With more, two shards' commands could wait for each other's locks
// on a reference table.
class OneConnectionEach {
 public:
  OneConnectionEach();

 private:
  pg::SettingsScope settings_;
};

// One for each shard, so that they work side by side. A shard that this transaction has written
// keeps its connection.
class OneConnectionForEachShard {
 public:
  OneConnectionForEachShard();

 private:
  pg::SettingsScope settings_;
};

// Citus takes text that workers send in binary form for text in the client's encoding.
class FaithfulText {
 public:
  FaithfulText();

 private:
  pg::SettingsScope settings_;
};

// Commands stay on this node.
class LocalCommands {
 public:
  LocalCommands();

 private:
  pg::SettingsScope settings_;
};

// In a subtransaction, which Citus takes for a transaction block. An error is thrown after the
// body's settings have been undone.
void in_block(const std::function<void()>& body);

// Runs the body under OneConnectionEach, or without it if this transaction has gone too far for
// that.
void on_few_connections(const std::function<void()>& body);

// Adds a hint to those errors of Citus whose remedy is particular to loads.
void with_remedies(const std::function<void()>& body);

// Co-located with `beside`; if that is InvalidOid, in one shard. It may have triggers.
void distribute(Oid table, const std::string& column, Oid beside);

// Runs an INSERT ... SELECT whose rows may pass through this node.
void send_rows(const std::string& insertion);

// Runs a query of one value on each node that has shards of the table, in a transaction of its own.
// `%L` in it stands for the array of their numbers. None if a node fails.
std::optional<std::vector<std::string>> ask_nodes(Oid table, const std::string& query);

}  // namespace incremental_load::citus
