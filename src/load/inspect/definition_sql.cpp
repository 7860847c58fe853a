#include "load/inspect/definition_sql.hpp"

#include "load/catalog/binding.hpp"
#include "load/schedule/pipeline.hpp"
#include "plan/algebra/match.hpp"

namespace incremental_load::load {
namespace {

std::string literal_of(const pg::Option& option) {
  return pg::sql_literal(plan::match<std::string>(
      option, [](const std::string& text) { return text; },
      [](const pg::OptionList& list) {
        return pg::print_value(pg::text_array_datum(list), TEXTARRAYOID);
      },
      [](const pg::OptionMap& map) {
        return pg::print_value(pg::options_to_jsonb({map.begin(), map.end()}), JSONBOID);
      }));
}

std::string dollar_quoted(const std::string& text) {
  std::string tag = "$query$";
  while ((text + tag).find(tag) < text.size()) tag.insert(1, "_");
  return tag + text + tag;
}

// The others are the same on nearly every server, and in this session.
pg::OptionMap settings_to_state(const LoadDefinition& definition) {
  static const pg::OptionMap kUsual = {{"IntervalStyle", "postgres"},
                                       {"array_nulls", "on"},
                                       {"bytea_output", "hex"},
                                       {"extra_float_digits", "1"},
                                       {"quote_all_identifiers", "off"},
                                       {"standard_conforming_strings", "on"},
                                       {"timezone_abbreviations", "Default"},
                                       {"transform_null_equals", "off"},
                                       {"xmlbinary", "base64"},
                                       {"xmloption", "content"}};
  pg::OptionMap settings = definition.settings;
  std::erase_if(settings, [](const auto& each) {
    const auto& [name, value] = each;
    return kUsual.contains(name) && kUsual.at(name) == value &&
           pg::current_setting(name.c_str()) == value;
  });
  return settings;
}

std::string call_that_makes(const LoadDefinition& definition) {
  std::vector<std::string> arguments = {pg::sql_literal(pg::sql_name(definition.target))};
  {
    const OwnerScope as_owner(definition);
    arguments.push_back(dollar_quoted(text_of_query(definition)));
  }
  for (const std::string name : option_names()) {
    const auto option = definition.options.find(name);
    if (option != definition.options.end() &&
        (name != "key" || !definition.options.contains(kKeyIsDerived))) {
      arguments.push_back(name + " => " + literal_of(option->second));
    }
  }
  arguments.push_back("settings => " + literal_of(settings_to_state(definition)));
  return "SELECT * FROM incremental_load.create_load(" + pg::join(arguments, ",\n    ") +
         ",\n    replace => true);";
}

}  // namespace

std::vector<DefinitionSql> definitions(const std::optional<std::vector<Oid>>& targets) {
  std::vector<LoadDefinition> loads = targets ? std::vector<LoadDefinition>{} : all_definitions();
  std::erase_if(loads, [](const LoadDefinition& each) {
    return each.is_shard_load() || !pg::owns(GetUserId(), each.target);
  });
  for (const Oid target : targets.value_or(std::vector<Oid>{}))
    loads.push_back(require_definition(target));
  std::vector<DefinitionSql> calls;
  const Pipeline pipeline(loads);
  for (const Oid target : pipeline.order()) {
    const auto load = std::ranges::find(loads, target, &LoadDefinition::target);
    if (load != loads.end()) calls.push_back({target, call_that_makes(*load)});
  }
  return calls;
}

}  // namespace incremental_load::load
