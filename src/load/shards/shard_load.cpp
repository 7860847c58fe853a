#include "load/shards/shard_load.hpp"

#include "capture/trigger_catalog.hpp"
#include "citus/catalog.hpp"
#include "load/catalog/binding.hpp"
#include "load/catalog/create.hpp"
#include "load/catalog/stage_tables.hpp"
#include "load/catalog/target_columns.hpp"
#include "load/catalog/user_query.hpp"
#include "load/prepare/rights.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <storage/proc.h>
}

namespace incremental_load::load {
namespace {

constexpr const char* kJobDigest = "job_digest";

// Under the settings that the planner prints for.
std::pair<Query*, std::string> query_over_shards(const Job& job, AnchorShard anchor) {
  std::string text = job.texts.front();
  for (size_t i = 0; i < job.tables.size(); ++i)
    text += pg::sql_name(citus::shard_beside(anchor.number, job.tables[i])) + job.texts[i + 1];
  pg::SettingsScope settings;
  settings.set_for_generated_sql();
  return {analyse_select(text, "the query"), text};
}

std::string name_of_piece(const Job& job, AnchorShard anchor) {
  return "piece_" + std::to_string(anchor.table) + "_" + job.digest;
}

Oid create_piece_table(const Job& job, AnchorShard anchor, const Query& query) {
  std::vector<std::string> columns;
  for (const pg::TableColumn& column : storable_columns(query))
    columns.push_back(pg::sql_column_definition(column));
  return create_hidden_table("incremental_load." + name_of_piece(job, anchor),
                             "(" + pg::join(columns, ", ") + ") WITH (fillfactor = 90)",
                             GetUserId());
}

bool is_reached_through(const LoadDefinition& load, Oid anchor) {
  const auto* own = pg::find_option<std::string>(load.options, kAnchorShard);
  return own != nullptr && *own == std::to_string(anchor);
}

LoadDefinition create_shard_load(const Job& job, const pg::OptionMap& settings, AnchorShard anchor,
                                 Oid target) {
  const auto [query, text] = query_over_shards(job, anchor);
  if (!OidIsValid(target)) target = create_piece_table(job, anchor, *query);
  pg::lock_for_loading(target);
  LoadDefinition load{target, InvalidOid, options_for_shard(job, anchor)};
  load.options[kAnchorShard] = std::to_string(anchor.table);
  load.options[kJobDigest] = job.digest;
  {
    pg::SettingsScope stated;
    apply_stated_settings(settings, stated);
    load.settings = settings_to_pin();
  }
  bind_query(load, query, text, pg::call(get_rel_name, target), pg::relation_owner(target));
  const OwnerScope as_owner(load);
  note_frozen_owners(load);
  if (job.target.empty()) choose_key(load, false);
  note_made_columns(load, job.target.empty());
  store_definition(load);
  return load;
}

// Citus has copied them here, if it has distributed a source of a load with its triggers.
void drop_triggers_without_rows(const Job& job) {
  std::vector<std::string> names = job.tables;
  if (!job.target.empty()) names.push_back(job.target);
  for (const std::string& name : names) {
    const Oid table = DatumGetObjectId(pg::parse_value(name, REGCLASSOID));
    for (const auto kind : {capture::ChannelKind::kSource, capture::ChannelKind::kTarget}) {
      const capture::Channel channel{table, kind};
      if (capture::find_trigger(table, channel) && capture::subscribers(channel).empty())
        capture::drop_trigger(channel);
    }
  }
}

}  // namespace

AnchorShard AnchorShard::of(Oid table) {
  pg::require_ownership(table);
  const std::optional<int64> number = citus::shard_number(pg::call(get_rel_name, table));
  if (number && citus::is_installed()) return {table, *number};
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, pg::quoted(pg::display_name(table)) + " is no shard",
                  "Do not call this routine yourself.");
}

// Any other would be one of those that a load notes for itself, and trusts.
pg::Options options_for_shard(const Job& job, AnchorShard anchor) {
  pg::Options options = job.options;
  std::erase_if(options, [](const auto& option) {
    return std::ranges::count(merge::kMechanicsOptions, option.first) == 0 &&
           option.first != kFrozenWhere && option.first != kAssumeImmutable;
  });
  if (!job.history.empty())
    options[merge::kHistoryShard] = std::to_string(citus::shard_beside(anchor.number, job.history));
  return options;
}

LoadDefinition shard_load_for(const Job& job, const pg::OptionMap& settings, AnchorShard anchor) {
  Oid target = job.target.empty() ? pg::find_own_relation(name_of_piece(job, anchor).c_str())
                                  : citus::shard_beside(anchor.number, job.target);
  if (OidIsValid(target)) {
    pg::require_ownership(target);
    pg::lock_for_loading(target);
    if (std::optional<LoadDefinition> load = find_definition(target)) {
      const auto* digest = pg::find_option<std::string>(load->options, kJobDigest);
      if (is_reached_through(*load, anchor.table) && digest != nullptr && *digest == job.digest &&
          pg::relation_exists(load->view)) {
        return std::move(*load);
      }
      drop_load(*load);
      if (job.target.empty()) target = InvalidOid;
    }
  }
  return create_shard_load(job, settings, anchor, target);
}

void set_up_shard_loads(const Errand& errand, AnchorShard anchor) {
  // Shorter than the time after which a writer would be ended for a deadlock with us.
  pg::SettingsScope settings;
  settings.set("lock_timeout", std::to_string(std::max(DeadlockTimeout / 2, 1)));
  std::set<Oid> wanted;
  for (const Job& job : errand.jobs) {
    drop_triggers_without_rows(job);
    const LoadDefinition definition = shard_load_for(job, errand.settings, anchor);
    wanted.insert(definition.target);
    if (capture::find_bookmark(definition.target)) continue;
    const OwnerScope as_owner(definition);
    const std::shared_ptr<const PlannedLoad> load = cached_plan(definition, {}, Cycles::kRuledOut);
    require_rights(*load);
    capture::subscribe(definition.target, load->sources.interests);
  }
  for (const LoadDefinition& load : all_definitions()) {
    if (is_reached_through(load, anchor.table) && !wanted.contains(load.target)) drop_load(load);
  }
}

std::multimap<int64, LoadDefinition> all_shard_loads() {
  std::multimap<int64, LoadDefinition> loads;
  for (LoadDefinition& load : all_definitions()) {
    const auto* anchor = pg::find_option<std::string>(load.options, kAnchorShard);
    const char* name =
        anchor != nullptr ? pg::call(get_rel_name, Oid(std::stoul(*anchor))) : nullptr;
    if (name != nullptr) loads.emplace(citus::shard_number(name).value_or(0), std::move(load));
  }
  return loads;
}

void drop_shard_loads_if_anchor(Oid table, const std::string& name) {
  // The name is qualified, and may be quoted.
  const std::string_view bare = std::string_view(name).substr(0, name.find_last_not_of('"') + 1);
  if (!citus::is_installed() || !citus::shard_number(bare)) return;
  for (const LoadDefinition& load : all_definitions()) {
    if (!is_reached_through(load, table)) continue;
    pg::lock_for_loading(load.target);
    drop_load(load);
  }
}

}  // namespace incremental_load::load
