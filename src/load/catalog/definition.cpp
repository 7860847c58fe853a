#include "load/catalog/definition.hpp"

#include "citus/local_views.hpp"
#include "load/catalog/definition_rule.hpp"
#include "load/fresh/options.hpp"
#include "merge/options/mechanics.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_namespace.h>
}

namespace incremental_load::load {
namespace {

constexpr const char* kTable = "load_definition";

constexpr std::array kPinnedSettings = {"TimeZone",
                                        "timezone_abbreviations",
                                        "DateStyle",
                                        "IntervalStyle",
                                        "bytea_output",
                                        "extra_float_digits",
                                        "lc_monetary",
                                        "lc_numeric",
                                        "lc_time",
                                        "default_text_search_config",
                                        "xmlbinary",
                                        "xmloption",
                                        "quote_all_identifiers",
                                        "array_nulls",
                                        "standard_conforming_strings",
                                        "transform_null_equals"};

pg::OwnTable::Search of_target(Oid target) {
  return {"load_definition_pkey", {{"target", ObjectIdGetDatum(target)}}};
}

std::vector<LoadDefinition> read(const pg::OwnTable::Search& search) {
  std::vector<LoadDefinition> found;
  pg::OwnTable(kTable, AccessShareLock).scan(search, [&](const pg::OwnTable::Row& row) {
    found.push_back({DatumGetObjectId(row.get("target")), DatumGetObjectId(row.get("query_view")),
                     pg::options_from_jsonb(row.get("options")),
                     pg::option_map_from_jsonb(row.get("settings"), "settings"),
                     DatumGetBool(row.get("paused"))});
  });
  return found;
}

std::optional<LoadDefinition> read_one(const pg::OwnTable::Search& search) {
  std::vector<LoadDefinition> found = read(search);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

// The bodies of the query's functions are looked up under it. Nothing can hide what is built in.
std::string safe_search_path() {
  std::string path = "pg_catalog";
  for (const Oid schema : pg::oids(pg::call(fetch_search_path, false))) {
    if (schema == PG_CATALOG_NAMESPACE || pg::call(isAnyTempNamespace, schema)) continue;
    path += ", " + pg::sql_identifier(pg::call(get_namespace_name, schema));
  }
  return path + ", pg_temp";
}

}  // namespace

std::vector<const char*> option_names() {
  std::vector<const char*> names(merge::kMechanicsOptions.begin(), merge::kMechanicsOptions.end());
  names.insert(names.end(), kRangeOptions.begin(), kRangeOptions.end());
  names.insert(names.end(), {kAssumeImmutable, kFrozenWhere, kBind, kTargetLag, kOnCommit});
  return names;
}

bool LoadDefinition::has_history_table() const {
  const auto* history = pg::find_option<std::string>(options, "history");
  return history != nullptr && pg::lower_case(*history) == "table" && !is_shard_load();
}

std::optional<LoadDefinition> find_definition(Oid target) { return read_one(of_target(target)); }

std::optional<LoadDefinition> find_definition_of_view(Oid view) {
  return read_one({"load_definition_query_view_key", {{"query_view", ObjectIdGetDatum(view)}}});
}

std::vector<LoadDefinition> all_definitions() {
  std::vector<LoadDefinition> all = read({"load_definition_pkey"});
  // Event triggers can be turned off, so a definition may outlive its relations.
  std::erase_if(all, [](const LoadDefinition& each) {
    return !pg::relation_exists(each.target) || !pg::relation_exists(each.view);
  });
  return all;
}

void refuse_as_no_load(Oid table) {
  throw pg::Error(ERRCODE_UNDEFINED_OBJECT,
                  pg::quoted(pg::display_name(table)) + " is not the target of a load",
                  "The view incremental_load.loads lists yours; create_load makes one.");
}

LoadDefinition require_definition(Oid target) {
  pg::require_ownership(target);
  std::optional<LoadDefinition> found = find_definition(target);
  if (!found || !pg::relation_exists(found->view)) refuse_as_no_load(target);
  if (found->is_shard_load()) {
    throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                    describe(target) + " is a shard's share of another load",
                    "Call this for that load, on the coordinator.");
  }
  return std::move(*found);
}

LoadDefinition lock_definition(Oid target) {
  pg::require_ownership(target);
  pg::lock_for_loading(target);
  return require_definition(target);
}

void store_definition(const LoadDefinition& definition) {
  const pg::Options settings(definition.settings.begin(), definition.settings.end());
  pg::OwnTable(kTable, RowExclusiveLock)
      .upsert(of_target(definition.target), {{"target", ObjectIdGetDatum(definition.target)},
                                             {"query_view", ObjectIdGetDatum(definition.view)},
                                             {"options", pg::options_to_jsonb(definition.options)},
                                             {"settings", pg::options_to_jsonb(settings)},
                                             {"paused", BoolGetDatum(definition.paused)}});
  write_definition_rule(definition);
  if (!definition.is_shard_load()) citus::keep_local(definition.view);
  note_definition(definition.target, &definition);
}

void remove_definition(Oid target) {
  pg::OwnTable(kTable, RowExclusiveLock).remove_all(of_target(target));
  note_definition(target, nullptr);
}

pg::OptionMap settings_to_pin() {
  pg::OptionMap settings = {{"search_path", safe_search_path()}};
  for (const char* name : kPinnedSettings) settings[name] = pg::current_setting(name);
  return settings;
}

void apply_stated_settings(const pg::OptionMap& stated, pg::SettingsScope& scope) {
  std::vector<std::string> valid(kPinnedSettings.begin(), kPinnedSettings.end());
  valid.emplace_back("search_path");
  for (const auto& [name, value] : stated) {
    if (std::ranges::count(valid, pg::lower_case(name), pg::lower_case) == 0) {
      throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                      "a load does not keep the setting " + pg::quoted(name),
                      "It keeps " + pg::join(valid, ", ") + ".");
    }
    scope.set(name.c_str(), value);
  }
}

void pin_settings(const pg::OptionMap& pinned, pg::SettingsScope& scope) {
  for (const auto& [name, value] : pinned) scope.set(name.c_str(), value);
  scope.set("row_security", "on");
}

OwnerScope::OwnerScope(const LoadDefinition& definition)
    : role_(pg::relation_owner(definition.target)) {
  pin_settings(definition.settings, settings_);
}

std::string describe(Oid target) {
  return OidIsValid(target) ? "load " + pg::quoted(pg::display_name(target)) : "the query";
}

}  // namespace incremental_load::load
