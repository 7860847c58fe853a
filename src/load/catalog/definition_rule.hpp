// A definition also stands in a rule on its view, which nothing ever fires. So a dump of the schema
// alone carries it, and restoring the rule brings the load back.
#pragma once

#include "load/catalog/definition.hpp"

namespace incremental_load::load {

inline constexpr const char* kDefinitionRule = "definition";

void write_definition_rule(const LoadDefinition& definition);
bool has_definition_rule(Oid view);
// None unless the view has such a rule, and the owner of its target.
std::optional<LoadDefinition> read_definition_rule(Oid view);

}  // namespace incremental_load::load
