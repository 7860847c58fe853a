// What the view `loads` works out about a load, for its owner and for members of pg_monitor.
#pragma once

#include "load/catalog/definition.hpp"

extern "C" {
#include <datatype/timestamp.h>
}

namespace incremental_load::load {

// Since when the oldest change that the target lacks has waited, here or in a load upstream.
// DT_NOEND if there is none. None if that cannot be told, or the caller may not know.
std::optional<TimestampTz> behind_since(Oid target);

// It does not wait long for a table that is being replaced, and then says no.
bool shows_as_broken(Oid target);

}  // namespace incremental_load::load
