// Conversions between C++ values and datums.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::pg {

// A datum that may be NULL. It lives in the memory context that was current when it was made.
using Value = std::optional<Datum>;

inline bool is_integer(Oid type) { return type == INT2OID || type == INT4OID || type == INT8OID; }
inline bool is_number(Oid type) {
  return is_integer(type) || type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID;
}
// A date or a timestamp.
inline bool is_time(Oid type) {
  return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

Datum text_datum(std::string_view text);
Value text_or_null(const std::optional<std::string>& text);
Datum text_array_datum(const std::vector<std::string>& texts);
Datum array_datum(std::vector<Datum> elements, Oid element_type);

std::string text_of(Datum value);
// NULL elements are left out.
std::vector<Datum> array_elements(Datum array);
std::vector<std::string> texts_of(Datum text_array);

// Through the type's own output and input functions, so under the current settings.
std::string print_value(Datum value, Oid type);
Datum parse_value(const std::string& text, Oid type, int32 typmod = -1);

// A short stand-in for a text, for telling whether it has changed.
std::string digest(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string lower_case(std::string_view text);

// With months of 30 days. At most a century either way, so that it can be added to a time.
int64 microseconds_in(Datum interval);

}  // namespace incremental_load::pg
