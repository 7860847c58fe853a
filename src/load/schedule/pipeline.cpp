#include "load/schedule/pipeline.hpp"

#include "load/catalog/binding.hpp"
#include "merge/options/target_setup.hpp"
#include "reader/nodes.hpp"
#include "reader/survey/functions.hpp"
#include "reader/survey/trust.hpp"

extern "C" {
#include <catalog/partition.h>
#include <catalog/pg_rewrite.h>
#include <rewrite/rewriteSupport.h>
}

namespace incremental_load::load {
namespace {

// Null for anything but a view.
Node* stored_query(Oid relation) {
  return pg::call([relation]() -> Node* {
    if (get_rel_relkind(relation) != RELKIND_VIEW) return nullptr;
    HeapTuple rule = SearchSysCache2(RULERELNAME, ObjectIdGetDatum(relation),
                                     CStringGetDatum(ViewSelectRuleName));
    if (!HeapTupleIsValid(rule)) return nullptr;
    bool is_null = false;
    const char* tree = TextDatumGetCString(
        SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &is_null));
    ReleaseSysCache(rule);
    return static_cast<Node*>(linitial(static_cast<List*>(stringToNode(tree))));
  });
}

// A load writes its target, the target's partitions and its history table.
std::vector<Oid> possible_writers(Oid table) {
  std::vector<Oid> writers = {table};
  if (pg::call(get_rel_relispartition, table)) {
    std::ranges::copy(pg::oids(pg::call(get_partition_ancestors, table)),
                      std::back_inserter(writers));
  }
  const char* found = pg::call(get_rel_name, table);
  std::string name = found != nullptr ? found : "";
  if (name.ends_with(merge::kHistorySuffix)) {
    name.resize(name.size() - merge::kHistorySuffix.size());
    writers.push_back(
        pg::call(get_relname_relid, name.c_str(), pg::call(get_rel_namespace, table)));
  }
  return writers;
}

struct Inputs {
  // At any depth of views and inheritance.
  std::set<Oid> relations;
  // The stored queries that call a user's function.
  std::vector<Node*> calling_queries;
};

Inputs inputs_of(const LoadDefinition& load) {
  Inputs inputs;
  std::set<Oid>& relations = inputs.relations;
  const Oid view = load.view;
  std::vector<Oid> waiting = {view};
  const auto add = [&](Oid relation, bool with_children) {
    if (relations.insert(relation).second) waiting.push_back(relation);
    if (!with_children) return;
    for (const Oid child : pg::with_descendants(relation, NoLock)) relations.insert(child);
  };
  if (load.query_text() != nullptr) {
    waiting.clear();
    for (const Oid relation : relations_by_name(load, false)) add(relation, true);
  }
  while (!waiting.empty()) {
    Node* stored = stored_query(waiting.back());
    waiting.pop_back();
    if (stored == nullptr) continue;
    bool calls = false;
    reader::walk(stored, [&](Node* node, int) {
      calls |= !std::ranges::all_of(reader::functions_of(node), reader::is_built_in);
      const auto* query = INCREMENTAL_LOAD_AS(Query, node);
      for (const auto* entry :
           pg::elements<RangeTblEntry>(query != nullptr ? query->rtable : NIL)) {
        if (entry->rtekind == RTE_RELATION && entry->relid != view)
          add(entry->relid, entry->inh && entry->relkind != RELKIND_VIEW);
      }
      return true;
    });
    if (calls) inputs.calling_queries.push_back(stored);
  }
  return inputs;
}

std::set<Oid> relations_in_functions(const LoadDefinition& load, const Inputs& inputs) {
  std::set<Oid> relations = relations_by_name(load, true);
  if (inputs.calling_queries.empty()) return relations;
  const OwnerScope as_owner(load);
  reader::Trust trust({.pinned_settings = load.settings});
  for (Node* query : inputs.calling_queries)
    relations.merge(reader::relations_in_functions(query, trust));
  return relations;
}

// The loads that write them.
std::vector<LoadDefinition> writers_of(
    const std::set<Oid>& relations, const std::function<std::optional<LoadDefinition>(Oid)>& find) {
  std::vector<LoadDefinition> writers;
  for (const Oid relation : relations) {
    for (const Oid target : possible_writers(relation)) {
      std::optional<LoadDefinition> writer = find(target);
      if (!writer || !pg::relation_exists(writer->view)) continue;
      const bool is_namesake = target != relation && !pg::call(get_rel_relispartition, relation);
      if (!is_namesake || writer->has_history_table()) writers.push_back(std::move(*writer));
    }
  }
  return writers;
}

// Each upstream load, with a load that reads it. `start` need not be stored yet.
std::map<Oid, Oid> trace_upstream(const LoadDefinition& start) {
  const auto find = [&](Oid target) {
    return target == start.target ? start : find_definition(target);
  };
  std::map<Oid, Oid> readers;
  for (std::vector<LoadDefinition> waiting = {start}; !waiting.empty();) {
    const LoadDefinition reader = std::move(waiting.back());
    waiting.pop_back();
    const pg::MemoryScope memory;
    for (LoadDefinition& writer : writers_of(inputs_of(reader).relations, find)) {
      if (readers.emplace(writer.target, reader.target).second)
        waiting.push_back(std::move(writer));
    }
  }
  return readers;
}

}  // namespace

Pipeline::Pipeline(std::vector<LoadDefinition> loads) {
  // Readers with the writers of what their functions read.
  std::set<std::pair<Oid, Oid>> through_functions;
  for (std::set<Oid> traced; !loads.empty();) {
    const LoadDefinition reader = std::move(loads.back());
    loads.pop_back();
    if (!traced.insert(reader.target).second) continue;
    links_.try_emplace(reader.target);
    // Nothing is locked, so the load can be dropped at any point, and its lookups then fail.
    const auto error = pg::try_subtransaction([&] {
      const pg::MemoryScope memory;
      const Inputs inputs = inputs_of(reader);
      for (LoadDefinition& writer : writers_of(inputs.relations, find_definition)) {
        link(reader.target, writer.target);
        loads.push_back(std::move(writer));
      }
      for (LoadDefinition& writer :
           writers_of(relations_in_functions(reader, inputs), find_definition)) {
        through_functions.emplace(reader.target, writer.target);
        loads.push_back(std::move(writer));
      }
    });
    if (error && pg::relation_exists(reader.view)) throw pg::Error(*error);
  }
  // A function may read a load that depends on its caller. That is no error, and gives no order.
  for (const auto& [reader, writer] : through_functions) {
    std::set<Oid> below = {reader};
    add_downstream(reader, below);
    if (!below.contains(writer)) link(reader, writer);
  }
  sort();
}

void Pipeline::link(Oid reader, Oid writer) {
  links_[reader].upstream.insert(writer);
  links_[writer].downstream.insert(reader);
}

// Level by level: first the loads that read no other, then those that read only these, and so on.
void Pipeline::sort() {
  std::map<Oid, size_t> waits_for;
  std::set<Oid> level;
  for (const auto& [target, links] : links_) {
    waits_for[target] = links.upstream.size();
    if (links.upstream.empty()) level.insert(target);
  }
  while (!level.empty()) {
    for (const Oid target : std::exchange(level, {})) {
      order_.push_back(target);
      waits_for.erase(target);
      for (const Oid reader : links_.at(target).downstream) {
        if (--waits_for.at(reader) == 0) level.insert(reader);
      }
    }
  }
  // The rest are in a cycle or below one. Those with fewer loads upstream go first.
  std::set<std::pair<size_t, Oid>> rest;
  for (const auto& [target, count] : waits_for) {
    std::set<Oid> upstream;
    add_reachable(target, &Links::upstream, upstream);
    if (upstream.contains(target)) in_cycle_.insert(target);
    rest.emplace(upstream.size(), target);
  }
  for (const auto& [count, target] : rest) order_.push_back(target);
}

void Pipeline::add_downstream(Oid target, std::set<Oid>& found) const {
  add_reachable(target, &Links::downstream, found);
}

void Pipeline::add_reachable(Oid target, std::set<Oid> Links::*direction,
                             std::set<Oid>& found) const {
  for (std::vector<Oid> waiting = {target}; !waiting.empty();) {
    pg::check_for_interrupts();
    const Links& links = links_.at(waiting.back());
    waiting.pop_back();
    for (const Oid next : links.*direction) {
      if (found.insert(next).second) waiting.push_back(next);
    }
  }
}

void require_no_cycle(const LoadDefinition& definition) {
  const std::map<Oid, Oid> readers = trace_upstream(definition);
  const auto found = readers.find(definition.target);
  if (found == readers.end()) return;
  throw pg::Error(
      ERRCODE_INVALID_RECURSION,
      describe(definition.target) + " would read its own target" +
          (found->second == definition.target ? "" : " through " + describe(found->second)),
      "A load must not depend on itself. Use WITH RECURSIVE for a recursive query.");
}

}  // namespace incremental_load::load
