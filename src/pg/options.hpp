// Named options as a user gave them, and their stored form.
#pragma once

#include <variant>

#include "pg/error.hpp"

namespace incremental_load::pg {

using OptionList = std::vector<std::string>;
using OptionMap = std::map<std::string, std::string>;
using Option = std::variant<std::string, OptionList, OptionMap>;
using Options = std::map<std::string, Option>;

// The option if it was given, else null.
template <typename Kind>
const Kind* find_option(const Options& options, const std::string& name) {
  const auto found = options.find(name);
  return found == options.end() ? nullptr : std::get_if<Kind>(&found->second);
}

// A jsonb object of strings, arrays of strings and objects of strings.
Datum options_to_jsonb(const Options& options);
Options options_from_jsonb(Datum jsonb);
// An object of strings; `name` is the option that an error blames for anything else.
OptionMap option_map_from_jsonb(Datum jsonb, const std::string& name);

}  // namespace incremental_load::pg
