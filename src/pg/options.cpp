#include "pg/options.hpp"

extern "C" {
#include <utils/jsonb.h>
}

namespace incremental_load::pg {
namespace {

class JsonbWriter {
 public:
  void write(const std::string& text, JsonbIteratorToken role = WJB_VALUE) {
    JsonbValue value{};
    value.type = jbvString;
    value.val.string.val = const_cast<char*>(text.data());
    value.val.string.len = static_cast<int>(text.size());
    push(role, &value);
  }

  void write(const OptionList& list) {
    push(WJB_BEGIN_ARRAY);
    for (const std::string& element : list) write(element, WJB_ELEM);
    push(WJB_END_ARRAY);
  }

  void write(const Option& option) {
    std::visit([this](const auto& value) { write(value); }, option);
  }

  template <typename Member>
  void write(const std::map<std::string, Member>& object) {
    push(WJB_BEGIN_OBJECT);
    for (const auto& [name, member] : object) {
      write(name, WJB_KEY);
      write(member);
    }
    push(WJB_END_OBJECT);
  }

  Datum finish() const { return PointerGetDatum(call(JsonbValueToJsonb, last_)); }

 private:
  void push(JsonbIteratorToken token, JsonbValue* value = nullptr) {
    last_ = call(pushJsonbValue, &state_, token, value);
  }

  JsonbParseState* state_ = nullptr;
  JsonbValue* last_ = nullptr;
};

Error malformed(const std::string& name) {
  return {ERRCODE_INVALID_PARAMETER_VALUE, quoted(name) + " must be a JSON object of strings",
          R"(Write it like '{"name": "value"}'.)"};
}

std::string string_of(const JsonbValue& value, const std::string& name) {
  if (value.type != jbvString) throw malformed(name);
  return {value.val.string.val, static_cast<size_t>(value.val.string.len)};
}

// The members of an object, or the elements of an array under empty names.
std::vector<std::pair<std::string, JsonbValue>> members(JsonbContainer* container) {
  std::vector<std::pair<std::string, JsonbValue>> result;
  JsonbIterator* iterator = call(JsonbIteratorInit, container);
  std::string name;
  JsonbValue value{};
  while (const JsonbIteratorToken token = call(JsonbIteratorNext, &iterator, &value, true)) {
    if (token == WJB_KEY) name = string_of(value, {});
    if (token == WJB_VALUE || token == WJB_ELEM) result.emplace_back(name, value);
  }
  return result;
}

JsonbContainer* root_of(Datum jsonb) {
  return call([&] { return &DatumGetJsonbP(jsonb)->root; });
}

OptionMap map_of(JsonbContainer* container, const std::string& name) {
  if (!JsonContainerIsObject(container)) throw malformed(name);
  OptionMap map;
  for (const auto& [key, value] : members(container)) map[key] = string_of(value, name);
  return map;
}

Option option_of(const JsonbValue& value, const std::string& name) {
  if (value.type != jbvBinary) return string_of(value, name);
  JsonbContainer* container = value.val.binary.data;
  if (JsonContainerIsObject(container)) return map_of(container, name);
  OptionList list;
  for (const auto& element : members(container)) list.push_back(string_of(element.second, name));
  return list;
}

}  // namespace

Datum options_to_jsonb(const Options& options) {
  JsonbWriter writer;
  writer.write(options);
  return writer.finish();
}

Options options_from_jsonb(Datum jsonb) {
  Options options;
  for (const auto& [name, value] : members(root_of(jsonb))) options[name] = option_of(value, name);
  return options;
}

OptionMap option_map_from_jsonb(Datum jsonb, const std::string& name) {
  return map_of(root_of(jsonb), name);
}

}  // namespace incremental_load::pg
