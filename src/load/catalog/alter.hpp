// Changing a load in place.
#pragma once

#include "load/catalog/definition.hpp"

namespace incremental_load::load {

struct Alteration {
  std::optional<std::string> query;
  pg::Options options;
  std::vector<std::string> reset = {};
  std::optional<bool> paused = {};
  // All that are to be pinned from now on.
  std::optional<pg::OptionMap> settings = {};
};

// The caller has called lock_definition().
void alter_load(const LoadDefinition& stored, const Alteration& request);

}  // namespace incremental_load::load
