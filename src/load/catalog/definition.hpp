// Loads as users defined them.
#pragma once

#include <array>

#include "pg/options.hpp"
#include "pg/scopes.hpp"

namespace incremental_load::load {

inline constexpr std::array kRangeOptions = {"watermark_column", "overlap", "window_column",
                                             "lookback"};
inline constexpr const char* kAssumeImmutable = "assume_immutable";
inline constexpr const char* kFrozenWhere = "frozen_where";
inline constexpr const char* kBind = "bind";
inline constexpr const char* kTargetLag = "target_lag";
inline constexpr const char* kOnCommit = "on_commit";
// All that a user can give to create_load and alter_load, and name in reset.
std::vector<const char*> option_names();
// Among the options if the key is one that the query proved unique, and not one that was given.
inline constexpr const char* kKeyIsDerived = "key_is_derived";
// Among them while the unique index on the key is the one that create_load made.
inline constexpr const char* kOwnsKeyIndex = "owns_key_index";
// Among them while a first load with frozen_where is unfinished. Unlike its bookmark, it is dumped.
inline constexpr const char* kInFirstLoad = "in_first_load";

// Among them while the query is text; see binding.hpp.
inline constexpr const char* kQueryText = "query_text";

// Among those of a shard load: the OID of the anchor's shard through which it is reached.
inline constexpr const char* kAnchorShard = "anchor_shard";

struct LoadDefinition {
  Oid target = InvalidOid;
  Oid view = InvalidOid;
  pg::Options options = {};
  pg::OptionMap settings = {};
  bool paused = false;

  bool is_range() const {
    return options.contains("watermark_column") || options.contains("window_column");
  }
  // It does a shard group's share of another load, which alone may run or change it.
  bool is_shard_load() const { return options.contains(kAnchorShard); }
  // One that goes by the target's name.
  bool has_history_table() const;
  // Null if the view holds the query.
  const std::string* query_text() const {
    return pg::find_option<std::string>(options, kQueryText);
  }
  bool operator==(const LoadDefinition&) const = default;
};

std::optional<LoadDefinition> find_definition(Oid target);
std::optional<LoadDefinition> find_definition_of_view(Oid view);
std::vector<LoadDefinition> all_definitions();
[[noreturn]] void refuse_as_no_load(Oid table);
// Also requires ownership of the target.
LoadDefinition require_definition(Oid target);
// The same, and keeps others from running or changing the load until the transaction ends.
LoadDefinition lock_definition(Oid target);

void store_definition(const LoadDefinition& definition);
void remove_definition(Oid target);

// Those of the session that can change a query's result.
pg::OptionMap settings_to_pin();
// Gives the session those that a caller has stated instead.
void apply_stated_settings(const pg::OptionMap& stated, pg::SettingsScope& scope);
void pin_settings(const pg::OptionMap& pinned, pg::SettingsScope& scope);

// Acts as the target's owner, under the load's settings.
class OwnerScope {
 public:
  explicit OwnerScope(const LoadDefinition& definition);

 private:
  pg::RoleScope role_;
  pg::SettingsScope settings_;
};

// `load "schema.table"`, for messages.
std::string describe(Oid target);

}  // namespace incremental_load::load
