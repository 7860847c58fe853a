// Which way an expression goes as time passes, for the same row.
#pragma once

#include "reader/nodes.hpp"

namespace incremental_load::reader {

// Whether a condition that is true stays so. The steps back that daylight saving time and short
// months cause do not count.
bool only_becomes_true(Node* condition);

}  // namespace incremental_load::reader
