// What the manual says that a merge does, written as plainly as possible.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace incremental_load::merge_model {

// Values are as the server prints them. NULL is "~".
inline constexpr const char* kNull = "~";
inline constexpr const char* kUncastable = "oops";
inline constexpr const char* kForbidden = "-1";

enum Column { kShop, kItem, kLabel, kAmount, kNote, kOrigin, kVersion, kColumnCount };
inline constexpr std::array<const char*, kColumnCount> kColumnNames = {
    "shop", "item", "label", "amount", "note", "origin", "version"};

using Row = std::array<std::string, kColumnCount>;
using Key = std::pair<std::string, std::string>;
using Lines = std::multiset<std::string>;

struct Mechanics {
  bool is_bag = false;
  std::string on_missing = "delete";
  std::string history = "none";
  bool keeps_on_change = false;
  bool ignores_note = false;
  bool keeps_origin = false;
  bool has_version = false;
  bool has_stamp = false;
  bool has_hash = false;
  bool rejects = false;

  bool keeps_versions() const { return history == "scd2" || history == "satellite"; }
};

struct Batch {
  std::vector<Row> rows;
  // The shops that on_missing applies to.
  std::optional<std::set<std::string>> scope;
  int time = 0;
};

struct Outcome {
  std::map<std::string, int> counts;
  // "action|shop|item", before the target's constraint has its say.
  Lines differences;
  bool fails_comparing = false;
  bool fails_writing = false;
};

class Model {
 public:
  explicit Model(Mechanics mechanics) : mechanics_(std::move(mechanics)) {}

  // A failure leaves the model as it was.
  Outcome merge(const Batch& batch);

  // The columns, then those of marks and versions, then the stamp.
  Lines target() const;
  Lines history() const { return history_; }

 private:
  struct Version {
    Row row;
    int began = 0;
    std::optional<int> ended = {};
    bool is_tombstone = false;
    int stamp = 0;

    bool is_live() const { return !ended && !is_tombstone; }
  };

  void merge_bag(const Batch& batch, Outcome& outcome);
  void merge_keyed(const Batch& batch, Outcome& outcome);
  std::optional<Row> pick_winner(std::vector<Row> rows, Outcome& outcome) const;
  void merge_row(Row row, int time, Outcome& outcome);
  void remove(std::vector<Version>& versions, int time);
  void turn_away(int rows, bool& failure, Outcome& outcome) const;
  bool differ(const Row& left, const Row& right) const;
  int version(const Row& row) const;

  Mechanics mechanics_;
  std::map<Key, std::vector<Version>> keys_;
  Lines history_;
};

}  // namespace incremental_load::merge_model
