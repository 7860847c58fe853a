#include "reader/survey/fingerprint.hpp"

#include "pg/catalog/catalog_scan.hpp"
#include "pg/catalog/relation.hpp"
#include "pg/catalog/type_definition.hpp"
#include "pg/values.hpp"
#include "reader/catalog/types.hpp"
#include "reader/survey/function_body.hpp"
#include "reader/survey/functions.hpp"
#include "reader/survey/source_names.hpp"
#include "reader/survey/text_search.hpp"

extern "C" {
#include <access/transam.h>
#include <catalog/pg_cast.h>
#include <catalog/pg_constraint.h>
#include <catalog/pg_language.h>
#include <commands/proclang.h>
#include <rewrite/rewriteHandler.h>
#include <utils/plancache.h>
#include <utils/ruleutils.h>
#include <utils/typcache.h>
}

namespace incremental_load::reader {
namespace {

Node* tree_in(const std::string& text) {
  return static_cast<Node*>(pg::call(stringToNode, text.c_str()));
}

// By their OIDs, since an index would give them in the order of their last update.
std::map<Oid, std::string> checks_of_domain(Oid type) {
  std::map<Oid, std::string> checks;
  pg::scan_catalog(ConstraintRelationId, ConstraintTypidIndexId, Anum_pg_constraint_contypid, type,
                   [&](HeapTuple row) {
                     bool is_null = false;
                     const Datum check = pg::call(SysCacheGetAttr, CONSTROID, row,
                                                  Anum_pg_constraint_conbin, &is_null);
                     const Oid id = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(row))->oid;
                     if (!is_null) checks[id] = pg::text_of(check);
                   });
  return checks;
}

}  // namespace

void Fingerprint::add_tree(Node* tree) {
  pg::check_stack();
  walk(tree, [this](Node* node, int) {
    add_node(node);
    // It tells only how the statement was laid out.
    if (auto* query = INCREMENTAL_LOAD_AS(Query, node)) query->stmt_len = 0;
    return true;
  });
  text_ += pg::call(nodeToString, static_cast<const void*>(tree));
}

void Fingerprint::add_by_names(Query* query) {
  pg::check_stack();
  goes_by_names_ = true;
  walk(as_node(query), [this](Node* node, int) {
    add_node(node);
    const auto* level = INCREMENTAL_LOAD_AS(Query, node);
    for (const auto* entry : pg::elements<RangeTblEntry>(level != nullptr ? level->rtable : NIL)) {
      const std::optional<Permission> read = permission_of(*level, *entry);
      if (!read) continue;
      for (const pg::TableColumn& column : pg::columns_of(read->relation)) {
        if (!read->columns.contains(0) && !read->columns.contains(column.number)) continue;
        text_ += std::to_string(column.number) + " " + std::to_string(column.type) + " " +
                 std::to_string(column.typmod) + " " + std::to_string(column.collation) +
                 pg::quoted(column.name);
      }
    }
    return true;
  });
  text_ += pg::call(pg_get_querydef, copy_of(query), false);
}

void Fingerprint::add_node(Node* node) {
  for (const Oid type : types_brought_by(node)) add_type(type);
  for (const Oid function : functions_of(node)) add_function(function, as_call_of(function, node));
  if (const auto* constant = INCREMENTAL_LOAD_AS(Const, node)) add_constant(*constant);
  for (const SortGroupClause* clause : sort_clauses_of(node)) add_operator(clause->sortop);
  const auto* query = INCREMENTAL_LOAD_AS(Query, node);
  if (query == nullptr) return;
  for (const auto* entry : pg::elements<RangeTblEntry>(query->rtable)) {
    if (entry->rtekind == RTE_RELATION && entry->inFromCl) add_relation(entry->relid);
  }
}

// Generated SQL has the name of a regclass, which a rename can give to another.
void Fingerprint::add_constant(const Const& constant) {
  if (constant.constisnull) return;
  if (constant.consttype == REGCLASSOID) relations_.insert(DatumGetObjectId(constant.constvalue));
  if (constant.consttype != REGCLASSARRAYOID) return;
  for (const Datum each : pg::array_elements(constant.constvalue)) {
    relations_.insert(DatumGetObjectId(each));
  }
}

void Fingerprint::add_operator(Oid id) {
  if (!is_built_in(id)) add_function(pg::call(get_opcode, id));
}

void Fingerprint::add_relation(Oid id) {
  relations_.insert(id);
  if (pg::call(get_rel_relkind, id) != RELKIND_VIEW || !views_.insert(id).second) return;
  const pg::OpenRelation view(id, AccessShareLock);
  Query* query = copy_of(pg::call(get_view_query, view.get()));
  goes_by_names_ ? add_by_names(query) : add_tree(as_node(query));
}

// Labels and field names show in text and JSON.
void Fingerprint::add_type(Oid type) {
  if (is_built_in(type) || types_.contains(type)) return;
  pg::TypeDefinition definition = pg::definition_of_type(type);
  text_ += definition.text;
  relations_.merge(definition.relations);
  for (const Oid part : types_within(type)) {
    if (!is_built_in(part) && types_.insert(part).second) add_behaviour(part);
  }
}

// The functions that the server calls for a type although no query names them.
void Fingerprint::add_behaviour(Oid type) {
  const TypeCacheEntry* about =
      pg::call(lookup_type_cache, type,
               TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR | TYPECACHE_CMP_PROC | TYPECACHE_HASH_PROC);
  const std::array operators = {about->eq_opr, about->lt_opr};
  const std::array functions = {about->cmp_proc, about->hash_proc};
  const bool is_domain = about->typtype == TYPTYPE_DOMAIN;
  for (const Oid each : operators) add_operator(each);
  for (const Oid each : functions) add_function(each);
  add_function(pg::call([type] {
    return GetSysCacheOid2(CASTSOURCETARGET, Anum_pg_cast_castfunc, ObjectIdGetDatum(type),
                           ObjectIdGetDatum(JSONOID));
  }));
  if (!is_domain) return;
  for (const auto& [id, check] : checks_of_domain(type)) add_tree(tree_in(check));
  const bool is_not_null = pg::call([type] {
    HeapTuple row = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(type));
    return row != nullptr && reinterpret_cast<Form_pg_type>(GETSTRUCT(row))->typnotnull;
  });
  if (is_not_null) text_ += std::to_string(type) + " not null ";
}

void Fingerprint::add_function(Oid id, Node* call) {
  if (!OidIsValid(id)) return;
  searches_text_ = searches_text_ || may_search_text(id);
  if (is_built_in(id)) return;
  pg::check_stack();
  const Function function(id);
  const bool depends_on_call = call != nullptr && function.is_polymorphic();
  if (!calls_
           .emplace(id, depends_on_call ? argument_types(call) : std::vector<Oid>{},
                    pg::current_setting("search_path"))
           .second) {
    return;
  }
  const FormData_pg_proc& form = function.form();
  text_ += "\n" + std::to_string(id) + " " + std::to_string(form.prolang) +
           (form.proisstrict ? " strict " : " ") +
           (form.prosecdef ? std::to_string(form.proowner) : "") +
           pg::quoted(function.text(Anum_pg_proc_probin).value_or("")) +
           pg::quoted(function.text(Anum_pg_proc_prosrc).value_or(""));
  for (const auto& [name, value] : function.settings()) text_ += name + pg::quoted(value);
  add_type(form.prorettype);
  for (const Oid type : parameter_types(id)) add_type(type);
  if (const auto defaults = function.text(Anum_pg_proc_proargdefaults))
    add_tree(tree_in(*defaults));

  const UsersAggregate aggregate = as_users_aggregate(id);
  text_ += aggregate.initial_values;
  for (const Oid each : aggregate.functions) {
    text_ += std::to_string(each) + " ";
    add_function(each);
  }
  add_body(function, call);
}

void Fingerprint::add_body(const Function& function, Node* call) {
  // What it calls in turn runs under its settings too.
  pg::SettingsScope settings;
  function.enter(settings);
  has_source_ |= function.has_source();
  if (const std::optional<List*> statements = function.statements(call)) {
    return add_tree(as_node(*statements));
  }
  if (!function.has_source()) return;
  has_unanalysed_source_ = true;
  const FormData_pg_proc& form = function.form();
  const bool speaks_sql =
      form.prolang == SQLlanguageId || form.prolang == pg::call(get_language_oid, "plpgsql", true);
  const Candidates candidates =
      candidates_in(function.text(Anum_pg_proc_prosrc).value_or(""), !speaks_sql || form.prosecdef);
  text_ += candidates.meanings;
  for (const Oid each : candidates.functions) add_function(each);
  for (const Oid each : candidates.types) {
    add_type(each);
    if (const Oid relation = pg::call(get_typ_typrelid, each)) add_relation(relation);
  }
}

// Source text names no cast that it uses, so all count that are between the types seen.
void Fingerprint::add_casts() {
  std::vector<FormData_pg_cast> casts;
  pg::scan_catalog(CastRelationId, CastOidIndexId, {}, [&](HeapTuple row) {
    const auto& cast = *reinterpret_cast<Form_pg_cast>(GETSTRUCT(row));
    if (cast.oid >= FirstNormalObjectId) casts.push_back(cast);
  });
  const auto is_seen = [this](Oid type) { return is_built_in(type) || types_.contains(type); };
  const auto may_apply = [&](const FormData_pg_cast& cast) {
    return is_seen(cast.castsource) && is_seen(cast.casttarget);
  };
  // A cast's function can bring more types.
  for (auto next = std::ranges::find_if(casts, may_apply); next != casts.end();
       next = std::ranges::find_if(casts, may_apply)) {
    text_ += "cast " + std::to_string(next->oid);
    add_function(next->castfunc);
    casts.erase(next);
  }
}

std::string Fingerprint::finish() {
  if (has_unanalysed_source_) add_casts();
  if (searches_text_) text_ += text_search_definitions();
  // The server keeps a plan when a new overload changes what its source means. This session must
  // not compute by the old meaning under the new fingerprint.
  if (has_source_) pg::call([] { ResetPlanCache(); });
  return std::move(text_);
}

}  // namespace incremental_load::reader
