#include "load/catalog/definition_rule.hpp"

#include "pg/catalog/own_ddl.hpp"
#include "pg/catalog/relation.hpp"
#include "pg/values.hpp"
#include "reader/nodes.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/dependency.h>
#include <catalog/pg_rewrite.h>
#include <rewrite/rewriteSupport.h>
}

namespace incremental_load::load {
namespace {

std::string jsonb_literal(const pg::Options& options) {
  return pg::sql_literal(pg::print_value(pg::options_to_jsonb(options), JSONBOID)) + "::jsonb";
}

// Empty unless the rule selects constants of just these types.
std::vector<Datum> constants_of(const RewriteRule& rule, const std::vector<Oid>& types) {
  if (list_length(rule.actions) != 1) return {};
  std::vector<Datum> values;
  for (const auto* entry :
       pg::elements<TargetEntry>(linitial_node(Query, rule.actions)->targetList)) {
    const auto* constant = INCREMENTAL_LOAD_AS(Const, reader::as_node(entry->expr));
    if (constant == nullptr || constant->constisnull || values.size() == types.size() ||
        constant->consttype != types[values.size()]) {
      return {};
    }
    values.push_back(constant->constvalue);
  }
  return values.size() == types.size() ? values : std::vector<Datum>{};
}

}  // namespace

void write_definition_rule(const LoadDefinition& definition) {
  pg::execute_own_ddl(std::string("CREATE OR REPLACE RULE ") + kDefinitionRule +
                      " AS ON INSERT TO " + pg::sql_name(definition.view) + " DO INSTEAD SELECT '" +
                      std::to_string(definition.target) + "'::regclass AS target, " +
                      jsonb_literal(definition.options) + " AS options, " +
                      jsonb_literal({definition.settings.begin(), definition.settings.end()}) +
                      " AS settings, " + (definition.paused ? "true" : "false") + " AS paused");
  // The target can then be dropped without CASCADE.
  pg::call([&] {
    const ObjectAddress rule = {RewriteRelationId,
                                get_rewrite_oid(definition.view, kDefinitionRule, false), 0};
    const ObjectAddress target = {RelationRelationId, definition.target, 0};
    deleteDependencyRecordsForSpecific(rule.classId, rule.objectId, DEPENDENCY_NORMAL,
                                       target.classId, target.objectId);
    recordDependencyOn(&rule, &target, DEPENDENCY_AUTO);
    CommandCounterIncrement();
  });
}

bool has_definition_rule(Oid view) {
  return OidIsValid(pg::call(get_rewrite_oid, view, kDefinitionRule, true));
}

std::optional<LoadDefinition> read_definition_rule(Oid view) {
  const Oid id = pg::call(get_rewrite_oid, view, kDefinitionRule, true);
  const pg::OpenRelation relation(view, AccessShareLock);
  if (relation->rd_rules == nullptr) return std::nullopt;
  for (const RewriteRule* rule :
       std::span(relation->rd_rules->rules, relation->rd_rules->numLocks)) {
    if (rule->ruleId != id) continue;
    const std::vector<Datum> values =
        constants_of(*rule, {REGCLASSOID, JSONBOID, JSONBOID, BOOLOID});
    if (values.empty()) break;
    const Oid target = DatumGetObjectId(values[0]);
    // A view's owner could have written any table into the rule.
    if (!pg::relation_exists(target) || pg::relation_owner(target) != relation->rd_rel->relowner)
      break;
    return LoadDefinition{target, view, pg::options_from_jsonb(values[1]),
                          pg::option_map_from_jsonb(values[2], "settings"),
                          DatumGetBool(values[3])};
  }
  return std::nullopt;
}

}  // namespace incremental_load::load
