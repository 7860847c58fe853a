// The tables that hold a load's stages. They stand in the extension's schema, and belong to the
// load's owner.
#pragma once

#include "load/prepare/planned_load.hpp"

namespace incremental_load::load {

// Qualified. It follows from what the stage holds, so a stage that is still wanted is found again.
std::string stage_name(Oid target, const std::string& signature);

// InvalidOid if it does not exist.
Oid find_stage(const plan::Source& stage);
// In the extension's schema, and for its owner's eyes only. `definition` follows the qualified
// name.
Oid create_hidden_table(const std::string& name, const std::string& definition, Oid owner);
// Empty, and without indexes.
Oid create_stage(const PlannedLoad& load, const plan::Part& part);

void drop_stages_except(Oid target, const std::set<Oid>& kept);
// Leaves the tables, as nobody's.
void disown_stages(Oid target);
// A dump of the schema alone brings stages, and does not say whose they are.
void drop_disowned_stages();

}  // namespace incremental_load::load
