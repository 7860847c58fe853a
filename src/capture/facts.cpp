#include "capture/facts.hpp"

#include "capture/log/position.hpp"
#include "capture/trigger_catalog.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/catalog/type_definition.hpp"
#include "pg/statement/table_scan.hpp"
#include "pg/statement/trigger_batch.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_trigger.h>
#include <commands/trigger.h>
#include <common/hashfn.h>
}

namespace incremental_load::capture {
namespace {

// An unlogged table loses its rows in a crash, and so does the unlogged table that holds this.
std::string crash_token() {
  const pg::OwnTable tokens("crash_token", RowExclusiveLock);
  std::optional<uint64> oldest;
  tokens.scan({}, [&](const pg::OwnTable::Row& row) {
    oldest = std::min(oldest.value_or(UINT64_MAX), DatumGetUInt64(row.get("token")));
  });
  if (!oldest) {
    oldest = current_full_xid();
    tokens.insert({{"token", UInt64GetDatum(*oldest)}});
  }
  return std::to_string(*oldest);
}

void observe_types(Channel channel, const std::set<AttrNumber>& columns, Facts& facts) {
  std::string types;
  for (const AttrNumber number : columns) {
    const Oid type = pg::call(get_atttype, channel.table, number);
    types += std::to_string(type) + " " + pg::definition_of_type(type).text;
  }
  facts.push_back({"types " + std::to_string(channel.id()), pg::digest(types),
                   "the type of a column of " + describe(channel) + " was altered"});
}

// The lower half leaves out where the triggers stand in their catalog, which VACUUM FULL changes.
uint64 mark_of(const pg::OpenRelation& table, const std::optional<TriggerState>& on_rows,
               const std::optional<TriggerState>& on_truncate) {
  // Without a trigger to tell of a TRUNCATE, new storage has to.
  std::string writers = std::to_string(RelationGetRelid(table.get())) + " " +
                        (on_truncate ? "" : std::to_string(table->rd_rel->relfilenode));
  std::string versions;
  for (const std::optional<TriggerState>& trigger : {on_rows, on_truncate}) {
    if (!trigger) continue;
    writers += " " + std::to_string(trigger->id) + ":" + std::to_string(trigger->raw_writer);
    versions += trigger->version + " ";
  }
  const auto hash = [](const std::string& text) -> uint64 {
    return hash_bytes(reinterpret_cast<const unsigned char*>(text.data()),
                      static_cast<int>(text.size()));
  };
  return hash(versions) << 32U | hash(writers);
}

// It takes no lock, which would keep VACUUM FULL waiting for the run.
std::string file_of_trigger_catalog() {
  return std::to_string(pg::call([] {
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(TriggerRelationId));
    const Oid file = reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relfilenode;
    ReleaseSysCache(row);
    return file;
  }));
}

// What the tables of a channel have together.
struct TableStates {
  std::string ids;
  std::string storage;
  std::string triggers;
  uint64 layout = 0;
  bool is_unlogged = false;
  bool is_disabled = false;
  bool is_foreign = false;

  void add(Oid table, Channel channel) {
    ids += std::to_string(table) + " ";
    const pg::OpenRelation relation(table, NoLock);
    if (relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) return;
    storage += std::to_string(relation->rd_rel->relfilenode) + " ";
    is_unlogged |= relation->rd_rel->relpersistence == RELPERSISTENCE_UNLOGGED;
    is_foreign |= relation->rd_rel->relkind == RELKIND_FOREIGN_TABLE;
    const auto [on_rows, on_truncate] = find_triggers(table, channel);
    if (on_rows) triggers += std::to_string(on_rows->id) + ":" + on_rows->version + " ";
    is_disabled |= (on_rows && on_rows->enabled == TRIGGER_DISABLED) ||
                   (on_truncate && on_truncate->enabled == TRIGGER_DISABLED);
    layout += mark_of(relation, on_rows, on_truncate);
  }
};

// The facts of a layout, in the order in which their reasons are preferred.
constexpr std::string_view kPartitions = "partitions ";
constexpr std::string_view kStorage = "storage ";
constexpr std::string_view kTriggers = "triggers ";
constexpr std::string_view kLayout = "layout ";
constexpr std::string_view kTriggerCatalog = "trigger catalog ";

TransactionId last_catalog_writer(Oid table) {
  return pg::call([table] {
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
    if (!HeapTupleIsValid(tuple)) return FrozenTransactionId;
    const TransactionId writer = HeapTupleHeaderGetXmin(tuple->t_data);
    ReleaseSysCache(tuple);
    return writer;
  });
}

}  // namespace

bool Fact::differs_from(const pg::OptionMap& remembered) const {
  const auto old = remembered.find(name);
  return is_lasting || old == remembered.end() || old->second != value;
}

Observation observe(Channel channel, const std::set<AttrNumber>& columns) {
  Observation observed{{}, channel_tables(channel)};
  TableStates states;
  for (const Oid table : observed.tables) states.add(table, channel);
  observed.layout = states.layout;
  std::string numbers;
  for (const AttrNumber number : columns) numbers += std::to_string(number) + " ";

  const std::string id = std::to_string(channel.id());
  const std::string table = describe(channel);
  Facts& facts = observed.facts;
  facts.push_back({"columns " + id, numbers, "the tracked columns of " + table + " changed"});
  if (states.is_foreign && channel.kind == ChannelKind::kSource)
    facts.push_back({"foreign " + id, {}, table + " has a foreign partition", true});
  observe_types(channel, columns, facts);
  if (states.is_disabled)
    facts.push_back({"disabled " + id, {}, "the trigger on " + table + " is disabled", true});
  if (states.is_unlogged) {
    facts.push_back(
        {"crash " + id, crash_token(), "unlogged " + table + " was emptied by a crash"});
  }

  const auto add_of_layout = [&](std::string_view name, std::string value, std::string reason) {
    facts.push_back({.name = std::string(name) + id,
                     .value = std::move(value),
                     .reason = std::move(reason),
                     .is_of_layout = true});
  };
  const std::string altered = "the trigger on " + table + " was disabled, dropped or replaced";
  add_of_layout(kPartitions, pg::digest(states.ids),
                "partitions of " + table + " were attached, detached or dropped");
  add_of_layout(kStorage, pg::digest(states.storage), table + " was truncated or rewritten");
  add_of_layout(kTriggers, pg::digest(states.triggers), altered);
  add_of_layout(kLayout, std::to_string(states.layout), altered);
  add_of_layout(kTriggerCatalog, file_of_trigger_catalog(), altered);
  return observed;
}

const Fact& Observation::fact_of(std::string_view kind) const {
  return *std::ranges::find_if(facts,
                               [&](const Fact& each) { return each.name.starts_with(kind); });
}

std::optional<std::string> Observation::unexplained(const pg::OptionMap& remembered,
                                                    uint64 change) const {
  const auto sum = remembered.find(fact_of(kLayout).name);
  const uint64 compared =
      fact_of(kTriggerCatalog).differs_from(remembered) ? UINT32_MAX : UINT64_MAX;
  if (sum == remembered.end() || ((std::stoull(sum->second) + change - layout) & compared) != 0) {
    const std::optional<std::string> reason = any_change_of_layout(remembered, {});
    return reason || change == 0 ? reason : fact_of(kPartitions).reason;
  }
  return std::nullopt;
}

bool Observation::has_new_storage(const pg::OptionMap& remembered) const {
  return fact_of(kStorage).differs_from(remembered);
}

std::optional<std::string> Observation::any_change_of_layout(const pg::OptionMap& remembered,
                                                             const Moves& moves) const {
  for (const std::string_view kind : {kPartitions, kStorage, kTriggers, kLayout}) {
    const Fact& fact = fact_of(kind);
    // Release 0.1.0 kept no sum.
    if (fact.differs_from(remembered) && (kind != kLayout || remembered.contains(fact.name)))
      return fact.reason;
  }
  if (moves.empty()) return std::nullopt;
  return fact_of(moves.front().kind == Move::Kind::kEmptied ? kStorage : kPartitions).reason;
}

uint64 layout_mark(Oid table, Channel channel) {
  const pg::OpenRelation relation(table, AccessShareLock);
  const auto [on_rows, on_truncate] = find_triggers(table, channel);
  return mark_of(relation, on_rows, on_truncate);
}

Fact channels_fact(const std::vector<Channel>& channels) {
  std::string ids;
  for (const Channel channel : channels) ids += std::to_string(channel.id()) + " ";
  return {"tables", pg::digest(ids), "a source or one of its inheritance children came or went"};
}

void recheck_partitions(Channel channel, const Observation& observed, pg::OptionMap& values) {
  if (pg::call(get_rel_relkind, channel.table) != RELKIND_PARTITIONED_TABLE) return;
  const std::set<Oid> known(observed.tables.begin(), observed.tables.end());
  size_t kept = 0;
  bool has_new_rows = false;
  for (const Oid table : channel_tables(channel)) {
    const char kind = pg::call(get_rel_relkind, table);
    if (known.contains(table)) {
      ++kept;
    } else if (kind == RELKIND_RELATION) {
      pg::scan_table(pg::OpenRelation(table, NoLock), GetActiveSnapshot(),
                     [&](TupleTableSlot*) { return !(has_new_rows = true); });
    } else {
      has_new_rows |= kind != RELKIND_PARTITIONED_TABLE;
    }
  }
  if (!has_new_rows && kept == known.size()) return;
  for (const std::string_view name : {kPartitions, kLayout})
    values.erase(std::string(name) + std::to_string(channel.id()));
}

pg::OptionMap values_of(const Facts& facts) {
  pg::OptionMap values;
  for (const Fact& fact : facts) values[fact.name] = fact.value;
  return values;
}

std::optional<std::string> first_change(const pg::OptionMap& remembered, const Facts& facts) {
  for (const Fact& fact : facts) {
    if (fact.differs_from(remembered)) return fact.reason;
  }
  return std::nullopt;
}

void require_log_is_complete(const Interests& interests) {
  for (const auto& [channel, columns] : interests) {
    if (channel.kind != ChannelKind::kSource) continue;
    for (const Oid table : channel_tables(channel)) {
      if (!pg::call(AfterTriggerPendingOnRel, table)) continue;
      // Deferred triggers are pending too, but then no statement has the table open.
      const pg::OpenRelation relation(table, NoLock);
      if (relation->rd_refcnt == 1 && pg::trigger_depth() == 0) continue;
      throw pg::Error(
          ERRCODE_OBJECT_IN_USE,
          "cannot read the changes of " + describe(channel) + " inside a statement that writes it",
          "Call this in a statement of its own.");
    }
  }
}

void require_storage_is_visible(const Interests& interests) {
  for (const auto& [channel, columns] : interests) {
    for (const Oid table : channel_tables(channel)) {
      const TransactionId writer = last_catalog_writer(table);
      if (ended_before_snapshot(writer) || pg::call(TransactionIdIsCurrentTransactionId, writer)) {
        continue;
      }
      throw pg::Error(ERRCODE_T_R_SERIALIZATION_FAILURE,
                      "could not serialize access: " + describe(channel) +
                          " was truncated or altered after this transaction's snapshot",
                      "Retry the transaction.");
    }
  }
}

}  // namespace incremental_load::capture
