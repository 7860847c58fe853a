// How row images are packed into a log entry.
//
//   entry:  format byte, column count, (number, length, type) for each column, then images and
//           stays
//   image:  1 if added or 0 if removed, then a field for each column
//   stay:   2 and an OID, which holds for the images after it; see structure/move.hpp
//   field:  a Form, and what that names
//
// Nothing is aligned, and numbers are in the server's byte order. An entry describes itself, so
// the captured columns can change without touching the log.
#pragma once

#include <cstring>

#include "pg/error.hpp"

namespace incremental_load::capture {

struct ImageColumn {
  AttrNumber number;
  int16 length;
  Oid type;
};

enum class Form : char {
  kNull = 0,
  kValue = 1,
  // Nothing follows: the field is that of the image before.
  kRepeat = 2,
  // Into the table's TOAST storage; see large_values.hpp.
  kPointer = 3,
  kPointerAndValue = 4,
};

std::string format_header(const std::vector<ImageColumn>& columns);
void append_stay(std::string& entry, Oid stay);

// The bytes of a value as an image holds them. `scratch` backs those of a value passed by value.
// For a value that is stored elsewhere, they are its pointer.
inline std::string_view stored_bytes(Datum value, int16 length, bool by_value, Datum& scratch) {
  if (by_value) {
    store_att_byval(&scratch, value, length);
    return {reinterpret_cast<const char*>(&scratch), static_cast<size_t>(length)};
  }
  const char* bytes = DatumGetPointer(value);
  if (length > 0) return {bytes, static_cast<size_t>(length)};
  return {bytes, length == -1 ? VARSIZE_ANY(bytes) : std::strlen(bytes) + 1};
}

// Inline, and not appending to a string, because writers pay for it with every value.
class ImageWriter {
 public:
  void begin_image(bool added) { *extend(1) = static_cast<char>(added); }
  void add_form(Form form) { *extend(1) = static_cast<char>(form); }

  void add_value(Datum value, int16 length, bool by_value) {
    Datum scratch = 0;
    const std::string_view stored = stored_bytes(value, length, by_value, scratch);
    char* place = extend(stored.size());
    if (by_value) {
      std::memcpy(place, &scratch, sizeof(Datum));
    } else {
      std::memcpy(place, stored.data(), stored.size());
    }
  }

  std::string_view bytes() const { return {buffer_.data(), size_}; }

  // Gives back the memory that a large row took.
  void clear() {
    size_ = 0;
    if (buffer_.size() > BLCKSZ) std::vector<char>().swap(buffer_);
  }

 private:
  // Leaves room for a whole datum beyond the end, so that short values need no copy of their own.
  char* extend(size_t count) {
    const size_t needed = size_ + count + sizeof(Datum);
    if (needed > buffer_.size()) buffer_.resize(needed);
    return buffer_.data() + std::exchange(size_, size_ + count);
  }

  std::vector<char> buffer_;
  size_t size_ = 0;
};

// Both are empty for NULL.
struct Field {
  std::string_view pointer;
  std::string_view value;
};

// Splits the first field off the bytes. A repeat leaves `field` as it is.
void take_field(std::string_view& bytes, int16 length, Field& field);

// Memory is allocated for a value that is passed by reference.
Datum datum_of(std::string_view value, int16 length, bool by_value);

class ImageReader {
 public:
  explicit ImageReader(std::string_view entry);

  // Empty for a format that this library does not know.
  const std::optional<std::vector<ImageColumn>>& columns() const { return columns_; }

  // Moves to the next image, if there is one.
  bool next();
  bool added() const { return added_; }
  // InvalidOid also in an entry of the first format.
  Oid stay() const { return stay_; }
  const std::vector<Field>& fields() const { return fields_; }

 private:
  std::string_view rest_;
  std::optional<std::vector<ImageColumn>> columns_;
  std::vector<Field> fields_;
  bool added_ = false;
  Oid stay_ = InvalidOid;
};

}  // namespace incremental_load::capture
