#include "merge/input/read_input.hpp"

#include "merge/input/casts.hpp"
#include "merge/input/date_order.hpp"
#include "merge/input/row_hash.hpp"
#include "merge/rows/memory.hpp"
#include "pg/scopes.hpp"

namespace incremental_load::merge {
namespace {

constexpr size_t kBatchRows = 1024;

std::string sentences(const std::string& first, const std::string& second) {
  return first.empty() ? second : first + " " + second;
}

// Casts rows in batches, each under a subtransaction. A cast writes nothing, so after a failure the
// results so far are still good: a bad row costs a few subtransactions and no work twice.
class Converter {
 public:
  Converter(const Request& request, const Layout& layout, TupleDesc staging_descriptor,
            Rejects& rejects, const StagedRowConsumer& consume)
      : request_(request),
        layout_(layout),
        staging_descriptor_(staging_descriptor),
        rejects_(rejects),
        consume_(consume),
        casts_(layout, request.staging.columns, staging_descriptor),
        staged_(staging_descriptor),
        values_(layout.descriptor) {
    if (layout.hash != kNoColumn) hash_.emplace(layout);
  }

  void add(const TupleTableSlot& row) {
    batch_bytes_ +=
        batch_.emplace_back().form(staging_descriptor_, row.tts_values, row.tts_isnull).size;
    if (batch_.size() == kBatchRows || batch_bytes_ / 1024 > store_memory_kb()) flush();
  }

  void flush() {
    size_t next = 0;
    const auto convert_rest = [&] {
      for (; next < batch_.size(); ++next) convert(*batch_[next], layout_.from_staging);
    };
    if (!layout_.needs_casts) convert_rest();
    while (next < batch_.size()) {
      if (const auto error = try_reading(convert_rest)) turn_away(*batch_[next++], *error);
    }
    hand_over();
    batch_.clear();
    batch_bytes_ = 0;
  }

 private:
  // The other columns are NULL.
  void convert(const Row& row, const std::vector<int>& positions) {
    scratch_.run([&] {
      staged_.extract(row);
      values_.set_all_null();
      for (const int position : positions) casts_.apply(current_ = position, staged_, values_);
      if (layout_.original != kNoColumn) values_.set(layout_.original, pack(row));
      RowBuffer converted;
      converted.form(layout_.descriptor, values_.datums(), values_.nulls());
      converted_.push_back(std::move(converted));
    });
  }

  void turn_away(const Row& row, const pg::Error& error) {
    const std::string column = "column " + pg::quoted(layout_.columns[current_].target.name);
    const std::optional<OtherDateOrder> order =
        misordered_.contains(current_) ? std::nullopt : OtherDateOrder::find(error, [&] {
          scratch_.run([&] { casts_.apply(current_, staged_, values_); });
        });
    if (request_.mechanics.on_bad_row == OnBadRow::kError) {
      // To set such rows aside would load the others with day and month exchanged.
      throw pg::Error(
          error.sqlstate(), error.message(),
          sentences(error.hint(), order ? order->advice() : request_.bad_row_hint),
          sentences(
              error.detail(),
              "It is " + column + " of the row " +
                  RowFormat(request_.staging.columns).describe(staged_.datums(), staged_.nulls()) +
                  "."));
    }
    if (order) {
      misordered_.insert(current_);
      order->warn(column + " of " + pg::quoted(pg::display_name(request_.target)));
    }
    const auto converts = [&](const std::vector<int>& positions) {
      return !try_reading([&] { convert(row, positions); });
    };
    std::vector<int> key_and_version = layout_.key;
    key_and_version.push_back(layout_.version);
    const bool has_key =
        !layout_.is_bag &&
        ((layout_.version != kNoColumn && converts(key_and_version)) || converts(layout_.key));
    if (!has_key) convert(row, {});
    converted_.back()->is_rejected = true;
    values_.extract(*converted_.back());
    rejects_.add(values_.datums(), values_.nulls(), column + ": " + reason_of(error), has_key);
    if (!has_key) converted_.pop_back();
  }

  // Apart from handing over, which may read the target, and with it run the user's policies.
  void add_hashes() {
    pg::SettingsScope settings;
    RowHash::pin(settings);
    RowBuffer hashed;
    for (RowBuffer& row : converted_) {
      scratch_.run([&] {
        values_.extract(*row);
        values_.set(layout_.hash, (*hash_)(values_));
        hashed.form(layout_.descriptor, values_.datums(), values_.nulls()).is_rejected =
            row->is_rejected;
      });
      std::swap(row, hashed);
    }
  }

  void hand_over() {
    if (hash_) add_hashes();
    for (RowBuffer& row : converted_) {
      scratch_.run([&] {
        values_.extract(*row);
        consume_(values_.datums(), values_.nulls(), row->is_rejected, nullptr);
      });
    }
    converted_.clear();
  }

  const Request& request_;
  const Layout& layout_;
  TupleDesc staging_descriptor_;
  Rejects& rejects_;
  const StagedRowConsumer& consume_;
  Casts casts_;
  std::optional<RowHash> hash_;
  Scratch scratch_;
  RowValues staged_;
  RowValues values_;
  std::vector<RowBuffer> batch_;
  std::vector<RowBuffer> converted_;
  int64 batch_bytes_ = 0;
  // The column that is being cast.
  int current_ = 0;
  // The columns whose order of day and month has been warned of.
  std::set<int> misordered_;
};

int64 produce(const Input& staging, MemoryContext callers_memory, const pg::RowConsumer& consume) {
  const Scratch scratch;
  const pg::InContext scope(callers_memory);
  int64 rows = 0;
  staging.produce([&](TupleTableSlot* row) {
    ++rows;
    scratch.run([&] { consume(row); });
  });
  return rows;
}

}  // namespace

int64 read_input(const Request& request, const Layout& layout, MemoryContext callers_memory,
                 Rejects& rejects, const StagedRowConsumer& consume) {
  const Input& staging = request.staging;
  if (layout.needs_casts || layout.hash != kNoColumn) {
    // The query ends first: it may be parallel, and must not see the settings of the hash.
    const pg::MemoryScope memory;
    pg::RowStore spool("staging", staging.columns, store_memory_kb());
    produce(staging, callers_memory, [&](TupleTableSlot* row) { spool.add(row); });
    Converter converter(request, layout, spool.descriptor(), rejects, consume);
    spool.for_each([&](TupleTableSlot* row) { converter.add(*row); });
    converter.flush();
    return spool.size();
  }
  if (layout.columns.size() == staging.columns.size()) {
    return produce(staging, callers_memory, [&](TupleTableSlot* row) {
      consume(row->tts_values, row->tts_isnull, false, row);
    });
  }
  TupleDesc descriptor = pg::make_descriptor(staging.columns);
  RowValues values(layout.descriptor);
  RowBuffer original;
  return produce(staging, callers_memory, [&](TupleTableSlot* row) {
    for (const int position : layout.from_staging) {
      const int index = layout.columns[position].staging_index;
      values.set(position, row->tts_values[index], row->tts_isnull[index]);
    }
    if (layout.original != kNoColumn) {
      values.set(layout.original,
                 pack(original.form(descriptor, row->tts_values, row->tts_isnull)));
    }
    consume(values.datums(), values.nulls(), false, nullptr);
  });
}

}  // namespace incremental_load::merge
