#include "merge/compare/comparer.hpp"

namespace incremental_load::merge {
namespace {

class Comparer : public GroupConsumer {
 public:
  Comparer(const Request& request, Counts& counts, Rejects& rejects, FrozenTest& frozen,
           ChangeHandler handle)
      : request_(request),
        counts_(counts),
        rejects_(rejects),
        frozen_(frozen),
        handle_(std::move(handle)) {}

  void add(const Row& row) final {
    scratch_.run([&] { row.is_stored ? add_stored(row) : add_staged(row); });
  }

 protected:
  virtual void add_staged(const Row& row) = 0;
  virtual void add_stored(const Row& row) = 0;

  void write(Change change, const Row* stored, const Row* staged) {
    if (frozen_.holds_for(change == Change::kInsert || change == Change::kReturn ? *staged
                                                                                 : *stored)) {
      counts_.unchanged += staged != nullptr ? 1 : 0;
      return;
    }
    ++count_of(change, counts_);
    handle_(change, stored, staged);
  }

  // A staged row whose key could not be read may be this one.
  void remove_missing(const Row& stored) {
    if (rejects_.unreadable_keys() > 0 && !request_.force) {
      ++counts_.spared;
    } else {
      write(Change::kDelete, &stored, nullptr);
    }
  }

  const Request& request_;
  Counts& counts_;
  Rejects& rejects_;
  Scratch scratch_;

 private:
  FrozenTest& frozen_;
  ChangeHandler handle_;
};

// All rows of a group are identical, so only their numbers matter.
class BagComparer : public Comparer {
 public:
  using Comparer::Comparer;

  void end_group() override {
    for (; unmatched_ > 0; --unmatched_) {
      pg::check_for_interrupts();
      scratch_.run([&] { write(Change::kInsert, nullptr, &*staged_); });
    }
  }

 private:
  void add_staged(const Row& row) override {
    if (unmatched_++ == 0) staged_.copy(row);
  }

  void add_stored(const Row& row) override {
    if (unmatched_ > 0) {
      --unmatched_;
      ++counts_.unchanged;
    } else if (row.in_scope) {
      remove_missing(row);
    }
  }

  RowBuffer staged_;
  int64 unmatched_ = 0;
};

// The rows of a group all came or all went. Stored ones beyond those stay.
class SignedComparer : public Comparer {
 public:
  using Comparer::Comparer;

  void end_group() override { counts_.not_found += std::exchange(leaving_, 0); }

 private:
  void add_staged(const Row& row) override {
    if (!row.went) return write(Change::kInsert, nullptr, &row);
    ++leaving_;
  }

  void add_stored(const Row& row) override {
    if (leaving_ == 0) return;
    --leaving_;
    write(Change::kDelete, &row, nullptr);
  }

  int64 leaving_ = 0;
};

class KeyedComparer : public Comparer {
 public:
  KeyedComparer(const Request& request, const Layout& layout, Counts& counts, Rejects& rejects,
                FrozenTest& frozen, ChangeHandler handle)
      : Comparer(request, counts, rejects, frozen, std::move(handle)),
        mechanics_(request.mechanics),
        layout_(layout),
        left_(layout.descriptor),
        right_(layout.descriptor) {
    if (layout.version == kNoColumn) return;
    const Oid type = layout.columns[layout.version].target.type;
    order_ = &pg::call(lookup_type_cache, type, TYPECACHE_CMP_PROC_FINFO)->cmp_proc_finfo;
  }

  void end_group() override {
    scratch_.run([&] {
      settle_ties();
      if (group_.has_latest && latest_->is_live) compare_live(*latest_);
      if (!group_.has_winner || group_.is_matched || winner_->is_rejected) return;
      if (!group_.has_latest) {
        write(Change::kInsert, nullptr, &*winner_);
      } else if (version_order(*winner_, *latest_) >= 0) {
        write(Change::kReturn, &*latest_, &*winner_);
      } else {
        ++counts_.stale;
      }
    });
    group_ = {};
  }

 private:
  struct Group {
    bool has_winner = false;
    bool has_latest = false;
    bool is_matched = false;
    // Staged rows that equal the winner, version and all.
    int64 copies = 0;
  };

  void add_staged(const Row& row) override {
    const int order = group_.has_winner ? version_order(row, *winner_) : 1;
    if (order < 0) {
      counts_.stale += row.is_rejected ? 0 : 1;
    } else if (order > 0) {
      if (group_.has_winner) supersede_winner();
      winner_.copy(row);
      group_.has_winner = true;
      group_.is_matched = row.is_settled;
    } else if (order_ != nullptr && !row.is_rejected && !winner_->is_rejected &&
               !differs(row, *winner_)) {
      ++group_.copies;
    } else {
      rivals_.emplace_back().copy(row);
      // Only a higher version could still resolve the tie.
      if (order_ == nullptr) settle_ties();
    }
  }

  void supersede_winner() {
    counts_.stale += std::exchange(group_.copies, 0) + (winner_->is_rejected ? 0 : 1);
    for (RowBuffer& rival : rivals_) counts_.stale += rival->is_rejected ? 0 : 1;
    rivals_.clear();
  }

  void settle_ties() {
    const int64 copies = std::exchange(group_.copies, 0);
    if (rivals_.empty()) {
      counts_.unchanged += copies;
      return;
    }
    for (int64 i = 0; i <= copies; ++i) reject_duplicate(*winner_);
    for (RowBuffer& rival : rivals_) reject_duplicate(*rival);
    winner_->is_rejected = true;
    rivals_.clear();
  }

  void reject_duplicate(const Row& row) {
    if (row.is_rejected) return;
    pg::check_for_interrupts();
    left_.extract(row);
    const std::string key =
        "Key " + RowFormat(layout_, layout_.key).describe(left_.datums(), left_.nulls()) +
        (order_ == nullptr ? " is there more than once."
                           : " has rows that differ at its highest version.");
    const pg::Error error(
        ERRCODE_CARDINALITY_VIOLATION,
        "duplicate key in the input for " + pg::quoted(pg::display_name(request_.target)),
        request_.bad_row_hint, layout_.key.empty() ? "An empty key allows one row at most." : key);
    if (mechanics_.on_bad_row == OnBadRow::kError) throw pg::Error(error);
    rejects_.add(left_.datums(), left_.nulls(), "duplicate key: " + error.detail());
  }

  void add_stored(const Row& row) override {
    settle_ties();
    // Whether a satellite's row is current shows only once all versions of its key are known.
    if (row.is_live && mechanics_.history != History::kSatellite) return compare_live(row);
    if (!group_.has_latest || row.since > latest_->since) latest_.copy(row);
    group_.has_latest = true;
  }

  void compare_live(const Row& stored) {
    const bool is_second = std::exchange(group_.is_matched, true);
    if (!group_.has_winner) {
      if (stored.in_scope && mechanics_.on_missing != OnMissing::kKeep) remove_missing(stored);
    } else if (winner_->is_rejected) {
      return;
    } else if (is_second && mechanics_.on_missing == OnMissing::kDelete) {
      write(Change::kDelete, &stored, nullptr);
    } else if (mechanics_.on_change == OnChange::kKeep || winner_->is_settled ||
               same_bytes(stored, *winner_)) {
      counts_.unchanged += is_second ? 0 : 1;
    } else if (order_ == nullptr ? differs(*winner_, stored)
                                 : version_order(*winner_, stored) > 0) {
      write(Change::kUpdate, &stored, &*winner_);
    } else if (!is_second) {
      ++(order_ != nullptr && differs(*winner_, stored) ? counts_.stale : counts_.unchanged);
    }
  }

  bool differs(const Row& staged, const Row& other) {
    left_.extract(staged);
    right_.extract(other);
    if (layout_.hash == kNoColumn) return differs_in(Use::kCompared);
    if (request_.distrusts_hashes && differs_in(Use::kCompared)) return true;
    // A missing or outdated hash is renewed, but not at the price of a false entry in the history.
    return differs_in(Use::kHash) &&
           (mechanics_.history == History::kNone || differs_in(Use::kCompared));
  }

  bool differs_in(Use compared) const {
    for (int i = 0; i < std::ssize(layout_.columns); ++i) {
      const Use use = layout_.columns[i].use;
      if ((use == Use::kKey || use == compared) && !layout_.same_value(i, left_, right_))
        return true;
    }
    return false;
  }

  // 0 without a version column.
  int version_order(const Row& left, const Row& right) {
    if (order_ == nullptr) return 0;
    left_.extract(left);
    right_.extract(right);
    const int at = layout_.version;
    if (left_.is_null(at) || right_.is_null(at)) {
      return int{right_.is_null(at)} - int{left_.is_null(at)};
    }
    return DatumGetInt32(pg::call(FunctionCall2Coll, order_, layout_.columns[at].target.collation,
                                  left_[at], right_[at]));
  }

  const Mechanics& mechanics_;
  const Layout& layout_;
  FmgrInfo* order_ = nullptr;
  RowValues left_;
  RowValues right_;
  Group group_;
  // The staged row with the highest version, and those that tie with it but differ.
  RowBuffer winner_;
  std::vector<RowBuffer> rivals_;
  // The newest stored row that was not compared on arrival.
  RowBuffer latest_;
};

}  // namespace

int64& count_of(Change change, Counts& counts) {
  if (change == Change::kDelete) return counts.deleted;
  return change == Change::kUpdate ? counts.updated : counts.inserted;
}

std::unique_ptr<GroupConsumer> make_comparer(const Request& request, const Layout& layout,
                                             Counts& counts, Rejects& rejects, FrozenTest& frozen,
                                             ChangeHandler handle) {
  if (request.scope.went)
    return std::make_unique<SignedComparer>(request, counts, rejects, frozen, std::move(handle));
  if (layout.is_bag)
    return std::make_unique<BagComparer>(request, counts, rejects, frozen, std::move(handle));
  return std::make_unique<KeyedComparer>(request, layout, counts, rejects, frozen,
                                         std::move(handle));
}

}  // namespace incremental_load::merge
