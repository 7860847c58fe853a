#include "citus/anchor.hpp"

#include <ranges>

#include "citus/commands.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/catalog/privileges.hpp"
#include "pg/catalog/relation.hpp"
#include "pg/statement/statement.hpp"

extern "C" {
#include <commands/defrem.h>
}

namespace incremental_load::citus {
namespace {

constexpr const char* kAnchorTable = "shard_anchor";

pg::OwnTable::Search rows_of(Oid target, Oid anchor = InvalidOid) {
  pg::OwnTable::Search search = {"shard_anchor_pkey", {{"target", ObjectIdGetDatum(target)}}};
  if (OidIsValid(anchor)) search.conditions.push_back({"anchor", ObjectIdGetDatum(anchor)});
  return search;
}

// A split that does not block writes hashes each row that is written meanwhile, and fails on NULL.
std::string default_for(const pg::TableColumn& column) {
  for (const char* text : {"0", "2000-01-01", "00000000-0000-0000-0000-000000000000"}) {
    if (!pg::try_subtransaction([&] { pg::parse_value(text, column.type, column.typmod); }))
      return " DEFAULT " + pg::sql_literal(text);
  }
  return "";
}

Oid create_anchor(Oid target, Oid beside) {
  pg::TableColumn column{"route", INT4OID};
  if (OidIsValid(beside)) {
    const std::vector<pg::TableColumn> columns = pg::columns_of(beside);
    column =
        *std::ranges::find(columns, hashing_of(beside).value().column, &pg::TableColumn::number);
    column.name = "route";
    column.not_null = false;
  }
  const Oid schema = pg::call(get_rel_namespace, target);
  const std::string name = pg::call(ChooseRelationName, pg::call(get_rel_name, target), nullptr,
                                    "anchor", schema, false);
  const std::string table = pg::sql_name_in(schema, name);
  pg::execute_utility("CREATE TABLE " + table + " (" + pg::sql_column_definition(column) +
                      default_for(column) + ", shard bigint, relation oid)");
  const Oid anchor = pg::call(get_relname_relid, name.c_str(), schema);
  pg::revoke_all(anchor);
  // A move that does not block writes needs the replica identity.
  pg::execute_utility("ALTER TABLE " + table + " REPLICA IDENTITY FULL, OWNER TO " +
                      pg::sql_role(pg::relation_owner(target)));
  pg::execute_utility("CREATE TRIGGER seed AFTER UPDATE ON " + table +
                      " EXECUTE FUNCTION incremental_load.seed_anchor()");
  pg::execute_utility("COMMENT ON TABLE " + table +
                      " IS 'incremental_load reaches shards through this empty table'");
  distribute(anchor, column.name, beside);
  return anchor;
}

// Citus takes the connection on which a statement's tables have been written.
std::string mention(const std::set<Oid>& tables) {
  std::string condition = "true";
  for (const Oid table : tables)
    condition += " AND EXISTS (SELECT 1 FROM " + pg::sql_name(table) + ") IS NOT NULL";
  return condition;
}

}  // namespace

Anchor::Anchor(Oid target, Oid beside) : target_(target) {
  const uint32 colocation = OidIsValid(beside) ? hashing_of(beside).value().colocation : 0;
  const pg::OwnTable anchors(kAnchorTable, RowExclusiveLock);
  anchors.scan(rows_of(target), [&](const pg::OwnTable::Row& row) {
    const Oid table = DatumGetObjectId(row.get("anchor"));
    const std::optional<Distribution> own = hashing_of(table);
    if (!own || (DatumGetBool(row.get("is_colocated")) ? own->colocation : 0) != colocation) return;
    table_ = table;
    memo_ = {pg::text_of(row.get("set_up")), DatumGetBool(row.get("is_slow"))};
  });
  if (!OidIsValid(table_)) {
    table_ = create_anchor(target, beside);
    anchors.insert({{"target", ObjectIdGetDatum(target)},
                    {"anchor", ObjectIdGetDatum(table_)},
                    {"is_colocated", BoolGetDatum(OidIsValid(beside))},
                    {"set_up", pg::text_datum(memo_.set_up)},
                    {"is_slow", BoolGetDatum(memo_.is_slow)}});
  }
  placements_ = placements_of(table_);
}

void Anchor::remember(const Memo& memo) {
  if (std::exchange(memo_, memo) == memo) return;
  pg::OwnTable(kAnchorTable, RowExclusiveLock)
      .upsert(rows_of(target_, table_),
              {{"set_up", pg::text_datum(memo.set_up)}, {"is_slow", BoolGetDatum(memo.is_slow)}});
}

void Anchor::call(const std::string& request, const std::set<Oid>& references, Pace pace,
                  const ReplyHandler& handle) const {
  std::optional<OneConnectionEach> serially;
  std::optional<OneConnectionForEachShard> in_parallel;
  pace == Pace::kNodeByNode ? void(serially.emplace()) : void(in_parallel.emplace());
  const FaithfulText text;
  std::set<int64> heard;
  const auto ask = [&] {
    const std::string table = pg::sql_name(table_);
    pg::execute({"UPDATE " + table + " SET shard = NULL WHERE " + mention(references)});
    pg::execute_once("SELECT shard, incremental_load.serve_shard(relation, " +
                         pg::sql_literal(request) + ") FROM " + table,
                     [&](TupleTableSlot* row) {
                       const pg::MemoryScope memory;
                       const int64 shard = DatumGetInt64(row->tts_values[0]);
                       heard.insert(shard);
                       handle(shard, pg::text_of(row->tts_values[1]));
                     });
  };
  // Outside a transaction block, Citus would commit an update of one shard at once.
  with_remedies([&] { in_block(ask); });
  if (std::ranges::equal(heard, std::views::keys(placements_))) return;
  throw pg::Error(ERRCODE_T_R_SERIALIZATION_FAILURE,
                  std::to_string(heard.size()) + " shards of " +
                      pg::quoted(pg::display_name(table_)) + " have answered, and it had " +
                      std::to_string(placements_.size()),
                  "If a shard has just been split, try again. Otherwise drop that table.");
}

std::vector<Oid> anchors_of(Oid target) {
  std::vector<Oid> anchors;
  pg::OwnTable(kAnchorTable, AccessShareLock)
      .scan(rows_of(target), [&](const pg::OwnTable::Row& row) {
        anchors.push_back(DatumGetObjectId(row.get("anchor")));
      });
  return anchors;
}

// As another role, the command would need other connections than the rest of the transaction.
void drop_anchors_except(Oid target, const std::set<Oid>& kept) {
  for (const Oid anchor : anchors_of(target)) {
    const bool exists = pg::relation_exists(anchor);
    if (kept.contains(anchor) || (exists && !pg::owns(GetUserId(), anchor))) continue;
    pg::OwnTable(kAnchorTable, RowExclusiveLock).remove_all(rows_of(target, anchor));
    if (exists) pg::execute_utility("DROP TABLE " + pg::sql_name(anchor));
  }
}

std::multimap<Oid, Oid> all_anchors() {
  std::multimap<Oid, Oid> anchors;
  pg::OwnTable(kAnchorTable, AccessShareLock).scan({}, [&](const pg::OwnTable::Row& row) {
    anchors.emplace(DatumGetObjectId(row.get("target")), DatumGetObjectId(row.get("anchor")));
  });
  return anchors;
}

void drop_all_anchors() {
  // Outside a transaction block, Citus would reach this node's own shards by another connection.
  in_block([] {
    const OneConnectionEach serially;
    for (const auto& [target, anchor] : all_anchors()) drop_anchors_except(target);
  });
}

// Once the anchor is an ordinary table, as after a restore, there is nothing to do.
void seed(Oid shard) {
  const std::optional<int64> number = shard_number(pg::call(get_rel_name, shard));
  if (!number) return;
  const pg::SnapshotScope snapshot;
  pg::execute({"INSERT INTO " + pg::sql_name(shard) + " (shard, relation) VALUES ($1, $2)",
               {},
               {{INT8OID, Int64GetDatum(*number)}, {OIDOID, ObjectIdGetDatum(shard)}}});
}

void take_seed(Oid shard) {
  const pg::SnapshotScope snapshot;
  pg::execute({"DELETE FROM " + pg::sql_name(shard)});
}

}  // namespace incremental_load::citus
