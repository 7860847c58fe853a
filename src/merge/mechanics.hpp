// The options that say how staging reaches a target, checked and resolved against its columns.
#pragma once

#include <array>

#include "pg/options.hpp"
#include "pg/relation.hpp"

namespace incremental_load::merge {

inline constexpr std::array<const char*, 15> kMechanicsOptions = {
    "key",          "on_missing",     "on_change",  "ignore_columns",
    "keep_columns", "version_column", "history",    "column_names",
    "stamp_column", "hash_column",    "on_bad_row", "max_inserts",
    "max_updates",  "max_deletes",    "max_rejects"};

enum class OnMissing { kDelete, kKeep, kMark };

struct Mechanics {
  // The target's own names. None: the target is a bag. Empty: it has one row at most.
  std::optional<std::vector<std::string>> key;
  OnMissing on_missing = OnMissing::kDelete;
};

}  // namespace incremental_load::merge
