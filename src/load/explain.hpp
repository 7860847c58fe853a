// How a load follows each kind of change to each of its sources.
#pragma once

#include "load/definition.hpp"

namespace incremental_load::load {

struct Explanation {
  Oid source = InvalidOid;
  std::string change = {};
  std::vector<std::string> target_actions = {};
  std::vector<std::string> driver_columns = {};
  std::string method = {};
  std::string reason = {};
  std::optional<std::string> advice = {};
  std::optional<std::string> sql = {};
};

std::vector<Explanation> explain(const Definition& definition);

}  // namespace incremental_load::load
