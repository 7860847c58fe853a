// Reads the target rows that staging is compared with: the scope, and the rows of the staged keys.
#pragma once

#include "merge/compare/direct_read.hpp"
#include "merge/compare/key.hpp"
#include "merge/compare/match_unchanged.hpp"
#include "merge/compare/target_lookup.hpp"
#include "merge/merge.hpp"
#include "merge/rows/memory.hpp"

namespace incremental_load::merge {

class TargetScan {
 public:
  TargetScan(const Request& request, const Target& target, const Key& key);

  // Lets cancel() find rows. False unless much of a large target is to be compared.
  bool begin_matching_unchanged();
  // Whether the row has an identical stored one, which on_missing then spares.
  bool cancel(const Row& staged) { return matcher_ && matcher_->cancel(staged); }
  // For each staged row, before read().
  void note_key(const Datum* values, const bool* nulls);
  // Adds each row once.
  void read(const RowVisitor& add);

 private:
  enum class Repeats { kNever, kPossible };
  struct Adder {
    const RowVisitor& add;
    bool in_scope;
    Repeats repeats;
  };

  bool reads_scope() const;
  bool has_versions() const;
  bool gains_from_matcher() const;
  RowSelection lookup() const;
  void read_scope(const RowVisitor& add);
  void read_outside(const RowVisitor& add);
  void read_all(const Adder& adder);
  void read_set(const pg::RowStore& set, const Adder& adder);
  bool reads_directly() const;
  // For the rows of lookup(), and for those of a DirectRead.
  pg::RowConsumer selected(const Adder& adder);
  pg::RowConsumer stored(const Adder& adder);
  void add_row(const Adder& adder, const Datum* values, const bool* nulls, Oid table,
               const ItemPointerData& tid, const TupleTableSlot* whole = nullptr);
  bool is_first_sight(Oid table, const ItemPointerData& tid);
  void describe_version(const Datum* values, const bool* nulls, Row& row);
  void require_known_open_end();

  const Request& request_;
  const Mechanics& mechanics_;
  const Target& target_;
  const Key& key_;
  const Layout& layout_;
  Scratch scratch_;
  RowBuffer buffer_;
  RowValues values_;
  // Of the closed versions seen so far.
  TimestampTz latest_end_ = DT_NOBEGIN;
  int64 rows_ = 0;
  RowValues stored_;
  // The matcher reads one of these two.
  std::optional<DirectRead> direct_;
  std::optional<pg::Cursor> cursor_;
  std::optional<UnchangedMatcher> matcher_;
  // Whether rows outside the scope matter. Without keys_, all of them are read.
  bool reads_outside_ = false;
  std::optional<pg::RowStore> keys_;
  int64 key_count_ = 0;
  // The rows seen so far, by table and page.
  std::unordered_map<uint64, std::vector<bool>> seen_;
};

}  // namespace incremental_load::merge
