#include "load/catalog/alter.hpp"

#include "capture/bookmark.hpp"
#include "citus/commands.hpp"
#include "load/catalog/binding.hpp"
#include "load/catalog/create.hpp"
#include "load/catalog/stored_rows.hpp"
#include "load/catalog/target_columns.hpp"
#include "load/catalog/user_query.hpp"
#include "load/fresh/on_commit.hpp"
#include "load/inspect/cost_notices.hpp"
#include "load/prepare/assumptions.hpp"
#include "load/prepare/rights.hpp"
#include "load/range/blind_spots.hpp"
#include "load/range/last_read.hpp"

extern "C" {
#include <catalog/dependency.h>
}

namespace incremental_load::load {
namespace {

void change_options(pg::Options& options, const Alteration& request) {
  const std::vector<const char*> names = option_names();
  const std::vector<std::string> valid(names.begin(), names.end());
  for (const std::string& given : request.reset) {
    const std::string name = pg::lower_case(given);
    if (std::ranges::count(valid, name) == 0) {
      throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                      "unknown option in reset: " + pg::quoted(given),
                      "Valid ones are " + pg::join(valid, ", ") + ".");
    }
    if (request.options.contains(name)) {
      throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                      "option " + pg::quoted(name) + " is both given and reset",
                      "Do one or the other.");
    }
    options.erase(name);
  }
  if (request.query && options.contains(kKeyIsDerived)) options.erase("key");
  if (!options.contains("key") || request.options.contains("key")) options.erase(kKeyIsDerived);
  for (const auto& [name, value] : request.options) options[name] = value;
}

// Those of the options that bear on what the target holds, in one spelling.
pg::Options options_for_rows(const LoadDefinition& definition) {
  static const std::set<std::string> kHarmless = {
      "max_inserts", "max_updates", "max_deletes", "max_rejects", kBind, kTargetLag, kOnCommit};
  const pg::OptionMap defaults = {
      {"on_change", "update"},
      {"history", "none"},
      {"on_bad_row", "error"},
      {"on_missing", definition.options.contains("on_change") ? "" : "delete"}};
  pg::Options options;
  for (const std::string name : option_names()) {
    const auto given = definition.options.find(name);
    if (given == definition.options.end() || kHarmless.contains(name)) continue;
    if (!defaults.contains(name)) {
      options.insert(*given);
    } else if (const std::string word = pg::lower_case(std::get<std::string>(given->second));
               word != defaults.at(name)) {
      options.emplace(name, word);
    }
  }
  return options;
}

// What a new search_path changes shows in the query, and in the facts of its functions.
bool mention_new_settings(const LoadDefinition& old, const LoadDefinition& next) {
  std::vector<std::string> changes;
  for (const auto& [name, value] : next.settings) {
    const auto before = old.settings.find(name);
    if (name != "search_path" && (before == old.settings.end() || before->second != value))
      changes.push_back(name + " = " + pg::sql_literal(value));
  }
  if (changes.empty()) return false;
  pg::notice(describe(old.target) + " runs under " + pg::join(changes, ", ") + " from now on",
             "To keep what it had, pass that in the argument settings.");
  return true;
}

// Gives `next` the requested query, or the old one in its new binding. Returns whether it differs.
bool change_query(const LoadDefinition& old, LoadDefinition& next, const Alteration& request) {
  const bool is_bound_anew = binding_of(old.options) != binding_of(next.options);
  if (!request.query && !is_bound_anew) return false;
  std::string text = request.query.value_or("");
  Query* query = request.query ? analyse_load_query(text) : nullptr;
  if (request.query) next.settings["search_path"] = settings_to_pin().at("search_path");
  bool is_same = true;
  {
    const OwnerScope as_owner(old);
    if (request.query) {
      is_same = has_same_query(old, query);
    } else {
      text = text_of_query(old);
      query = old.query_text() != nullptr ? query_of(old) : analyse_select(text, "the query");
    }
  }
  // A query that is text may have other columns than its view by now.
  if (is_same && !is_bound_anew && have_same_columns(old.view, *query)) {
    note_names(next, query, text);
  } else {
    bind_query(next, query, text, pg::call(get_rel_name, old.target),
               pg::relation_owner(old.target));
  }
  return !is_same;
}

// What a unique index on the key covers. Empty for a bag.
std::set<std::string> unique_columns(const LoadDefinition& definition) {
  const auto* key = pg::find_option<pg::OptionList>(definition.options, "key");
  if (key == nullptr) return {};
  std::vector<std::string> names = *key;
  for (const pg::TableColumn& managed : merge::version_columns(definition.options)) {
    if (managed.not_null && managed.type == TIMESTAMPTZOID) names.push_back(managed.name);
  }
  const std::vector<pg::TableColumn> stored = pg::columns_of(definition.target);
  std::set<std::string> columns;
  for (const std::string& name : names) {
    if (const pg::TableColumn* column = pg::find_column(stored, name)) columns.insert(column->name);
  }
  return columns;
}

std::optional<Oid> find_unique_index(Oid table, const std::set<std::string>& columns) {
  const pg::OpenRelation relation(table, AccessShareLock);
  for (const Oid id : pg::oids(pg::call(RelationGetIndexList, relation.get()))) {
    const pg::OpenRelation index(id, AccessShareLock);
    std::set<std::string> names;
    for (int i = 0; i < index->rd_index->indnatts; ++i) {
      const AttrNumber number = index->rd_index->indkey.values[i];
      names.insert(number > 0 ? pg::call(get_attname, table, number, false) : "");
    }
    if (index->rd_index->indisunique && names == columns) return id;
  }
  return std::nullopt;
}

// The unique index that create_load made for the old key would refuse the rows of the new one.
void retire_key_index(const LoadDefinition& old, LoadDefinition& next) {
  const std::set<std::string> columns = unique_columns(old);
  if (!old.options.contains(kOwnsKeyIndex) || columns == unique_columns(next)) return;
  next.options.erase(kOwnsKeyIndex);
  const std::optional<Oid> index = find_unique_index(old.target, columns);
  if (!index) return;
  const std::string name = pg::call(get_rel_name, *index);
  pg::notice("dropping index " + pg::quoted(name) + ", which enforced the former key of " +
             describe(old.target));
  if (!OidIsValid(pg::call(get_index_constraint, *index))) {
    return pg::execute_utility("DROP INDEX " + pg::sql_name(*index));
  }
  const std::string alter = "ALTER TABLE " + pg::sql_name(old.target);
  pg::execute_utility(alter + " DROP CONSTRAINT " + pg::sql_identifier(name));
  let_publish(old.target);
  for (const std::string& column : columns) {
    pg::execute_utility(alter + " ALTER COLUMN " + pg::sql_identifier(column) + " DROP NOT NULL");
  }
}

LoadDefinition with_current_names(const LoadDefinition& definition) {
  const OwnerScope as_owner(definition);
  return follow_names(definition);
}

// Other options leave a range load where it stands.
pg::Options range_columns(const LoadDefinition& definition) {
  pg::Options options = definition.options;
  std::erase_if(options, [](const auto& option) {
    return option.first != "watermark_column" && option.first != "window_column";
  });
  return options;
}

void change_definition(const LoadDefinition& stored, const Alteration& request) {
  if (!request.query && request.options.empty() && request.reset.empty()) {
    LoadDefinition paused = stored;
    paused.paused = request.paused.value_or(stored.paused);
    return store_definition(paused);
  }
  const LoadDefinition old = request.query ? stored : with_current_names(stored);
  LoadDefinition next = old;
  next.paused = request.paused.value_or(old.paused);
  next.settings = request.settings.value_or(old.settings);
  change_options(next.options, request);
  if (!request.query && next.options == old.options) return store_definition(next);
  const bool has_new_query = change_query(old, next, request);

  const OwnerScope as_owner(next);
  give_to(next.view, GetUserId());
  if (request.options.contains(kAssumeImmutable)) check_assumptions(next);
  require_no_stranded_versions(old, next);
  const std::vector<pg::TableColumn> stored_before = pg::columns_of(old.target);
  if (next.view != old.view) fit_target_to_query(old, next);
  if (request.options.contains(kFrozenWhere) || !next.options.contains(kFrozenWhere))
    note_frozen_owners(next);
  // A primary key that came from the old key says nothing about the new one.
  choose_key(next, !old.options.contains(kOwnsKeyIndex));
  if (next == old) return;
  retire_key_index(old, next);
  store_definition(next);
  if (next.view != old.view) replace_query_view(old.view, next.view);

  const std::shared_ptr<const PlannedLoad> load = cached_plan(next, {});
  require_rights(*load);
  const bool has_new_rows = mention_new_settings(old, next) || has_new_query;
  if (!has_new_rows && options_for_rows(old) == options_for_rows(next)) return;
  mention_costs(*load);
  review_stored_rows(old, stored_before, *load);
  if (has_new_rows || range_columns(old) != range_columns(next)) {
    forget_range_read(old.target);
    mention_blind_spots(*load);
  }
  check_lookback(*load);
  finish_target(*load, merge::TargetOrigin::kAdopted);
  move_open_end(old, *load);
  capture::spoil_bookmark(old.target, "the load was altered");
}

}  // namespace

void alter_load(const LoadDefinition& stored, const Alteration& request) {
  const citus::OneConnectionEach serially;
  change_definition(stored, request);
  begin_freshness(find_definition(stored.target).value());
}

}  // namespace incremental_load::load
