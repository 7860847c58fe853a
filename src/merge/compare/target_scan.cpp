#include "merge/compare/target_scan.hpp"

#include "pg/statement/row_sort.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::merge {
namespace {

// With more keys than this share of its rows, reading the whole target costs less than a join.
constexpr double kManyKeys = 0.3;
constexpr uint64 kFewestPagesForMatcher = 32;
// So many lookups take less time than the start of a statement.
constexpr int64 kFewLookups = 64;
constexpr int kSampledRows = 100;
// The usual marks of current rows lie further ahead, from 2079-06-06 up.
constexpr int64 kFarAhead = USECS_PER_DAY * 365 * 25;

// In order, neighbours share pages of the index. Null if they are too few, or dear to sort.
std::unique_ptr<pg::RowStore> in_key_order(const pg::RowStore& keys) {
  const std::vector<pg::TableColumn> columns = pg::columns_of(keys.descriptor());
  const auto sorts_cheaply = [](const pg::TableColumn& column) {
    const TypeCacheEntry* type = pg::call(lookup_type_cache, column.type, TYPECACHE_LT_OPR);
    return type->typlen > 0 && OidIsValid(type->lt_opr);
  };
  if (keys.size() <= kFewLookups || !std::ranges::all_of(columns, sorts_cheaply)) return nullptr;
  auto sorted = std::make_unique<pg::RowStore>(keys.name(), columns, store_memory_kb());
  pg::RowSort sort(columns, columns.size());
  keys.for_each([&](TupleTableSlot* key) { sort.add(key->tts_values, key->tts_isnull); });
  sort.for_each([&](TupleTableSlot* key) { sorted->add(key); });
  return sorted;
}

}  // namespace

TargetScan::TargetScan(const Request& request, const Target& target, const Key& key)
    : request_(request),
      mechanics_(request.mechanics),
      target_(target),
      key_(key),
      layout_(key.layout()),
      values_(layout_.descriptor),
      stored_(layout_.descriptor) {
  const Scope& scope = request.scope;
  if (target.pages() == 0 || scope.is_empty || (reads_scope() && scope.everything)) return;
  if (layout_.is_bag) {
    reads_outside_ = scope.staging_may_exceed;
    return;
  }
  // Earlier versions of a key need not lie in the scope.
  reads_outside_ = !reads_scope() || !scope.covers_staged_keys || has_versions();
  if (reads_outside_ && !layout_.key.empty()) {
    keys_.emplace("staged_keys", layout_.target_columns(layout_.key), store_memory_kb());
  }
}

bool TargetScan::reads_scope() const { return mechanics_.on_missing != OnMissing::kKeep; }

bool TargetScan::has_versions() const {
  return mechanics_.keeps_versions() || mechanics_.on_missing == OnMissing::kMark;
}

bool TargetScan::gains_from_matcher() const {
  if (target_.pages() < kFewestPagesForMatcher || request_.scope.is_empty ||
      mechanics_.history == History::kSatellite) {
    return false;
  }
  const bool reads_most =
      reads_scope() ? request_.scope.everything
                    : request_.staging.estimated_rows > kManyKeys * target_.estimated_rows();
  // A second stored row with the key would need the staged values, unless it is simply deleted.
  return reads_most && (mechanics_.on_missing == OnMissing::kDelete ||
                        has_unique_index_on(target_, layout_.target_columns(layout_.key)));
}

bool TargetScan::begin_matching_unchanged() {
  if (!gains_from_matcher()) return false;
  if (reads_directly()) {
    direct_.emplace(target_);
  } else {
    cursor_.emplace(select_all(target_, lookup()));
  }
  const double row_bytes =
      static_cast<double>(target_.pages()) * BLCKSZ / (target_.estimated_rows() + 1);
  matcher_.emplace(
      [this](uint64 rows, const RowVisitor& add) {
        const Adder adder{add, true, Repeats::kNever};
        cursor_ ? cursor_->fetch(rows, selected(adder)) : direct_->scan(rows, stored(adder));
      },
      row_bytes);
  return true;
}

void TargetScan::note_key(const Datum* values, const bool* nulls) {
  ++key_count_;
  if (!keys_) return;
  if (static_cast<double>(key_count_) > std::max(100.0, kManyKeys * target_.estimated_rows())) {
    keys_.reset();
    return;
  }
  for (int i = 0; i < std::ssize(layout_.key); ++i) {
    values_.set(i, values[layout_.key[i]], nulls[layout_.key[i]]);
  }
  keys_->add(values_.datums(), values_.nulls());
}

// The layout's columns, the row's address, and the columns that tell its version.
RowSelection TargetScan::lookup() const {
  std::vector<std::string> list;
  for (const LoadedColumn& column : layout_.columns) {
    list.push_back("t." + pg::sql_identifier(column.target.name));
  }
  if (layout_.original != kNoColumn) list.emplace_back("NULL::bytea");
  list.emplace_back("t.tableoid, t.ctid");
  const ManagedColumns& managed = mechanics_.managed;
  const auto stored = [](const std::string& name) { return "t." + pg::sql_identifier(name); };
  for (const std::string& name : {managed.deleted_at, managed.loaded_at, managed.is_deleted}) {
    if (!name.empty()) list.push_back(stored(name));
  }
  if (mechanics_.history == History::kScd2) {
    list.push_back(stored(managed.valid_from) + "::timestamptz");
    list.push_back(mechanics_.periods.sql_end(stored(managed.valid_to)));
  }
  return {pg::join(list, ", ")};
}

void TargetScan::describe_version(const Datum* values, const bool* nulls, Row& row) {
  if (mechanics_.on_missing == OnMissing::kMark) row.is_live = nulls[0];
  if (!mechanics_.keeps_versions()) return;
  if (!nulls[0]) row.since = DatumGetTimestampTz(values[0]);
  if (nulls[1]) return;
  if (mechanics_.history == History::kSatellite) {
    row.is_live = !DatumGetBool(values[1]);
  } else {
    row.is_live = false;
    row.since = DatumGetTimestampTz(values[1]);
    latest_end_ = std::max(latest_end_, row.since);
  }
}

// Rows that end decades ahead are current ones, and must not be taken for closed.
void TargetScan::require_known_open_end() {
  const auto run = [](std::string text, std::vector<pg::BoundValue> values,
                      const pg::RowConsumer& consume) {
    return plan({std::move(text), {}, std::move(values)}, pg::Access::kByCost)->run(consume);
  };
  const ManagedColumns& managed = mechanics_.managed;
  const std::string from = " FROM " + target_.sql_name();
  // A merge of new keys alone meets no stored row, and would begin to mark them in another way.
  if (rows_ == 0 && !request_.scope.covers_staged_keys) {
    run("SELECT " + mechanics_.periods.sql_end(pg::sql_identifier(managed.valid_to)) + from +
            " LIMIT " + std::to_string(kSampledRows),
        {}, [&](TupleTableSlot* row) {
          if (row->tts_isnull[0]) return;
          latest_end_ = std::max(latest_end_, DatumGetTimestampTz(row->tts_values[0]));
        });
  }
  const TimestampTz far = GetCurrentTimestamp() + kFarAhead;
  if (latest_end_ < far || latest_end_ < request_.as_of.value_or(DT_NOBEGIN)) return;
  const bool is_dated_ahead =
      run("SELECT" + from + " WHERE " + pg::sql_identifier(managed.valid_from) + " >= $1 LIMIT 1",
          {{TIMESTAMPTZOID, TimestampTzGetDatum(far)}}, {}) > 0;
  if (!is_dated_ahead) throw mechanics_.periods.unknown_mark(latest_end_);
}

bool TargetScan::is_first_sight(Oid table, const ItemPointerData& tid) {
  std::vector<bool>& page = seen_[uint64{table} << 32 | ItemPointerGetBlockNumber(&tid)];
  const OffsetNumber offset = ItemPointerGetOffsetNumber(&tid);
  if (page.size() <= offset) page.resize(offset + 1);
  if (page[offset]) return false;
  return page[offset] = true;
}

void TargetScan::add_row(const Adder& adder, const Datum* values, const bool* nulls, Oid table,
                         const ItemPointerData& tid, const TupleTableSlot* whole) {
  if (adder.repeats == Repeats::kPossible && !is_first_sight(table, tid)) return;
  scratch_.run([&] {
    Row& row = buffer_.form(layout_.descriptor, values, nulls, whole);
    row.hash = key_.hash(values, nulls);
    row.ordinal = rows_++;
    row.table = table;
    row.tid = tid;
    row.is_stored = true;
    row.in_scope = adder.in_scope;
    if (has_versions())
      describe_version(values + layout_.width() + 2, nulls + layout_.width() + 2, row);
    adder.add(row);
    // A later version, which lies outside the scope, may have replaced this one.
    if (adder.in_scope && mechanics_.history == History::kSatellite) note_key(values, nulls);
  });
}

pg::RowConsumer TargetScan::selected(const Adder& adder) {
  return [this, &adder](TupleTableSlot* row) {
    const Datum* address = row->tts_values + layout_.width();
    add_row(adder, row->tts_values, row->tts_isnull, DatumGetObjectId(address[0]),
            *reinterpret_cast<ItemPointer>(DatumGetPointer(address[1])));
  };
}

pg::RowConsumer TargetScan::stored(const Adder& adder) {
  if (layout_.is_whole_row_of(RelationGetDescr(target_.relation()))) {
    return [this, &adder](TupleTableSlot* row) {
      add_row(adder, row->tts_values, row->tts_isnull, target_.oid(), row->tts_tid, row);
    };
  }
  return [this, &adder](TupleTableSlot* row) {
    for (int i = 0; i < std::ssize(layout_.columns); ++i) {
      const int column = layout_.columns[i].target.number - 1;
      stored_.set(i, row->tts_values[column], row->tts_isnull[column]);
    }
    add_row(adder, stored_.datums(), stored_.nulls(), target_.oid(), row->tts_tid);
  };
}

bool TargetScan::reads_directly() const { return !has_versions() && DirectRead::suits(target_); }

void TargetScan::read_all(const Adder& adder) {
  if (reads_directly()) return DirectRead(target_).scan(0, stored(adder));
  select_all(target_, lookup())->run(selected(adder));
}

void TargetScan::read_set(const pg::RowStore& set, const Adder& adder) {
  const bool is_few = set.size() <= kFewLookups ||
                      static_cast<double>(set.size()) <= kManyKeys * target_.estimated_rows();
  if (is_few && reads_directly() && DirectRead(target_).look_up(set, stored(adder))) return;
  read_matching(target_, set, lookup(), selected(adder));
}

void TargetScan::read_scope(const RowVisitor& add) {
  const Scope& scope = request_.scope;
  if (matcher_) return matcher_->finish(add);
  if (scope.everything) return read_all({add, true, Repeats::kNever});
  const bool has_one_source = scope.sets.size() + (scope.predicate.empty() ? 0 : 1) == 1;
  const Adder adder{add, true,
                    has_one_source && !reads_outside_ ? Repeats::kNever : Repeats::kPossible};
  for (const pg::RowStore* set : scope.sets) read_set(*set, adder);
  if (scope.predicate.empty()) return;
  RowSelection rows = lookup();
  rows.filter = scope.predicate;
  select_all(target_, rows)->run(selected(adder));
}

void TargetScan::read_outside(const RowVisitor& add) {
  if (keys_) {
    const std::unique_ptr<pg::RowStore> sorted = in_key_order(*keys_);
    read_set(sorted ? *sorted : *keys_, {add, false, Repeats::kPossible});
  } else {
    read_all({add, false, seen_.empty() ? Repeats::kNever : Repeats::kPossible});
  }
  keys_.reset();
  seen_ = {};
}

void TargetScan::read(const RowVisitor& add) {
  if (target_.pages() == 0 || request_.scope.is_empty) return;
  if (reads_scope()) read_scope(add);
  if (reads_outside_ && key_count_ > 0) read_outside(add);
  if (mechanics_.history == History::kScd2) require_known_open_end();
}

}  // namespace incremental_load::merge
