// The calls that make loads again.
#pragma once

#include "load/catalog/definition.hpp"

namespace incremental_load::load {

struct DefinitionSql {
  Oid target;
  std::string sql;
};

// Upstream first. Without targets, for all loads that the current role owns.
std::vector<DefinitionSql> definitions(const std::optional<std::vector<Oid>>& targets);

}  // namespace incremental_load::load
