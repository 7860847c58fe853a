// A hash table that turns into partitions on disk when it outgrows its memory. Each partition is
// then grouped the same way, by other bits of the hash.
#include "merge/compare/grouping.hpp"
#include "merge/rows/memory.hpp"

extern "C" {
#include <common/hashfn.h>
#include <executor/nodeHash.h>
#include <utils/logtape.h>
}

namespace incremental_load::merge {
namespace {

constexpr size_t kFirstBlock = 4096;
constexpr size_t kLargestBlock = size_t{256} * 1024;
constexpr size_t kReadBuffer = size_t{8} * BLCKSZ;
// Partitions of this size are grouped within the processor's cache.
constexpr double kIdealPartition = 2.0 * 1024 * 1024;
constexpr double kFewestPartitions = 8;
constexpr double kMostPartitions = 1024;

// Rows on disk, written once and then read once.
class Partition {
 public:
  explicit Partition(LogicalTapeSet* tapes) : tape_(pg::call(LogicalTapeCreate, tapes)) {}

  void write(const Row& row) {
    if (rows_++ == 0) first_hash_ = row.hash;
    has_one_hash_ &= row.hash == first_hash_;
    pg::call(LogicalTapeWrite, tape_, const_cast<Row*>(&row), size_t{row.size});
  }

  template <typename Visit>
  void drain(Visit&& visit) {
    RowBuffer buffer;
    pg::call(LogicalTapeRewindForRead, tape_, kReadBuffer);
    for (int64 i = 0; i < rows_; ++i) {
      pg::check_for_interrupts();
      read(&buffer.reserve(sizeof(Row)), sizeof(Row));
      Row& row = buffer.reserve(buffer->size);
      read(&row + 1, row.size - sizeof(Row));
      visit(row);
    }
    pg::call(LogicalTapeClose, tape_);
  }

  int64 rows() const { return rows_; }
  bool has_one_hash() const { return has_one_hash_; }

 private:
  void read(void* into, size_t size) {
    if (pg::call(LogicalTapeRead, tape_, into, size) != size) {
      throw pg::Error(ERRCODE_IO_ERROR, "unexpected end of a temporary file");
    }
  }

  LogicalTape* tape_;
  int64 rows_ = 0;
  uint32 first_hash_ = 0;
  bool has_one_hash_ = true;
};

// Groups in memory.
class Table {
 public:
  explicit Table(Key& key) : key_(key) {}

  void add(const Row& row) {
    if (groups_.size() * 2 >= buckets_.size()) grow();
    Node* node = copy(row);
    for (size_t at = murmurhash32(row.hash);; ++at) {
      Bucket& bucket = buckets_[at & (buckets_.size() - 1)];
      if (bucket.group == 0) {
        groups_.push_back({node, node});
        bucket = {row.hash, static_cast<uint32>(groups_.size())};
        return;
      }
      Group& group = groups_[bucket.group - 1];
      if (bucket.hash == row.hash && has_key(group, row)) {
        group.last = group.last->next = node;
        return;
      }
    }
  }

  template <typename Visit, typename End>
  void drain(Visit&& visit, End&& end_group) {
    for (const Group& group : groups_) {
      pg::check_for_interrupts();
      for (const Node* node = group.first; node != nullptr; node = node->next) visit(node->row);
      end_group();
    }
    groups_.clear();
    std::ranges::fill(buckets_, Bucket{});
    next_block_ = room_ = row_bytes_ = 0;
  }

  size_t bytes() const {
    return row_bytes_ + groups_.size() * (2 * sizeof(Group) + 4 * sizeof(Bucket));
  }

 private:
  struct Node {
    Node* next;
    Row row;
  };
  struct Group {
    Node* first;
    Node* last;
  };
  struct Bucket {
    uint32 hash = 0;
    // One more than the position in groups_; 0 in an empty bucket.
    uint32 group = 0;
  };
  struct Block {
    std::unique_ptr<char[]> bytes;
    size_t size = 0;
  };

  bool has_key(const Group& group, const Row& row) {
    bool equal = false;
    scratch_.run([&] { equal = key_.equal(group.first->row, row); });
    return equal;
  }

  // Blocks are used again for the next partition: fresh memory would cost a fault for each page.
  Node* copy(const Row& row) {
    const size_t size = MAXALIGN(offsetof(Node, row) + row.size);
    if (room_ < size) {
      if (next_block_ == blocks_.size()) blocks_.emplace_back();
      Block& block = blocks_[next_block_++];
      if (block.size < size || block.size > kLargestBlock) {
        block.size = std::max(size, std::clamp(row_bytes_, kFirstBlock, kLargestBlock));
        block.bytes = std::make_unique_for_overwrite<char[]>(block.size);
      }
      free_ = block.bytes.get();
      room_ = block.size;
    }
    auto* node = reinterpret_cast<Node*>(std::exchange(free_, free_ + size));
    room_ -= size;
    row_bytes_ += size;
    node->next = nullptr;
    memcpy(static_cast<void*>(&node->row), &row, row.size);
    return node;
  }

  void grow() {
    std::vector<Bucket> larger(std::max<size_t>(64, buckets_.size() * 2));
    for (const Bucket& bucket : buckets_) {
      if (bucket.group == 0) continue;
      size_t at = murmurhash32(bucket.hash);
      while (larger[at & (larger.size() - 1)].group != 0) ++at;
      larger[at & (larger.size() - 1)] = bucket;
    }
    buckets_ = std::move(larger);
  }

  Key& key_;
  Scratch scratch_;
  std::vector<Group> groups_;
  std::vector<Bucket> buckets_;
  std::vector<Block> blocks_;
  size_t next_block_ = 0;
  char* free_ = nullptr;
  size_t room_ = 0;
  size_t row_bytes_ = 0;
};

class HashGrouping : public Grouping {
 public:
  HashGrouping(Key& key, double expected_rows)
      : key_(key), table_(std::in_place, key), top_{.expected_rows = expected_rows} {}

  void add(const Row& row) override { add(top_, row); }

  bool keeps_order() const override { return top_.partitions.empty(); }

  void finish(GroupConsumer& consumer) override {
    const pg::InContext scope(memory_);
    finish(top_, consumer);
    table_.reset();
    if (tapes_ != nullptr) pg::call(LogicalTapeSetClose, tapes_);
  }

 private:
  // One pass over some rows. They are in the table until it has partitions.
  struct Pass {
    double expected_rows = 0;
    uint32 depth = 0;
    double rows = 0;
    std::vector<Partition> partitions = {};
  };

  void add(Pass& pass, const Row& row) {
    if (!pass.partitions.empty()) return write(pass, row);
    table_->add(row);
    ++pass.rows;
    if (table_->bytes() > budget_) spill(pass);
  }

  void write(Pass& pass, const Row& row) {
    const pg::InContext scope(memory_);
    const uint64 mixed = murmurhash32(row.hash + 0x9E3779B9U * (pass.depth + 1));
    pass.partitions[mixed * pass.partitions.size() >> 32].write(row);
  }

  void spill(Pass& pass) {
    const pg::InContext scope(memory_);
    const auto budget = static_cast<double>(budget_);
    const double bytes = budget * std::max(4.0, pass.expected_rows / pass.rows);
    const double most = std::clamp(budget / (4 * BLCKSZ), kFewestPartitions, kMostPartitions);
    const double wanted = bytes / std::min(kIdealPartition, budget / 2);
    if (tapes_ == nullptr) {
      tapes_ = pg::call(LogicalTapeSetCreate, true, static_cast<SharedFileSet*>(nullptr), -1);
    }
    const auto count = static_cast<int>(std::clamp(wanted, kFewestPartitions, most));
    for (int i = 0; i < count; ++i) pass.partitions.emplace_back(tapes_);
    table_->drain([&](const Row& row) { write(pass, row); }, [] {});
    table_.emplace(key_);
  }

  void finish(Pass& pass, GroupConsumer& consumer) {
    pg::check_stack();
    table_->drain([&](const Row& row) { consumer.add(row); }, [&] { consumer.end_group(); });
    for (Partition& partition : pass.partitions) {
      if (partition.has_one_hash()) {
        peel(partition, consumer);
        continue;
      }
      Pass inner{.expected_rows = static_cast<double>(partition.rows()), .depth = pass.depth + 1};
      partition.drain([&](const Row& row) { add(inner, row); });
      finish(inner, consumer);
    }
  }

  // No hash can split these rows, and most likely they are one group: stream one key at a time.
  void peel(Partition rest, GroupConsumer& consumer) {
    const Scratch scratch;
    while (rest.rows() > 0) {
      Partition others(tapes_);
      std::optional<RowBuffer> first;
      rest.drain([&](const Row& row) {
        if (!first) first.emplace().copy(row);
        bool equal = false;
        scratch.run([&] { equal = key_.equal(**first, row); });
        equal ? consumer.add(row) : others.write(row);
      });
      consumer.end_group();
      rest = others;
    }
  }

  Key& key_;
  MemoryContext memory_ = CurrentMemoryContext;
  size_t budget_ = get_hash_memory_limit();
  std::optional<Table> table_;
  LogicalTapeSet* tapes_ = nullptr;
  Pass top_;
};

}  // namespace

std::unique_ptr<Grouping> make_hash_grouping(Key& key, double expected_rows) {
  return std::make_unique<HashGrouping>(key, expected_rows);
}

}  // namespace incremental_load::merge
