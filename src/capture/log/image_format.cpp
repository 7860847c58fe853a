#include "capture/log/image_format.hpp"

#include <cstring>

namespace incremental_load::capture {
namespace {

// The first had only NULLs and values.
constexpr char kFirstFormat = 1;
constexpr char kFormat = 2;
constexpr char kStayFollows = 2;
constexpr int16 kVarlena = -1;

std::string_view take(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) {
    throw pg::Error(ERRCODE_DATA_CORRUPTED, "an entry of the change log is cut short",
                    "Run the load with reload => true.");
  }
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

template <typename Plain>
Plain take_plain(std::string_view& bytes) {
  Plain plain;
  std::memcpy(&plain, take(bytes, sizeof(Plain)).data(), sizeof(Plain));
  return plain;
}

template <typename Plain>
void append_plain(std::string& bytes, const Plain& plain) {
  bytes.append(reinterpret_cast<const char*>(&plain), sizeof(Plain));
}

size_t value_size(std::string_view bytes, int16 length) {
  if (length > 0) return length;
  if (length != kVarlena) return strnlen(bytes.data(), bytes.size()) + 1;
  varattrib_4b header{};
  std::memcpy(&header, bytes.data(), std::min<size_t>(bytes.size(), VARHDRSZ));
  return VARSIZE_ANY(&header);
}

}  // namespace

std::string format_header(const std::vector<ImageColumn>& columns) {
  std::string header(1, kFormat);
  append_plain(header, static_cast<uint16>(columns.size()));
  for (const ImageColumn& column : columns) append_plain(header, column);
  return header;
}

void append_stay(std::string& entry, Oid stay) {
  entry += kStayFollows;
  append_plain(entry, stay);
}

Datum datum_of(std::string_view value, int16 length, bool by_value) {
  Datum scratch = 0;
  void* aligned = by_value ? &scratch : pg::call(palloc, value.size());
  std::memcpy(aligned, value.data(), value.size());
  return fetch_att(aligned, by_value, length);
}

void take_field(std::string_view& bytes, int16 length, Field& field) {
  const auto form = take_plain<Form>(bytes);
  if (form == Form::kRepeat) return;
  field = {};
  if (form == Form::kPointer || form == Form::kPointerAndValue) {
    field.pointer = take(bytes, value_size(bytes, length));
  }
  if (form == Form::kValue || form == Form::kPointerAndValue) {
    field.value = take(bytes, value_size(bytes, length));
  }
}

ImageReader::ImageReader(std::string_view entry) : rest_(entry) {
  if (const char format = take_plain<char>(rest_); format < kFirstFormat || format > kFormat)
    return;
  fields_.resize(take_plain<uint16>(rest_));
  columns_.emplace(fields_.size());
  for (ImageColumn& column : *columns_) column = take_plain<ImageColumn>(rest_);
}

bool ImageReader::next() {
  if (rest_.empty() || !columns_) return false;
  if (rest_.front() == kStayFollows) {
    rest_.remove_prefix(1);
    stay_ = take_plain<Oid>(rest_);
  }
  added_ = take_plain<char>(rest_) != 0;
  for (size_t i = 0; i < fields_.size(); ++i) take_field(rest_, (*columns_)[i].length, fields_[i]);
  return true;
}

}  // namespace incremental_load::capture
