// Creating and dropping loads.
#pragma once

#include "load/run/run.hpp"
#include "merge/options/target_setup.hpp"

namespace incremental_load::load {

struct NewLoad {
  std::string target;
  std::string query;
  pg::Options options;
  bool populate = true;
  std::optional<TimestampTz> as_of = {};
  // Makes a load that exists be just this.
  bool replaces = false;
  // In place of the session's.
  pg::OptionMap settings = {};
  // An existing table whose columns are then the load's own.
  bool target_was_made_from_query = false;
};

merge::Result create_load(const NewLoad& request);

// Keeps the target. Its relations may already be gone.
void drop_load(const LoadDefinition& definition);
// The same, but its view and its stages stay, for a caller that is about to drop them.
void end_load(const LoadDefinition& definition);

// The steps that altering a load shares with creating it.

// Unless the options have one.
void choose_key(LoadDefinition& definition, bool from_primary_key);
// A publication that takes in a table without a primary key would otherwise forbid updating it.
void let_publish(Oid table);
// Its indexes and its history table.
void finish_target(const PlannedLoad& load, merge::TargetOrigin origin);

}  // namespace incremental_load::load
