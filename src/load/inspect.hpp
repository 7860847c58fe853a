// Looks at what the next run would do, by doing it and then undoing it.
#pragma once

#include "load/definition.hpp"
#include "merge/merge.hpp"

namespace incremental_load::load {

// Each takes a definition from lock_definition().

// Rows of `action text, key jsonb`.
void list_drivers(const Definition& definition, const merge::DifferenceConsumer& consume);
void preview(const Definition& definition, const merge::DifferenceConsumer& consume);
void verify(const Definition& definition, const std::optional<std::string>& filter,
            const merge::DifferenceConsumer& consume);

}  // namespace incremental_load::load
