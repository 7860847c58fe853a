#include "load/create.hpp"

#include "capture/bookmark.hpp"
#include "capture/subscription.hpp"
#include "load/indexes.hpp"
#include "load/rights.hpp"
#include "load/stage_tables.hpp"
#include "load/user_query.hpp"
#include "merge/target.hpp"
#include "merge/target_setup.hpp"
#include "pg/own_ddl.hpp"
#include "pg/own_table.hpp"
#include "plan/rehearsal.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_inherits.h>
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
  RangeVar* name =
      pg::call(makeRangeVarFromNameList,
               pg::call([&] { return textToQualifiedNameList(cstring_to_text(text.c_str())); }));
  const Oid existing = pg::call([&] { return RangeVarGetRelid(name, NoLock, true); });
  const Oid schema = OidIsValid(existing) ? pg::call(get_rel_namespace, existing)
                                          : pg::call(RangeVarGetCreationNamespace, name);
  if (pg::call(isAnyTempNamespace, schema) || schema == pg::extension_schema()) {
    throw pg::Error(ERRCODE_INVALID_TABLE_DEFINITION,
                    "target " + pg::quoted(text) + " is temporary, or in the extension's schema",
                    "Put it in a schema of your own.");
  }
  return {schema, name->relname, existing};
}

void prepare_adoption(Oid target) {
  pg::require_ownership(target);
  pg::lock_for_loading(target);
  const merge::Target must_be_a_table(target);
  const std::optional<Definition> other = find_definition(target);
  if (!other) return;
  if (!pg::relation_exists(other->view)) return drop_load(*other);
  throw pg::Error(ERRCODE_DUPLICATE_OBJECT, describe(target) + " already exists",
                  "Change it with alter_load, or end it with drop_load.");
}

Oid create_target(const TargetName& name, Oid view, const pg::Options& options) {
  std::vector<pg::Column> columns = pg::columns_of(view);
  std::ranges::move(merge::added_columns(options, columns), std::back_inserter(columns));
  std::vector<std::string> definitions;
  for (const pg::Column& column : columns) {
    const bool has_own_collation =
        column.collation != pg::call(get_typcollation, column.type) && OidIsValid(column.collation);
    definitions.push_back(
        pg::sql_identifier(column.name) + " " + pg::sql_type(column.type, column.typmod) +
        (has_own_collation ? " COLLATE " + pg::sql_collation(column.collation) : "") +
        (column.not_null ? " NOT NULL" : ""));
  }
  pg::execute_utility("CREATE TABLE " +
                      pg::sql_identifier(pg::call(get_namespace_name, name.schema)) + "." +
                      pg::sql_identifier(name.table) + " (" + pg::join(definitions, ", ") + ")");
  return pg::call(get_relname_relid, name.table.c_str(), name.schema);
}

// The primary key serves only if the query fills it, which it does not for a serial one.
void choose_key(Definition& definition) {
  if (definition.options.contains("key")) return;
  const std::vector<pg::Column> columns = pg::columns_of(definition.view);
  const auto is_filled = [&](const std::string& name) {
    return pg::find_column(columns, name) != nullptr;
  };
  const auto primary = merge::default_key(definition.target, definition.options);
  if (primary && std::ranges::all_of(*primary, is_filled)) {
    definition.options["key"] = *primary;
  } else if (const auto derived = derive_key(definition.view)) {
    definition.options["key"] = *derived;
    definition.options[kKeyIsDerived] = "true";
  }
}

void index_key(const PlannedLoad& load, merge::TargetOrigin origin) {
  const auto error = pg::try_subtransaction([&] {
    merge::create_key_index(load.target(), load.mechanics, load.key_is_not_null, origin);
  });
  // Values too long for a B-tree are found through the drivers' index instead.
  if (error && error->sqlstate() != ERRCODE_PROGRAM_LIMIT_EXCEEDED) throw pg::Error(*error);
}

void mention_full_runs(const PlannedLoad& load) {
  if (load.always_full) {
    pg::notice(describe(load.target()) + " will be recomputed in full on every run" +
                   (load.is_tracked ? " that finds a change" : ""),
               load.always_full->advice, "The reason is that " + load.always_full->reason + ".");
  }
}

std::set<Oid> with_family(Oid table) {
  std::set<Oid> family;
  for (const Oid each : pg::oids(pg::call(find_all_inheritors, table, NoLock, nullptr)))
    family.insert(each);
  return family;
}

}  // namespace

merge::Result create_load(const NewLoad& request) {
  const TimestampTz started_at = GetCurrentTimestamp();
  Query* query = analyse_select(request.query, "the query");
  const TargetName name = resolve_target(request.target);
  const bool is_new = !OidIsValid(name.existing);
  if (!is_new) prepare_adoption(name.existing);
  const Oid view = create_query_view(query, name.table,
                                     is_new ? GetUserId() : pg::relation_owner(name.existing));
  Definition definition{is_new ? create_target(name, view, request.options) : name.existing, view,
                        request.options, settings_to_pin()};
  pg::lock_for_loading(definition.target);

  const auto origin = is_new ? merge::TargetOrigin::kCreated : merge::TargetOrigin::kAdopted;
  const auto finish_target = [&](const PlannedLoad& load) {
    index_key(load, origin);
    index_target(load);
    merge::prepare_history(load.target(), load.mechanics);
  };
  {
    const OwnerScope as_owner(definition);
    require_no_cycle(definition);
    choose_key(definition);
    const std::shared_ptr<const PlannedLoad> load = cached_plan(definition, {});
    require_rights(*load);
    store_definition(definition);
    mention_full_runs(*load);
    if (!request.populate) {
      capture::subscribe(definition.target, load->interests);
      finish_target(*load);
      return {.target = definition.target,
              .strategy = "idle",
              .started_at = started_at,
              .duration_us = GetCurrentTimestamp() - started_at};
    }
  }
  // Indexes are built faster than they are filled.
  return run(definition,
             {.as_of = request.as_of, .target_is_new = is_new, .afterwards = finish_target});
}

void drop_load(const Definition& definition) {
  remove_definition(definition.target);
  capture::forget_reader(definition.target);
  drop_stages_except(definition.target, {});
  if (pg::relation_exists(definition.view))
    pg::execute_own_ddl("DROP VIEW " + pg::sql_name(definition.view));
}

std::set<Oid> relations_read_by(const Definition& definition) {
  const pg::MemoryScope memory;
  std::set<Oid> relations;
  reader::walk(reader::as_node(reader::expand_view(definition.view)), [&](Node* node, int) {
    const auto* query = INCREMENTAL_LOAD_AS(Query, node);
    for (const auto* entry : pg::elements<RangeTblEntry>(query != nullptr ? query->rtable : NIL)) {
      if (entry->rtekind != RTE_RELATION) continue;
      relations.merge(entry->inh ? with_family(entry->relid) : std::set{entry->relid});
    }
    return true;
  });
  return relations;
}

void require_no_cycle(const Definition& definition) {
  const std::set<Oid> written = with_family(definition.target);
  std::set<Oid> seen;
  for (std::vector<Definition> waiting = {definition}; !waiting.empty();) {
    const Definition reader = std::move(waiting.back());
    waiting.pop_back();
    for (const Oid relation : relations_read_by(reader)) {
      if (written.contains(relation)) {
        throw pg::Error(
            ERRCODE_INVALID_RECURSION,
            describe(definition.target) + " would read its own target" +
                (reader.target == definition.target ? "" : " through " + describe(reader.target)),
            "A load must not depend on itself. Use WITH RECURSIVE for a recursive query.");
      }
      std::optional<Definition> upstream =
          seen.insert(relation).second ? find_definition(relation) : std::nullopt;
      if (upstream && pg::relation_exists(upstream->view)) waiting.push_back(std::move(*upstream));
    }
  }
}

}  // namespace incremental_load::load
