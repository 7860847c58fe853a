#include "merge/compare/target_scan.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::merge {
namespace {

// With more keys than this share of its rows, reading the whole target costs less than a join.
constexpr double kManyKeys = 0.3;
constexpr uint64 kFewestPagesForMatcher = 32;
constexpr int kSampledRows = 100;
// The usual marks of current rows lie further ahead, from 2079-06-06 up.
constexpr int64 kFarAhead = USECS_PER_DAY * 365 * 25;

}  // namespace

TargetScan::TargetScan(const Request& request, const Target& target, const Key& key)
    : request_(request),
      mechanics_(request.mechanics),
      target_(target),
      key_(key),
      layout_(key.layout()),
      values_(layout_.descriptor) {
  const Scope& scope = request.scope;
  if (target.pages() == 0 || scope.is_empty || (reads_scope() && scope.everything)) return;
  if (layout_.is_bag) {
    reads_outside_ = scope.staging_may_exceed;
    return;
  }
  // Earlier versions of a key need not lie in the scope.
  reads_outside_ = !reads_scope() || !scope.covers_staged_keys || mechanics_.keeps_versions() ||
                   mechanics_.on_missing == OnMissing::kMark;
  if (reads_outside_ && !layout_.key.empty()) {
    keys_.emplace("staged_keys", layout_.target_columns(layout_.key), store_memory_kb());
  }
}

bool TargetScan::reads_scope() const { return mechanics_.on_missing != OnMissing::kKeep; }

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
  cursor_.emplace(select_all(target_, lookup()));
  const double row_bytes =
      static_cast<double>(target_.pages()) * BLCKSZ / (target_.estimated_rows() + 1);
  matcher_.emplace(
      [this](uint64 rows, const RowVisitor& add) {
        cursor_->fetch(rows, adder(add, true, Repeats::kNever));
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

pg::RowConsumer TargetScan::adder(const RowVisitor& add, bool in_scope, Repeats repeats) {
  return [this, &add, in_scope, repeats](TupleTableSlot* slot) {
    const Datum* values = slot->tts_values;
    const bool* nulls = slot->tts_isnull;
    const int width = layout_.width();
    const Oid table = DatumGetObjectId(values[width]);
    const auto& tid = *reinterpret_cast<ItemPointer>(DatumGetPointer(values[width + 1]));
    if (repeats == Repeats::kPossible && !is_first_sight(table, tid)) return;
    scratch_.run([&] {
      Row& row = buffer_.form(layout_.descriptor, values, nulls);
      row.hash = key_.hash(values, nulls);
      row.ordinal = rows_++;
      row.table = table;
      row.tid = tid;
      row.is_stored = true;
      row.in_scope = in_scope;
      describe_version(values + width + 2, nulls + width + 2, row);
      add(row);
      // A later version, which lies outside the scope, may have replaced this one.
      if (in_scope && mechanics_.history == History::kSatellite) note_key(values, nulls);
    });
  };
}

void TargetScan::read_scope(const RowVisitor& add) {
  const Scope& scope = request_.scope;
  RowSelection rows = lookup();
  if (matcher_) return matcher_->finish(add);
  if (scope.everything) {
    select_all(target_, rows)->run(adder(add, true, Repeats::kNever));
    return;
  }
  const bool has_one_source = scope.sets.size() + (scope.predicate.empty() ? 0 : 1) == 1;
  const pg::RowConsumer consume =
      adder(add, true, has_one_source && !reads_outside_ ? Repeats::kNever : Repeats::kPossible);
  for (const pg::RowStore* set : scope.sets) read_matching(target_, *set, rows, consume);
  rows.filter = scope.predicate;
  if (!rows.filter.empty()) select_all(target_, rows)->run(consume);
}

void TargetScan::read_outside(const RowVisitor& add) {
  if (keys_) {
    read_matching(target_, *keys_, lookup(), adder(add, false, Repeats::kPossible));
  } else {
    select_all(target_, lookup())
        ->run(adder(add, false, seen_.empty() ? Repeats::kNever : Repeats::kPossible));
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
