// What the extension does when users' commands touch its objects.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::load {

// For the ddl_command_start event.
void prepare_for_command(Node* statement);

// For the ddl_command_end event.
void finish_command(Node* statement);
// For the sql_drop event.
void clean_up_after_drop();

}  // namespace incremental_load::load
