// The server's headers that nearly every file needs, and the shims for PostgreSQL 15 to 18.
#pragma once

// The standard library comes first: the server turns names such as snprintf and gettext into
// macros.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <locale>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

extern "C" {
#include <postgres.h>

#include <access/htup_details.h>
#include <catalog/pg_class.h>
#include <catalog/pg_type.h>
#include <executor/tuptable.h>
#include <fmgr.h>
#include <miscadmin.h>
#include <nodes/pg_list.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/memutils.h>
#include <utils/rel.h>
#include <utils/snapmgr.h>
#include <utils/syscache.h>
}

static_assert(PG_VERSION_NUM >= 150000, "incremental_load needs PostgreSQL 15 or later");

namespace incremental_load::pg {

inline constexpr const char* kExtensionName = "incremental_load";

// The cells of a server list of pointers, for a range-based loop.
template <typename Element>
std::vector<Element*> elements(const List* list) {
  std::vector<Element*> result;
  result.reserve(list_length(list));
  for (int i = 0; i < list_length(list); ++i) {
    result.push_back(static_cast<Element*>(list_nth(list, i)));
  }
  return result;
}

inline std::vector<Oid> oids(const List* list) {
  std::vector<Oid> result;
  result.reserve(list_length(list));
  for (int i = 0; i < list_length(list); ++i) result.push_back(list_nth_oid(list, i));
  return result;
}

}  // namespace incremental_load::pg
