#include "capture/log/net_changes.hpp"

#include "capture/log/image_format.hpp"
#include "pg/scopes.hpp"

extern "C" {
#include <parser/parse_coerce.h>
}

namespace incremental_load::capture {
namespace {

// A column can change to such a type, and back, without a rewrite of its table.
bool is_stored_alike(Oid logged, Oid wanted) {
  return logged == wanted || pg::call([&] {
           return SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(logged)) &&
                  IsBinaryCoercible(logged, getBaseType(wanted));
         });
}

}  // namespace

NetChanges::NetChanges(const std::vector<pg::TableColumn>& columns, Consumer consume)
    : consume_(std::move(consume)) {
  for (const pg::TableColumn& column : columns) {
    Storage& storage = columns_.emplace_back(Storage{column.type, 0, false});
    pg::call(get_typlenbyval, column.type, &storage.length, &storage.by_value);
  }
}

void NetChanges::read(Channel channel, const LogRange& window,
                      const std::vector<AttrNumber>& numbers, const std::set<Oid>& void_stays) {
  LargeValues large_values(channel, window.from);
  for_each_entry(channel, window, Detail::kImages, [&](const Entry& entry) {
    if (entry.event == Event::kNone)
      read_entry(entry.data, channel, numbers, void_stays, large_values);
  });
}

void NetChanges::read_entry(std::string_view data, Channel channel,
                            const std::vector<AttrNumber>& numbers, const std::set<Oid>& void_stays,
                            LargeValues& large_values) {
  ImageReader images(data);
  const std::vector<ImageColumn> logged = images.columns().value_or(std::vector<ImageColumn>{});
  std::vector<size_t> places;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const auto place = std::ranges::find(logged, numbers[i], &ImageColumn::number);
    if (place == logged.end() || !is_stored_alike(place->type, columns_[i].type)) break;
    places.push_back(place - logged.begin());
  }
  if (!images.columns() || places.size() < numbers.size()) {
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "changes to " + pg::quoted(pg::display_name(channel.table)) +
                        " were logged with other columns than it has now",
                    "Recompute in full.");
  }
  while (images.next()) {
    if (void_stays.contains(images.stay())) continue;
    if (!void_stays.empty() && !OidIsValid(images.stay())) {
      throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                      "changes to " + pg::quoted(pg::display_name(channel.table)) +
                          " were logged without their partitions",
                      "Recompute in full.");
    }
    body_.clear();
    for (const size_t place : places) {
      const Field& field = images.fields()[place];
      const bool is_elsewhere = field.value.empty() && !field.pointer.empty();
      const std::string_view value = is_elsewhere ? large_values.find(field.pointer) : field.value;
      body_ += static_cast<char>(value.empty() ? Form::kNull : Form::kValue);
      body_ += value;
    }
    count(images.added());
  }
}

void NetChanges::add(const Datum* values, const bool* nulls, bool added) {
  body_.clear();
  for (size_t i = 0; i < columns_.size(); ++i) {
    body_ += static_cast<char>(nulls[i] ? Form::kNull : Form::kValue);
    if (nulls[i]) continue;
    const Storage& column = columns_[i];
    Datum value = values[i];
    if (column.length == -1)
      value = pg::call([&] { return PointerGetDatum(PG_DETOAST_DATUM(value)); });
    Datum scratch = 0;
    body_ += stored_bytes(value, column.length, column.by_value, scratch);
    if (value != values[i]) pg::call(pfree, DatumGetPointer(value));
  }
  count(added);
}

void NetChanges::count(bool added) {
  if (std::exchange(holds_removed_, !added)) {
    if (added && body_ == removed_) return;
    tally_.add(removed_, -1);
  }
  added ? tally_.add(body_, 1) : std::swap(body_, removed_);
}

void NetChanges::finish() {
  if (std::exchange(holds_removed_, false)) tally_.add(removed_, -1);
  std::vector<Datum> values(columns_.size());
  const auto nulls = std::make_unique<bool[]>(columns_.size());
  pg::MemoryScope row_memory;
  tally_.drain([&](std::string_view body, int64 count) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      Field field;
      take_field(body, columns_[i].length, field);
      nulls[i] = field.value.empty();
      values[i] = nulls[i] ? 0 : datum_of(field.value, columns_[i].length, columns_[i].by_value);
    }
    for (int64 copy = 0; copy < std::abs(count); ++copy) {
      pg::check_for_interrupts();
      consume_(values.data(), nulls.get(), count > 0);
    }
    row_memory.reset();
  });
}

}  // namespace incremental_load::capture
