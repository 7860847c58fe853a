#include "load/catalog/create.hpp"

#include "capture/bookmark.hpp"
#include "capture/subscription.hpp"
#include "citus/commands.hpp"
#include "load/catalog/alter.hpp"
#include "load/catalog/binding.hpp"
#include "load/catalog/stage_tables.hpp"
#include "load/catalog/target_columns.hpp"
#include "load/catalog/user_query.hpp"
#include "load/fresh/on_commit.hpp"
#include "load/fresh/options.hpp"
#include "load/inspect/cost_notices.hpp"
#include "load/prepare/assumptions.hpp"
#include "load/prepare/indexes.hpp"
#include "load/prepare/rights.hpp"
#include "load/range/blind_spots.hpp"
#include "load/range/last_read.hpp"
#include "load/schedule/cron.hpp"
#include "load/shards/dispatch.hpp"
#include "load/shards/distributed_target.hpp"
#include "merge/options/target_setup.hpp"
#include "merge/target.hpp"
#include "pg/catalog/own_ddl.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <catalog/catalog.h>
#include <catalog/namespace.h>
#include <catalog/partition.h>
#include <utils/timestamp.h>
#include <utils/varlena.h>
}

namespace incremental_load::load {
namespace {

struct TargetName {
  Oid schema;
  std::string table;
  // InvalidOid unless the table exists.
  Oid existing;
};

TargetName resolve_target(const std::string& text) {
  if (List* parts = NIL; !pg::call([&] {
        return SplitIdentifierString(pstrdup(text.c_str()), '.', &parts) && parts != NIL;
      })) {
    throw pg::Error(ERRCODE_INVALID_NAME, "invalid name of a target: " + pg::quoted(text),
                    "Write it as in SQL, such as mart.total or \"Net Sum\".");
  }
  RangeVar* name =
      pg::call(makeRangeVarFromNameList,
               pg::call([&] { return textToQualifiedNameList(cstring_to_text(text.c_str())); }));
  const Oid existing = pg::call([&] { return RangeVarGetRelid(name, NoLock, true); });
  const Oid schema = OidIsValid(existing) ? pg::call(get_rel_namespace, existing)
                                          : pg::call(RangeVarGetCreationNamespace, name);
  if (pg::call(isAnyTempNamespace, schema) || IsCatalogNamespace(schema) ||
      schema == pg::extension_schema()) {
    throw pg::Error(ERRCODE_INVALID_TABLE_DEFINITION,
                    "target " + pg::quoted(text) +
                        " is temporary, or in a schema of the system or the extension",
                    "Put it in a schema of your own.");
  }
  if (!OidIsValid(existing) && citus::is_distributed_schema(schema)) {
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                    "target " + pg::quoted(text) + " would be in a schema that Citus distributes",
                    "Put it in an ordinary schema.");
  }
  return {schema, name->relname, existing};
}

// Each load would undo the other's writes.
void require_no_load_in_family(const merge::Target& target) {
  std::vector<Oid> family = target.tables();
  if (target.relation()->rd_rel->relispartition) {
    std::ranges::copy(pg::oids(pg::call(get_partition_ancestors, target.oid())),
                      std::back_inserter(family));
  }
  for (const Oid table : family) {
    if (table == target.oid() || !find_definition(table)) continue;
    throw pg::Error(
        ERRCODE_DUPLICATE_OBJECT,
        pg::quoted(pg::display_name(target.oid())) + " shares its rows with " + describe(table),
        "Load either a partitioned table or its partitions.");
  }
}

// Returns the load that the table has already.
std::optional<LoadDefinition> prepare_adoption(Oid target) {
  lock_out_committing_writers(target);
  pg::lock_for_loading(target);
  require_no_load_in_family(merge::Target(target));
  std::optional<LoadDefinition> other = find_definition(target);
  if (!other || pg::relation_exists(other->view)) return other;
  drop_load(*other);
  return std::nullopt;
}

merge::Result without_run(Oid target, TimestampTz started_at) {
  return {.target = target,
          .started_at = started_at,
          .duration_us = GetCurrentTimestamp() - started_at};
}

merge::Result replace_load(const LoadDefinition& old, const NewLoad& request,
                           TimestampTz started_at) {
  if (!request.replaces) {
    throw pg::Error(ERRCODE_DUPLICATE_OBJECT, describe(old.target) + " already exists",
                    "Pass replace => true, change it with alter_load, or end it with drop_load.");
  }
  Alteration alteration{
      .query = request.query, .options = request.options, .settings = settings_to_pin()};
  for (const char* name : option_names()) {
    if (!request.options.contains(name)) alteration.reset.emplace_back(name);
  }
  alter_load(old, alteration);
  if (!request.populate) return without_run(old.target, started_at);
  return run(require_definition(old.target), {.as_of = request.as_of});
}

void mention_frozen_adoption(const PlannedLoad& load) {
  if (!load.frozen || merge::Target(load.target()).pages() == 0) return;
  pg::notice("the rows that " + describe(load.target()) + " has already are frozen at once",
             "To make them equal to the query too, run it with thaw => true.");
}

Oid create_target(const TargetName& name, Oid view, const pg::Options& options) {
  std::vector<pg::TableColumn> columns = pg::columns_of(view);
  merge::require_no_managed_column(options, columns);
  std::ranges::move(merge::managed_columns(options), std::back_inserter(columns));
  std::vector<std::string> definitions;
  for (const pg::TableColumn& column : columns) {
    definitions.push_back(pg::sql_column_definition(column));
  }
  // With room on its page, an updated row needs no new index entries.
  pg::execute_utility("CREATE TABLE " + pg::sql_name_in(name.schema, name.table) + " (" +
                      pg::join(definitions, ", ") + ") WITH (fillfactor = 90)");
  return pg::call(get_relname_relid, name.table.c_str(), name.schema);
}

void index_key(const PlannedLoad& load, merge::TargetOrigin origin) {
  const auto error = pg::try_subtransaction([&] {
    merge::create_key_index(load.target(), load.mechanics, load.key_is_not_null, origin);
  });
  // Values too long for a B-tree are found through the drivers' index instead.
  if (error && error->sqlstate() != ERRCODE_PROGRAM_LIMIT_EXCEEDED) throw pg::Error(*error);
}

// With its indexes first, which then need no command of their own on each shard.
void distribute_if_sharded(const LoadDefinition& definition) {
  if (!citus::is_installed()) return;
  const PlannedLoad load = plan_load(definition, {}, Shards::kWherePossible);
  const auto* sharded = load.as<OnShards>();
  if (sharded == nullptr) return;
  finish_target(plan_load(definition, {}, Shards::kAsOneGroup), merge::TargetOrigin::kCreated);
  citus::distribute(definition.target, sharded->column, sharded->beside);
}

}  // namespace

void let_publish(Oid table) {
  if (merge::default_key(table, {})) return;
  pg::execute_utility("ALTER TABLE " + pg::sql_name(table) + " REPLICA IDENTITY FULL");
}

void finish_target(const PlannedLoad& load, merge::TargetOrigin origin) {
  if (load.as<OnShards>() != nullptr) {
    const citus::OneConnectionEach serially;
    finish_target(plan_load(load.definition, {}, Shards::kAsOneGroup), origin);
    distributed_history(load.mechanics);
    return;
  }
  index_key(load, origin);
  if (origin == merge::TargetOrigin::kCreated) let_publish(load.target());
  index_target(load);
  merge::prepare_history(load.target(), load.mechanics);
}

// The primary key serves only if the query fills it, which it does not for a serial one.
void choose_key(LoadDefinition& definition, bool from_primary_key) {
  if (definition.options.contains("key")) return;
  const std::vector<pg::TableColumn> columns = pg::columns_of(definition.view);
  const auto is_filled = [&](const std::string& name) {
    return pg::find_column(columns, name) != nullptr;
  };
  const auto primary = merge::default_key(definition.target, definition.options);
  if (from_primary_key && primary && std::ranges::all_of(*primary, is_filled)) {
    definition.options["key"] = *primary;
  } else if (const auto derived = derive_key(definition)) {
    definition.options["key"] = *derived;
    definition.options[kKeyIsDerived] = "true";
  }
}

merge::Result create_load(const NewLoad& request) {
  const TimestampTz started_at = GetCurrentTimestamp();
  const citus::OneConnectionEach serially;
  pg::SettingsScope stated;
  const TargetName name = resolve_target(request.target);
  apply_stated_settings(request.settings, stated);
  const bool is_new = !OidIsValid(name.existing);
  if (const auto old = is_new ? std::nullopt : prepare_adoption(name.existing))
    return replace_load(*old, request, started_at);

  LoadDefinition definition{name.existing, InvalidOid, request.options, settings_to_pin()};
  bind_query(definition, analyse_load_query(request.query), request.query, name.table,
             is_new ? GetUserId() : pg::relation_owner(name.existing));
  if (is_new) definition.target = create_target(name, definition.view, request.options);
  pg::lock_for_loading(definition.target);

  const auto origin = is_new ? merge::TargetOrigin::kCreated : merge::TargetOrigin::kAdopted;
  // No load can read a table that is new. Its history table may be older.
  const Cycles cycles =
      is_new && !definition.has_history_table() ? Cycles::kRuledOut : Cycles::kPossible;
  {
    const OwnerScope as_owner(definition);
    check_assumptions(definition);
    note_frozen_owners(definition);
    choose_key(definition, true);
    if (is_new) definition.options[kOwnsKeyIndex] = "true";
    note_made_columns(definition, is_new || request.target_was_made_from_query);
    if (is_new) distribute_if_sharded(definition);
    const std::shared_ptr<const PlannedLoad> load = cached_plan(definition, {}, cycles);
    require_rights(*load);
    store_definition(definition);
    begin_freshness(definition);
    mention_costs(*load);
    mention_blind_spots(*load);
    check_lookback(*load);
    mention_frozen_adoption(*load);
    if (!request.populate) {
      capture::subscribe(definition.target, load->sources.interests);
      note_tracking(definition);
      finish_target(*load, origin);
      set_up_shards(*load);
      return without_run(definition.target, started_at);
    }
    // Or its shards would make indexes that Citus does not know of.
    if (load->as<OnShards>() != nullptr) finish_target(*load, merge::TargetOrigin::kAdopted);
  }
  Run run(definition,
          {.as_of = request.as_of, .target_is_new = is_new, .cycles = Cycles::kRuledOut});
  run.refresh();
  // Indexes are built faster than they are filled.
  if (run.load().as<OnShards>() == nullptr) finish_target(run.load(), origin);
  return run.finish();
}

void end_load(const LoadDefinition& definition) {
  remove_definition(definition.target);
  if (pg::relation_exists(definition.target)) remove_jobs(pg::sql_name(definition.target));
  forget_range_read(definition.target);
  capture::forget_subscriber(definition.target);
}

void drop_load(const LoadDefinition& definition) {
  end_load(definition);
  drop_stages_except(definition.target, {});
  if (pg::relation_exists(definition.view))
    pg::execute_own_ddl("DROP VIEW " + pg::sql_name(definition.view));
  citus::drop_anchors_except(definition.target);
  // A piece's table is ours.
  if (pg::call(get_rel_namespace, definition.target) == pg::extension_schema())
    pg::execute_own_ddl("DROP TABLE " + pg::sql_name(definition.target));
}

}  // namespace incremental_load::load
