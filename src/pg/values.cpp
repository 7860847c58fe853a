#include "pg/values.hpp"

#include <cmath>

extern "C" {
#include <common/hashfn.h>
#include <utils/array.h>
#include <utils/timestamp.h>
}

namespace incremental_load::pg {

Datum text_datum(std::string_view text) {
  return PointerGetDatum(
      call(cstring_to_text_with_len, text.data(), static_cast<int>(text.size())));
}

Value text_or_null(const std::optional<std::string>& text) {
  return text ? Value(text_datum(*text)) : std::nullopt;
}

Datum text_array_datum(const std::vector<std::string>& texts) {
  std::vector<Datum> elements;
  elements.reserve(texts.size());
  for (const std::string& text : texts) elements.push_back(text_datum(text));
  return array_datum(std::move(elements), TEXTOID);
}

Datum array_datum(std::vector<Datum> elements, Oid element_type) {
  return call([&] {
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(element_type, &length, &by_value, &alignment);
    return PointerGetDatum(construct_array(elements.data(), static_cast<int>(elements.size()),
                                           element_type, length, by_value, alignment));
  });
}

std::string text_of(Datum value) {
  return call([&] { return TextDatumGetCString(value); });
}

std::vector<Datum> array_elements(Datum array) {
  Datum* values = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  call([&] {
    ArrayType* detoasted = DatumGetArrayTypeP(array);
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(ARR_ELEMTYPE(detoasted), &length, &by_value, &alignment);
    deconstruct_array(detoasted, ARR_ELEMTYPE(detoasted), length, by_value, alignment, &values,
                      &nulls, &count);
  });
  std::vector<Datum> elements;
  for (int i = 0; i < count; ++i) {
    if (!nulls[i]) elements.push_back(values[i]);
  }
  return elements;
}

std::vector<std::string> texts_of(Datum text_array) {
  std::vector<std::string> texts;
  for (const Datum element : array_elements(text_array)) texts.push_back(text_of(element));
  return texts;
}

std::string print_value(Datum value, Oid type) {
  return call([&] {
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type, &output, &is_varlena);
    return OidOutputFunctionCall(output, value);
  });
}

Datum parse_value(const std::string& text, Oid type, int32 typmod) {
  return call([&] {
    Oid input = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(type, &input, &parameter);
    return OidInputFunctionCall(input, pstrdup(text.c_str()), parameter, typmod);
  });
}

std::string digest(std::string_view text) {
  return std::to_string(hash_bytes_extended(reinterpret_cast<const unsigned char*>(text.data()),
                                            static_cast<int>(text.size()), 0));
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) joined += separator;
    joined += parts[i];
  }
  return joined;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = static_cast<char>(pg_ascii_tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

int64 microseconds_in(Datum interval) {
  constexpr double kCentury = 100.0 * SECS_PER_YEAR;
  const double seconds = call([interval] {
    return DatumGetFloat8(
        DirectFunctionCall2(interval_part, CStringGetTextDatum("epoch"), interval));
  });
  return std::llround(std::clamp(seconds, -kCentury, kCentury) * USECS_PER_SEC);
}

}  // namespace incremental_load::pg
