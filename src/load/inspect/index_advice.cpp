#include "load/inspect/index_advice.hpp"

#include "load/prepare/indexes.hpp"

namespace incremental_load::load {
namespace {

// Stages get their own indexes, and views and foreign tables can have none.
std::optional<Oid> table_to_index(const PlannedLoad& load, const plan::IndexNeed& lookup) {
  if (lookup.source ? !load.sources.tables.contains(lookup.source) : !load.has_target()) return {};
  const Oid table =
      lookup.source ? load.sources.tables.at(lookup.source).origin.relation : load.target();
  const char kind = pg::call(get_rel_relkind, table);
  if (kind == RELKIND_VIEW || kind == RELKIND_FOREIGN_TABLE) return {};
  return table;
}

// Keys that are also searched without the others lead, so that one index serves both lookups.
plan::IndexNeed with_shared_keys_first(plan::IndexNeed lookup,
                                       const std::vector<plan::IndexNeed>& lookups) {
  const auto is_key_of = [](const plan::IndexNeed& need) {
    return [&need](const plan::IndexNeed::Key& key) {
      return std::ranges::count(need.keys, key.sql, &plan::IndexNeed::Key::sql) > 0;
    };
  };
  for (const plan::IndexNeed& other : lookups) {
    if (other.source == lookup.source && std::ranges::all_of(other.keys, is_key_of(lookup)))
      std::ranges::stable_partition(lookup.keys, is_key_of(other));
  }
  return lookup;
}

// Whether the index of `command` begins with all the columns of that of `other`.
bool covers(const std::string& command, const std::string& other) {
  return command == other || command.starts_with(other.substr(0, other.rfind(')')) + ", ");
}

}  // namespace

std::vector<std::string> missing_indexes(const PlannedLoad& load,
                                         const std::vector<plan::IndexNeed>& lookups) {
  std::vector<std::string> commands;
  for (const plan::IndexNeed& lookup : lookups) {
    const std::optional<Oid> table = table_to_index(load, lookup);
    const std::optional<std::string> index =
        table ? missing_index(*table, with_shared_keys_first(lookup, lookups)) : std::nullopt;
    if (!index) continue;
    const std::string command = *index + ";";
    if (std::ranges::any_of(commands, [&](const auto& each) { return covers(each, command); }))
      continue;
    std::erase_if(commands, [&](const std::string& each) { return covers(command, each); });
    commands.push_back(command);
  }
  return commands;
}

}  // namespace incremental_load::load
