#include "capture/trigger_catalog.hpp"

#include "citus/commands.hpp"
#include "pg/catalog/catalog_scan.hpp"
#include "pg/catalog/own_ddl.hpp"
#include "pg/catalog/own_table.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_proc.h>
#include <catalog/pg_trigger.h>
#include <commands/trigger.h>
}

namespace incremental_load::capture {
namespace {

const char* function_name(ChannelKind kind) {
  return kind == ChannelKind::kSource ? "capture" : "watch";
}

constexpr const char* kTruncateFunction = "on_truncate";

Oid trigger_function(const char* name) {
  const Oid schema = pg::extension_schema();
  return pg::call([&] {
    return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                           PointerGetDatum(buildoidvector(nullptr, 0)), ObjectIdGetDatum(schema));
  });
}

Oid trigger_function(ChannelKind kind) { return trigger_function(function_name(kind)); }

const FormData_pg_trigger& form_of(HeapTuple tuple) {
  return *reinterpret_cast<Form_pg_trigger>(GETSTRUCT(tuple));
}

constexpr int kEachRow =
    TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;
constexpr int kBeforeTruncate = TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE;

bool fires_every_time(HeapTuple tuple, int type) {
  const FormData_pg_trigger& form = form_of(tuple);
  return form.tgtype == type && form.tgconstraint == InvalidOid && form.tgattr.dim1 == 0 &&
         heap_attisnull(tuple, Anum_pg_trigger_tgqual, nullptr);
}

std::string version_of(HeapTuple tuple) {
  return std::to_string(HeapTupleHeaderGetRawXmin(tuple->t_data)) + "." +
         std::to_string(ItemPointerGetBlockNumber(&tuple->t_self)) + "." +
         std::to_string(ItemPointerGetOffsetNumber(&tuple->t_self));
}

std::string unused_name(std::string name, const std::vector<Oid>& tables) {
  const auto is_taken = [&](Oid table) {
    return pg::call(get_trigger_oid, table, name.c_str(), true) != InvalidOid;
  };
  while (std::ranges::any_of(tables, is_taken)) name += "_";
  return name;
}

// A table can be a source both by itself and as a partition, so the name says whose trigger it is.
std::string unused_name(Channel channel) {
  std::string name = std::string("incremental_load_") + function_name(channel.kind);
  if (pg::call(get_rel_relkind, channel.table) == RELKIND_PARTITIONED_TABLE) {
    name += "_" + std::to_string(channel.table);
  }
  return unused_name(std::move(name), channel_tables(channel));
}

bool misses_replicated_writes(const TriggerState& trigger) {
  return trigger.enabled != TRIGGER_FIRES_ALWAYS && trigger.enabled != TRIGGER_DISABLED;
}

void let_fire_always(Oid table, const std::optional<TriggerState>& trigger) {
  if (!trigger || !misses_replicated_writes(*trigger)) return;
  const pg::OpenRelation relation(table, ShareRowExclusiveLock);
  // ALTER TABLE would refuse a table that the calling statement reads.
  pg::call([&] {
#if PG_VERSION_NUM >= 160000
    EnableDisableTrigger(relation.get(), trigger->name.c_str(), InvalidOid, TRIGGER_FIRES_ALWAYS,
                         false, false, ShareRowExclusiveLock);
#else
    EnableDisableTriggerNew(relation.get(), trigger->name.c_str(), TRIGGER_FIRES_ALWAYS, false,
                            false, ShareRowExclusiveLock);
#endif
    CommandCounterIncrement();
  });
}

// Adds the trigger if it is one of the kind, so that they stay in the order of their OIDs.
void note_trigger(HeapTuple tuple, Oid function, int type, std::vector<TriggerState>& triggers) {
  const FormData_pg_trigger& form = form_of(tuple);
  if (form.tgfoid != function || !fires_every_time(tuple, type)) return;
  const Oid origin = form.tgparentid == InvalidOid ? form.tgrelid : trigger_origin(form.tgparentid);
  triggers.insert(
      std::ranges::upper_bound(triggers, form.oid, {}, &TriggerState::id),
      {form.oid, NameStr(form.tgname), origin, form.tgenabled, version_of(tuple),
       HeapTupleHeaderGetXmin(tuple->t_data), HeapTupleHeaderGetRawXmin(tuple->t_data)});
}

void scan_triggers(Oid table, const pg::CatalogVisitor& visit) {
  pg::scan_catalog(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, table,
                   visit);
}

std::vector<TriggerState> triggers_calling(Oid function, int type, Oid table) {
  std::vector<TriggerState> triggers;
  scan_triggers(table, [&](HeapTuple tuple) { note_trigger(tuple, function, type, triggers); });
  return triggers;
}

std::optional<TriggerState> first_from(Oid origin, std::vector<TriggerState> triggers) {
  const auto found = std::ranges::find(triggers, origin, &TriggerState::origin);
  return found == triggers.end() ? std::nullopt : std::optional(std::move(*found));
}

bool has_own_rows(Oid table) { return pg::call(get_rel_relkind, table) == RELKIND_RELATION; }

// If Citus has distributed the table with its triggers, the shards' copies serve their own loads.
void drop(const TriggerState& trigger, Oid table) {
  const citus::LocalCommands here_only;
  pg::execute_own_ddl("DROP TRIGGER " + pg::sql_identifier(trigger.name) + " ON " +
                      pg::sql_name(table));
}

}  // namespace

Oid trigger_origin(Oid trigger) {
  Oid table = InvalidOid;
  while (trigger != InvalidOid) {
    pg::scan_catalog(TriggerRelationId, TriggerOidIndexId, Anum_pg_trigger_oid,
                     std::exchange(trigger, InvalidOid), [&](HeapTuple tuple) {
                       table = form_of(tuple).tgrelid;
                       trigger = form_of(tuple).tgparentid;
                     });
  }
  return table;
}

std::vector<TriggerState> triggers_on(Oid table, ChannelKind kind) {
  return triggers_calling(trigger_function(kind), kEachRow, table);
}

std::optional<TriggerState> find_truncate_trigger(Oid table) {
  return first_from(table,
                    triggers_calling(trigger_function(kTruncateFunction), kBeforeTruncate, table));
}

std::optional<TriggerState> find_trigger(Oid table, Channel channel) {
  return first_from(channel.table, triggers_on(table, channel.kind));
}

ChannelTriggers find_triggers(Oid table, Channel channel) {
  const Oid row_function = trigger_function(channel.kind);
  const Oid truncate_function = trigger_function(kTruncateFunction);
  std::vector<TriggerState> on_rows;
  std::vector<TriggerState> on_truncate;
  scan_triggers(table, [&](HeapTuple tuple) {
    note_trigger(tuple, row_function, kEachRow, on_rows);
    note_trigger(tuple, truncate_function, kBeforeTruncate, on_truncate);
  });
  return {first_from(channel.table, std::move(on_rows)), first_from(table, std::move(on_truncate))};
}

std::optional<Oid> only_watching_trigger(Oid table) {
  const pg::OpenRelation relation(table, AccessShareLock);
  const TriggerDesc* all = relation->trigdesc;
  if (all == nullptr || relation->rd_rel->relhassubclass || relation->rd_rel->relispartition)
    return std::nullopt;
  const std::span triggers(all->triggers, all->numtriggers);
  const Oid function = trigger_function(ChannelKind::kTarget);
  if (std::ranges::count(triggers, function, &Trigger::tgfoid) != 1) return std::nullopt;
  return std::ranges::find(triggers, function, &Trigger::tgfoid)->tgoid;
}

std::vector<Oid> channel_tables(Channel channel) {
  const pg::OpenRelation table(channel.table, AccessShareLock);
  if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE) return {channel.table};
  return pg::with_descendants(channel.table);
}

bool trigger_is_set(Channel channel) {
  return std::ranges::all_of(channel_tables(channel), [&](Oid table) {
    const auto [on_rows, on_truncate] = find_triggers(table, channel);
    if (on_rows ? misses_replicated_writes(*on_rows) : table == channel.table) return false;
    return on_truncate ? !misses_replicated_writes(*on_truncate) : !has_own_rows(table);
  });
}

void ensure_trigger(Channel channel) {
  if (!find_trigger(channel.table, channel)) {
    pg::execute_own_ddl("CREATE TRIGGER " + unused_name(channel) +
                        " AFTER INSERT OR UPDATE OR DELETE ON " + pg::sql_name(channel.table) +
                        " FOR EACH ROW EXECUTE FUNCTION incremental_load." +
                        function_name(channel.kind) + "()");
  }
  for (const Oid table : channel_tables(channel)) {
    let_fire_always(table, find_trigger(table, channel));
    if (has_own_rows(table)) ensure_truncate_trigger(table);
  }
}

void ensure_truncate_trigger(Oid table) {
  if (!find_truncate_trigger(table)) {
    pg::execute_own_ddl("CREATE TRIGGER " + unused_name("incremental_load_truncate", {table}) +
                        " BEFORE TRUNCATE ON " + pg::sql_name(table) +
                        " EXECUTE FUNCTION incremental_load." + kTruncateFunction + "()");
  }
  let_fire_always(table, find_truncate_trigger(table));
}

void drop_trigger(Channel channel) {
  if (const std::optional<TriggerState> trigger = find_trigger(channel.table, channel))
    drop(*trigger, channel.table);
  if (pg::relation_exists(channel.table)) drop_idle_truncate_triggers(channel_tables(channel));
}

void drop_idle_truncate_triggers(const std::vector<Oid>& tables) {
  for (const Oid table : tables) {
    const std::optional<TriggerState> trigger = find_truncate_trigger(table);
    if (trigger && triggers_on(table, ChannelKind::kSource).empty() &&
        triggers_on(table, ChannelKind::kTarget).empty()) {
      drop(*trigger, table);
    }
  }
}

std::vector<Oid> tables_with_truncate_triggers() {
  std::vector<Oid> tables;
  const Oid function = trigger_function(kTruncateFunction);
  pg::scan_catalog(TriggerRelationId, [&](HeapTuple tuple) {
    if (form_of(tuple).tgfoid == function) tables.push_back(form_of(tuple).tgrelid);
  });
  return tables;
}

std::vector<Channel> channels_with_triggers() {
  std::vector<Channel> channels;
  const Oid capture = trigger_function(ChannelKind::kSource);
  const Oid watch = trigger_function(ChannelKind::kTarget);
  pg::scan_catalog(TriggerRelationId, [&](HeapTuple tuple) {
    const FormData_pg_trigger& form = form_of(tuple);
    if (form.tgparentid != InvalidOid) return;
    if (form.tgfoid == capture) channels.push_back({form.tgrelid, ChannelKind::kSource});
    if (form.tgfoid == watch) channels.push_back({form.tgrelid, ChannelKind::kTarget});
  });
  return channels;
}

}  // namespace incremental_load::capture
