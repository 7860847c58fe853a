// Our triggers as catalog objects: finding, creating and dropping them.
#pragma once

#include "capture/log/channel.hpp"
#include "pg/error.hpp"

namespace incremental_load::capture {

struct TriggerState {
  Oid id = InvalidOid;
  std::string name;
  // The table that the trigger was created on: for a partition's copy, the partitioned one.
  Oid origin = InvalidOid;
  char enabled = 0;
  // Changes whenever the trigger is altered, even if it is then altered back.
  std::string version;
  // The transaction that created or last altered it.
  TransactionId writer = InvalidTransactionId;
  // The same, also once its row is frozen.
  TransactionId raw_writer = InvalidTransactionId;
};

// The triggers of ours that fire on a table in this kind, copies from its ancestors included,
// in the order of their OIDs.
std::vector<TriggerState> triggers_on(Oid table, ChannelKind kind);
// The one among them that feeds the channel.
std::optional<TriggerState> find_trigger(Oid table, Channel channel);
Oid trigger_origin(Oid trigger);
// A table with rows of its own has one of these, for all its channels. Partitions get no copies of
// such triggers from the server.
std::optional<TriggerState> find_truncate_trigger(Oid table);

// Both, from one reading of the catalog.
struct ChannelTriggers {
  std::optional<TriggerState> on_rows;
  std::optional<TriggerState> on_truncate;
};
ChannelTriggers find_triggers(Oid table, Channel channel);
// From the server's cache. None unless the table stands alone, and has just one such trigger.
std::optional<Oid> only_watching_trigger(Oid table);

// The table, and its partitions at all levels, each locked against being rewritten.
std::vector<Oid> channel_tables(Channel channel);

// Creates the trigger, or makes an enabled one fire for replicated writes again, as ENABLE TRIGGER
// ALL undoes that. One that a user has disabled stays so.
void ensure_trigger(Channel channel);
// Whether that has nothing to do.
bool trigger_is_set(Channel channel);
void drop_trigger(Channel channel);

void ensure_truncate_trigger(Oid table);
// Of those of the tables that are in no channel any more.
void drop_idle_truncate_triggers(const std::vector<Oid>& tables);
std::vector<Oid> tables_with_truncate_triggers();

// The channels that have a trigger in this database, whether or not anyone reads them.
std::vector<Channel> channels_with_triggers();

}  // namespace incremental_load::capture
