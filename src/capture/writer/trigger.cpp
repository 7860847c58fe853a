#include "capture/writer/trigger.hpp"

#include "capture/log/image_format.hpp"
#include "capture/subscription.hpp"
#include "capture/trigger_catalog.hpp"
#include "capture/writer/pending.hpp"
#include "pg/scopes.hpp"
#include "pg/statement/table_scan.hpp"
#include "pg/statement/trigger_batch.hpp"

extern "C" {
#include <access/detoast.h>
#include <access/xact.h>
#include <utils/inval.h>
}

namespace incremental_load::capture {
namespace {

// A larger row is not logged; its subscribers recompute instead.
constexpr size_t kLargestImage = size_t{32} * 1024 * 1024;

struct CapturedColumn {
  // In the table that is written, which for a partition may differ from its parent.
  int index;
  int16 length;
  bool by_value;
};

// What one trigger logs.
struct Layout {
  bool is_current = true;
  ImageOrigin origin;
  bool has_subscribers = false;
  std::vector<CapturedColumn> columns = {};
  int columns_to_extract = 0;
};

std::unordered_map<Oid, Layout> layouts;

// Tables whose rows a TRUNCATE in this transaction has logged.
struct Truncation {
  TransactionId transaction;
  // The one that it is about to empty.
  Oid file;
  int trigger_depth;
};
std::map<Oid, Truncation> truncations;

bool is_being_truncated(Relation table) {
  if (truncations.empty()) return false;
  std::erase_if(truncations, [](const auto& each) {
    return each.second.transaction != GetTopTransactionIdIfAny();
  });
  const auto found = truncations.find(RelationGetRelid(table));
  return found != truncations.end() && found->second.file == table->rd_rel->relfilenode &&
         pg::trigger_depth() > found->second.trigger_depth;
}

void on_table_changed(Datum /*argument*/, Oid table) {
  for (auto& [trigger, layout] : layouts) {
    if (table == InvalidOid || table == layout.origin.table ||
        table == layout.origin.channel.table) {
      layout.is_current = false;
    }
  }
}

Layout describe(Relation table, Channel channel, Oid stay) {
  const pg::MemoryScope memory;
  Layout layout{.origin = {channel, RelationGetRelid(table), stay}};
  const std::optional<std::set<AttrNumber>> numbers = captured_columns(channel);
  layout.has_subscribers = numbers.has_value();
  std::vector<ImageColumn> described;
  for (const AttrNumber number : numbers.value_or(std::set<AttrNumber>{})) {
    const AttrNumber local = pg::call([&] {
      const char* name = get_attname(channel.table, number, true);
      return name == nullptr ? AttrNumber{0} : get_attnum(RelationGetRelid(table), name);
    });
    if (local <= 0) continue;
    const FormData_pg_attribute* attribute = TupleDescAttr(RelationGetDescr(table), local - 1);
    layout.columns.push_back({local - 1, attribute->attlen, attribute->attbyval});
    layout.columns_to_extract = std::max<int>(layout.columns_to_extract, local);
    described.push_back({number, attribute->attlen, attribute->atttypid});
  }
  layout.origin.header = format_header(described);
  return layout;
}

Layout describe(const TriggerData& trigger, ChannelKind kind) {
  const Oid table = RelationGetRelid(trigger.tg_relation);
  const Oid id = trigger.tg_trigger->tgoid;
  const Channel channel{trigger_origin(id), kind};
  // Users can make triggers with our function too, and no change may be logged twice.
  const std::optional<TriggerState> feeding = find_trigger(table, channel);
  if (!feeding || feeding->id != id) return {.origin = {channel, table}};
  return describe(trigger.tg_relation, channel, table == channel.table ? InvalidOid : id);
}

const Layout& layout_for(const TriggerData& trigger, ChannelKind kind) {
  const auto found = layouts.find(trigger.tg_trigger->tgoid);
  if (found != layouts.end() && found->second.is_current) return found->second;
  static bool registered = false;
  if (!std::exchange(registered, true)) {
    pg::call(CacheRegisterRelcacheCallback, on_table_changed, Datum{0});
  }
  Layout layout = describe(trigger, kind);
  std::erase_if(layouts, [](const auto& entry) { return !entry.second.is_current; });
  return layouts[trigger.tg_trigger->tgoid] = std::move(layout);
}

// An unchanged value that is stored elsewhere has the same pointer, so it need not be fetched.
bool same_value(const CapturedColumn& column, const TupleTableSlot& one,
                const TupleTableSlot& other) {
  const int i = column.index;
  if (one.tts_isnull[i] || other.tts_isnull[i]) return one.tts_isnull[i] == other.tts_isnull[i];
  Datum scratch = 0;
  Datum other_scratch = 0;
  return stored_bytes(one.tts_values[i], column.length, column.by_value, scratch) ==
         stored_bytes(other.tts_values[i], column.length, column.by_value, other_scratch);
}

bool same_columns(const Layout& layout, const TupleTableSlot& before, const TupleTableSlot& after) {
  return std::ranges::all_of(layout.columns, [&](const CapturedColumn& column) {
    return same_value(column, before, after);
  });
}

// False if the value is too large.
bool append_external(ImageWriter& images, Datum value, bool is_removed) {
  if (images.bytes().size() + pg::call(toast_datum_size, value) > kLargestImage) return false;
  auto* pointer = reinterpret_cast<varlena*>(DatumGetPointer(value));
  // Earlier images may hold only the pointer.
  const bool with_pointer = is_removed && VARATT_IS_EXTERNAL_ONDISK(pointer);
  images.add_form(with_pointer ? Form::kPointerAndValue : Form::kValue);
  if (with_pointer) images.add_value(value, -1, false);
  varlena* fetched = pg::call(detoast_external_attr, pointer);
  images.add_value(PointerGetDatum(fetched), -1, false);
  pfree(fetched);
  return true;
}

// `other` is the same row on the other side of an update. False if the row is too large.
bool append_image(ImageWriter& images, const Layout& layout, const TupleTableSlot& row, bool added,
                  const TupleTableSlot* other) {
  images.begin_image(added);
  for (const CapturedColumn& column : layout.columns) {
    const Datum value = row.tts_values[column.index];
    const auto is_unchanged = [&] { return other != nullptr && same_value(column, row, *other); };
    if (row.tts_isnull[column.index]) {
      images.add_form(Form::kNull);
    } else if (added && !column.by_value && is_unchanged()) {
      images.add_form(Form::kRepeat);
    } else if (column.length != -1 || !VARATT_IS_EXTERNAL(DatumGetPointer(value))) {
      images.add_form(Form::kValue);
      images.add_value(value, column.length, column.by_value);
    } else if (VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)) && is_unchanged()) {
      images.add_form(Form::kPointer);
      images.add_value(value, column.length, column.by_value);
    } else if (!append_external(images, value, !added)) {
      return false;
    }
  }
  return true;
}

void log_images(const Layout& layout, const TupleTableSlot* before, const TupleTableSlot* after) {
  // Kept between rows, to spare an allocation for each.
  static ImageWriter images;
  // An error may have left part of a row behind.
  images.clear();
  if ((before != nullptr && !append_image(images, layout, *before, false, after)) ||
      (after != nullptr && !append_image(images, layout, *after, true, before))) {
    add_event(layout.origin.channel, Event::kTooLarge);
  } else {
    add_images(layout.origin, images.bytes(), before != nullptr && after != nullptr ? 2 : 1);
  }
  images.clear();
}

}  // namespace

void on_row_written(const TriggerData& trigger, ChannelKind kind) {
  const Layout& layout = layout_for(trigger, kind);
  if (!layout.has_subscribers) return note_unlogged_change();
  if (has_pending_event(layout.origin.channel)) return;
  const bool is_insert = TRIGGER_FIRED_BY_INSERT(trigger.tg_event);
  TupleTableSlot* before = is_insert ? nullptr : trigger.tg_trigslot;
  TupleTableSlot* after = is_insert ? trigger.tg_trigslot : trigger.tg_newslot;
  if (TRIGGER_FIRED_BY_DELETE(trigger.tg_event)) after = nullptr;
  pg::call([&] {
    if (before != nullptr) slot_getsomeattrs(before, layout.columns_to_extract);
    if (after != nullptr) slot_getsomeattrs(after, layout.columns_to_extract);
  });
  if (before != nullptr && after != nullptr && same_columns(layout, *before, *after)) return;
  if (kind == ChannelKind::kTarget) return add_event(layout.origin.channel, Event::kOutsideWrite);
  if (is_being_truncated(trigger.tg_relation))
    return add_event(layout.origin.channel, Event::kTruncated);
  log_images(layout, before, after);
}

int64 log_rows_as_removed(Oid table, Channel channel, Oid stay) {
  const pg::OpenRelation relation(table, AccessShareLock);
  const Layout layout = describe(relation.get(), channel, stay);
  int64 rows = 0;
  pg::scan_table(relation, pg::call(GetLatestSnapshot), [&](TupleTableSlot* row) {
    pg::call(slot_getsomeattrs, row, layout.columns_to_extract);
    log_images(layout, row, nullptr);
    ++rows;
    return !has_pending_event(channel);
  });
  return rows;
}

void distrust_writes_until_truncated(Relation table) {
  truncations[RelationGetRelid(table)] = {pg::call(GetTopTransactionId), table->rd_rel->relfilenode,
                                          pg::trigger_depth()};
}

std::set<Oid> watching_triggers(Oid target) {
  if (const std::optional<Oid> only = only_watching_trigger(target)) return {*only};
  std::set<Oid> triggers;
  for (const Member& member : members_of(target)) {
    const Channel channel{member.channel.table, ChannelKind::kTarget};
    for (const Oid table : channel_tables(channel)) {
      if (const auto trigger = find_trigger(table, channel)) triggers.insert(trigger->id);
    }
  }
  return triggers;
}

void warn_of_outside_writes(Oid target) {
  const Channel channel{target, ChannelKind::kTarget};
  if (!has_pending_event(channel)) return;
  pg::warning("a foreign key or a trigger has changed " + describe(channel) + " during its load",
              "Make the query's rows fit the foreign key, or keep the trigger to other columns.",
              "The target may differ from its query now, so the next run will be full.");
}

}  // namespace incremental_load::capture
