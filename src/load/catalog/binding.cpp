#include "load/catalog/binding.hpp"

#include "capture/bookmark.hpp"
#include "load/catalog/named_objects.hpp"
#include "load/catalog/target_columns.hpp"
#include "pg/catalog/own_table.hpp"
#include "reader/nodes.hpp"
#include "reader/survey/trust.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <rewrite/rewriteHandler.h>
#include <utils/ruleutils.h>
#include <utils/varlena.h>
}

namespace incremental_load::load {
namespace {

// Among the options. The first maps qualified names, as in SQL, to nothing or to kInFunction.
constexpr const char* kSourceNames = "source_names";
constexpr const char* kInFunction = "in a function";
constexpr const char* kNamedOwners = "named_owners";
// The text of a query that is kept as a view. Renames and new columns can outdate it.
constexpr const char* kWrittenQuery = "written_query";

const pg::OptionMap& map_among(const LoadDefinition& definition, const char* name) {
  static const pg::OptionMap kNone;
  const auto* map = pg::find_option<pg::OptionMap>(definition.options, name);
  return map != nullptr ? *map : kNone;
}

// Whether or not the current role may use its schema.
Oid relation_called(const std::string& qualified_name) {
  return pg::call([&]() -> Oid {
    List* parts = NIL;
    if (!SplitIdentifierString(pstrdup(qualified_name.c_str()), '.', &parts) ||
        list_length(parts) != 2) {
      return InvalidOid;
    }
    return get_relname_relid(static_cast<char*>(lsecond(parts)),
                             get_namespace_oid(static_cast<char*>(linitial(parts)), true));
  });
}

void note_source_names(LoadDefinition& definition, Query* query) {
  std::set<Oid> in_functions;
  if (definition.query_text() != nullptr) {
    reader::Trust trust({.pinned_settings = definition.settings});
    in_functions = reader::relations_in_functions(reader::as_node(query), trust);
  }
  pg::SettingsScope settings;
  settings.set("quote_all_identifiers", "off");
  pg::OptionMap names;
  for (const Oid relation : named_relations(query)) names.try_emplace(pg::sql_name(relation));
  for (const Oid relation : in_functions) names.try_emplace(pg::sql_name(relation), kInFunction);
  definition.options[kSourceNames] = std::move(names);
}

// Every name in it is qualified, and every value exact.
std::string printed(Query* query) {
  pg::SettingsScope settings;
  settings.set("search_path", "pg_catalog, pg_temp");
  settings.set("quote_all_identifiers", "off");
  settings.set_for_exact_output();
  const std::string text = pg::call(pg_get_querydef, reader::copy_of(query), false);
  return text.substr(text.find_first_not_of(' '));
}

Query* resolve(const LoadDefinition& definition) {
  Query* query = analyse_select(*definition.query_text(), "the query");
  require_known_owners(query, map_among(definition, kNamedOwners));
  for (const Oid relation : named_relations(query)) {
    if (pg::call(get_rel_persistence, relation) != RELPERSISTENCE_TEMP) continue;
    throw pg::Error(ERRCODE_UNDEFINED_TABLE, "only a temporary relation is called " +
                                                 pg::quoted(pg::call(get_rel_name, relation)));
  }
  const std::vector<pg::TableColumn> columns = storable_columns(*query);
  const std::vector<pg::TableColumn> known = pg::columns_of(definition.view);
  // Storing a value runs the checks of its domain.
  for (const pg::TableColumn& column : columns) {
    if (std::ranges::count(known, column.name, &pg::TableColumn::name) == 0)
      require_known_owner(TypeRelationId, column.type, map_among(definition, kNamedOwners));
  }
  for (const pg::TableColumn& column : known) {
    if (std::ranges::count(columns, column.name, &pg::TableColumn::name) > 0) continue;
    throw pg::Error(ERRCODE_UNDEFINED_COLUMN,
                    "its query no longer gives column " + pg::quoted(column.name),
                    "Bring the column back, or give the query again with alter_load.");
  }
  return query;
}

// Reading a literal can run the checks of a domain, before anyone has seen whose it is. So whatever
// a first try does is undone.
std::optional<pg::Error> why_unresolved(const LoadDefinition& definition) {
  std::optional<pg::Error> error;
  pg::run_and_undo([&] { error = pg::try_subtransaction([&] { resolve(definition); }); });
  return error;
}

bool still_means_what_was_written(const LoadDefinition& definition) {
  const auto* text = pg::find_option<std::string>(definition.options, kWrittenQuery);
  bool is_same = false;
  std::optional<pg::Error> error;
  if (text == nullptr) return false;
  pg::run_and_undo([&] {
    error = pg::try_subtransaction(
        [&] { is_same = has_same_query(definition, analyse_select(*text, "the query")); });
  });
  return !error && is_same;
}

// Renaming a view's column leaves the old name in its query.
void name_columns(Query* query, const std::vector<pg::TableColumn>& columns) {
  auto column = columns.begin();
  for (auto* entry : pg::elements<TargetEntry>(query->targetList)) {
    if (!entry->resjunk) entry->resname = pg::call(pstrdup, (column++)->name.c_str());
  }
  Node* leftmost = query->setOperations;
  if (leftmost == nullptr) return;
  while (const auto* operation = INCREMENTAL_LOAD_AS(SetOperationStmt, leftmost))
    leftmost = operation->larg;
  const int index = reinterpret_cast<RangeTblRef*>(leftmost)->rtindex - 1;
  name_columns(list_nth_node(RangeTblEntry, query->rtable, index)->subquery, columns);
}

Query* query_to_print(const LoadDefinition& definition) {
  Query* query = query_of(definition);
  if (definition.query_text() == nullptr) name_columns(query, pg::columns_of(definition.view));
  return query;
}

// The definition's view is replaced by one with the query's columns, and the target made to fit.
void take_columns(const LoadDefinition& old, LoadDefinition& next, Query* view_query) {
  next.view = create_query_view(view_query, pg::call(get_rel_name, old.target), GetUserId());
  // First, since widening the target is a change of type too, which looks for released loads.
  store_definition(next);
  fit_target_to_query(old, next);
  store_definition(next);
  replace_query_view(old.view, next.view);
}

}  // namespace

Binding binding_of(const pg::Options& options) {
  const auto* given = pg::find_option<std::string>(options, kBind);
  if (given == nullptr || pg::lower_case(*given) == "table") return Binding::kTable;
  if (pg::lower_case(*given) == "name") return Binding::kName;
  throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "invalid value for bind: " + pg::quoted(*given),
                  "Valid ones are table, name.");
}

void note_names(LoadDefinition& definition, Query* query, const std::string& text) {
  definition.options.erase(kQueryText);
  definition.options.erase(kNamedOwners);
  definition.options.erase(kWrittenQuery);
  if (binding_of(definition.options) == Binding::kName) {
    refuse_clock_literals(query, text, "a query that is bound by name");
    definition.options[kQueryText] = text;
    definition.options[kNamedOwners] = named_owners(query);
  } else {
    definition.options[kWrittenQuery] = text;
  }
  note_source_names(definition, query);
}

void bind_query(LoadDefinition& definition, Query* query, const std::string& text,
                const std::string& target_name, Oid owner) {
  note_names(definition, query, text);
  definition.view = create_query_view(query, target_name, owner);
  // The real query has first shown that it needs nothing temporary.
  if (definition.query_text() != nullptr) keep_only_columns(definition.view);
}

Query* query_of(const LoadDefinition& definition) {
  if (definition.query_text() == nullptr) {
    const pg::OpenRelation view(definition.view, AccessShareLock);
    return reader::copy_of(pg::call(get_view_query, view.get()));
  }
  if (const std::optional<pg::Error> error = why_unresolved(definition)) {
    throw pg::Error(
        error->sqlstate(), describe(definition.target) + " is broken: " + error->message(),
        error->is_ours() && !error->hint().empty()
            ? error->hint()
            : "It mends itself once its names resolve. alter_load can change its query.",
        error->detail());
  }
  return resolve(definition);
}

Query* expanded_query_of(const LoadDefinition& definition) {
  return reader::expand_views_in(query_of(definition));
}

std::string text_of_query(const LoadDefinition& definition) {
  const std::string* text = definition.query_text();
  return text != nullptr ? *text : printed(query_to_print(definition));
}

bool has_same_query(const LoadDefinition& definition, Query* query) {
  // Some constructs print in another way once they have been printed and read, as by a restore.
  const auto settled = [](Query* each) {
    return printed(analyse_select(printed(each), "the query"));
  };
  bool is_same = false;
  const std::optional<pg::Error> error = pg::try_subtransaction(
      [&] { is_same = settled(query_to_print(definition)) == settled(query); });
  return !error && is_same;
}

bool is_broken(const LoadDefinition& definition) {
  return definition.query_text() != nullptr && why_unresolved(definition).has_value();
}

LoadDefinition follow_names(const LoadDefinition& definition) {
  if (definition.query_text() == nullptr) return definition;
  Query* query = query_of(definition);
  LoadDefinition next = definition;
  note_source_names(next, query);
  const bool has_same_columns = have_same_columns(definition.view, *query);
  if (has_same_columns && next == definition) return next;

  pg::require_writable("a change of a load's columns");
  pg::lock_for_loading(definition.target);
  if (const auto stored = find_definition(definition.target); stored && stored != definition)
    return follow_names(*stored);
  if (has_same_columns) {
    store_definition(next);
  } else {
    take_columns(definition, next, query_without_rows(storable_columns(*query)));
  }
  return next;
}

void with_query_in_view(const LoadDefinition& definition, const std::function<void()>& body) {
  if (definition.query_text() == nullptr) return body();
  store_in_view(definition.view, query_of(definition));
  body();
  keep_only_columns(definition.view);
}

void release_sources(LoadDefinition definition) {
  Query* query = query_to_print(definition);
  definition.options[kNamedOwners] = named_owners(query);
  // The view has casts, and types of literals, that were chosen for the old type.
  definition.options[kQueryText] = still_means_what_was_written(definition)
                                       ? definition.options.at(kWrittenQuery)
                                       : pg::Option(printed(reader::without_implicit_casts(query)));
  keep_only_columns(definition.view);
  store_definition(definition);
}

void bind_again(const LoadDefinition& definition) {
  if (const std::optional<pg::Error> error = why_unresolved(definition)) {
    throw pg::Error(error->sqlstate(),
                    "the query of " + describe(definition.target) +
                        " does not work with the new type: " + error->message(),
                    "First give it a query that works with both types, with alter_load.");
  }
  LoadDefinition next = definition;
  next.options.erase(kQueryText);
  next.options.erase(kNamedOwners);
  take_columns(definition, next, resolve(definition));
  capture::spoil_bookmark(definition.target, "a column that the load reads has changed its type");
}

std::set<Oid> relations_by_name(const LoadDefinition& definition, bool in_functions) {
  std::set<Oid> relations;
  for (const auto& [name, where] : map_among(definition, kSourceNames)) {
    if ((where == kInFunction) != in_functions) continue;
    if (const Oid relation = relation_called(name)) relations.insert(relation);
  }
  return relations;
}

void warn_of_swapped_sources(const LoadDefinition& definition, const std::set<Oid>& read) {
  if (definition.query_text() != nullptr) return;
  for (const Oid relation : relations_by_name(definition, false)) {
    if (read.contains(relation)) continue;
    pg::warning(describe(definition.target) + " does not read the table that is now called " +
                    pg::quoted(pg::display_name(relation)),
                "To read whatever has the name, give the query again with bind => 'name'. To keep "
                "the old table, give the query with its new name.",
                "It still reads the table that had this name when the query was given.");
  }
}

}  // namespace incremental_load::load
