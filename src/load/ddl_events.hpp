// What the extension does when users' commands touch its objects.
#pragma once

namespace incremental_load::load {

// For the sql_drop event.
void clean_up_after_drop();

}  // namespace incremental_load::load
