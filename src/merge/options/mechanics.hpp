// The options that say how staging reaches a target, checked and resolved against its columns.
#pragma once

#include <array>

#include "merge/options/periods.hpp"
#include "pg/options.hpp"

namespace incremental_load::merge {

inline constexpr std::array kMechanicsOptions = {
    "key",          "on_missing",     "on_change",   "ignore_columns",
    "keep_columns", "version_column", "history",     "column_names",
    "stamp_column", "hash_column",    "on_bad_row",  "max_inserts",
    "max_updates",  "max_deletes",    "max_rejects", "open_end"};

// Among the options of a shard: the OID of its history table, whose name is a shard's too.
inline constexpr const char* kHistoryShard = "history_shard";

enum class OnMissing { kDelete, kKeep, kMark };
enum class OnChange { kUpdate, kKeep };
enum class History { kNone, kTable, kScd2, kSatellite };
enum class OnBadRow { kError, kReject };

struct Threshold {
  // Rows, or percent of the target's current rows.
  double amount = 0;
  bool is_share = false;
  std::string as_given;
};

// Columns that the mechanics fill themselves. A name is empty when its column is not in use.
struct ManagedColumns {
  std::string deleted_at;
  std::string valid_from;
  std::string valid_to;
  std::string loaded_at;
  std::string is_deleted;
  std::string stamp;
  std::string hash;

  bool contains(const std::string& name) const;
};

// Column names are the target's own.
struct Mechanics {
  // None: the target is a bag. Empty: it has one row at most.
  std::optional<std::vector<std::string>> key;
  OnMissing on_missing = OnMissing::kDelete;
  OnChange on_change = OnChange::kUpdate;
  OnBadRow on_bad_row = OnBadRow::kError;
  History history = History::kNone;
  std::vector<std::string> ignore_columns = {};
  std::vector<std::string> keep_columns = {};
  std::string version_column = {};
  ManagedColumns managed = {};
  // For scd2.
  Periods periods = {};
  // The two columns that a history table has beyond the target's.
  std::string history_valid_to = {};
  std::string history_action = {};
  // InvalidOid if the history table goes by its name.
  Oid history_shard = InvalidOid;
  std::optional<Threshold> max_inserts = {};
  std::optional<Threshold> max_updates = {};
  std::optional<Threshold> max_deletes = {};
  std::optional<Threshold> max_rejects = {};
  // What the options were resolved against.
  Oid target = InvalidOid;
  bool casts_columns = false;

  bool keeps_versions() const {
    return history == History::kScd2 || history == History::kSatellite;
  }
  // Whether the stored rows always equal what was staged.
  bool mirrors_staging() const;
  // SQL over the target's unqualified columns that holds for its current rows. Empty if all are.
  std::string current_rows_predicate() const;
};

struct Defaults {
  OnMissing on_missing = OnMissing::kDelete;
  // Otherwise a target is a bag unless the options give a key.
  bool key_from_primary_key = false;
};

// Checks every option and combination. Options that are not mechanics are ignored.
Mechanics resolve_mechanics(const pg::Options& options, Oid target,
                            const std::vector<pg::TableColumn>& staging_columns,
                            const Defaults& defaults);

// The primary key, less the column that tells a key's versions apart.
std::optional<std::vector<std::string>> default_key(Oid target, const pg::Options& options);

// The managed columns that the options call for, under the names that the options give.
std::vector<pg::TableColumn> managed_columns(const pg::Options& options);
// Those of them that tell the versions of a key apart.
std::vector<pg::TableColumn> version_columns(const pg::Options& options);

}  // namespace incremental_load::merge
