#include "load/prepare/frozen_rows.hpp"

#include "load/catalog/named_objects.hpp"
#include "load/catalog/user_query.hpp"
#include "load/prepare/planned_load.hpp"
#include "merge/options/layout.hpp"
#include "reader/survey/fingerprint.hpp"
#include "reader/survey/functions.hpp"
#include "reader/survey/trust.hpp"
#include "reader/traits/clock_trend.hpp"

extern "C" {
#include <nodes/nodeFuncs.h>
#include <parser/parse_coerce.h>
#include <utils/ruleutils.h>
}

namespace incremental_load::load {
namespace {

// Among the options; see named_objects.hpp.
constexpr const char* kFrozenOwners = "frozen_owners";

constexpr const char* kExample =
    "Give a condition on the target's columns, such as 'day < current_date - 30'.";

[[noreturn]] void refuse_condition(int sqlstate, const std::string& text, const std::string& cause,
                                   const std::string& hint = kExample) {
  throw pg::Error(sqlstate, "frozen_where " + pg::quoted(text) + " " + cause, hint);
}

Query* analyse_as_given(Oid target, const std::string& text, const std::string& alias) {
  const std::string select =
      "SELECT FROM " + pg::sql_name(target) + " " + alias + " WHERE " + text + "\n";
  Query* query = nullptr;
  try {
    query = analyse_select(select, kFrozenWhere);
  } catch (const pg::Error& error) {
    if (error.is_operational()) throw;
    refuse_condition(error.sqlstate(), text, "is not valid: " + error.message());
  }
  const bool has_clauses = query->setOperations != nullptr || query->sortClause != NIL ||
                           query->limitCount != nullptr || query->limitOffset != nullptr ||
                           query->groupClause != NIL || query->groupingSets != NIL ||
                           query->havingQual != nullptr || query->windowClause != NIL;
  if (has_clauses) refuse_condition(ERRCODE_SYNTAX_ERROR, text, "is more than a condition");
  if (query->hasSubLinks) refuse_condition(ERRCODE_FEATURE_NOT_SUPPORTED, text, "has a subquery");
  refuse_clock_literals(query, select, kFrozenWhere);
  return query;
}

// `columns` are other names for those of the target, in brackets.
Query* analyse_condition(const LoadDefinition& load, const std::string& columns = {}) {
  const auto analyse = [&] {
    return analyse_as_given(load.target, std::get<std::string>(load.options.at(kFrozenWhere)),
                            pg::sql_identifier(pg::call(get_rel_name, load.target)) + columns);
  };
  if (const auto* owners = pg::find_option<pg::OptionMap>(load.options, kFrozenOwners))
    pg::run_and_undo([&] { require_known_owners(analyse(), *owners); });
  return analyse();
}

void require_repeatable(const std::string& text, Node* condition, const reader::Survey& survey) {
  if (const auto& obstacle = survey.obstacle ? survey.obstacle : survey.must_stay_whole) {
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                    "frozen_where " + pg::quoted(text) + " can change at any time", kExample,
                    "As a condition, " + obstacle->reason + ".");
  }
  if (survey.functions_read) {
    refuse_condition(ERRCODE_FEATURE_NOT_SUPPORTED, text,
                     "calls a function that reads a table or the clock");
  }
  // Nothing would bring a row up to date that thawed by itself.
  if (!reader::only_becomes_true(condition)) {
    refuse_condition(ERRCODE_FEATURE_NOT_SUPPORTED, text, "could let a row thaw as time passes",
                     "Compare a column with a time that only moves on, as in "
                     "'day < current_date - 30'.");
  }
}

std::string deparsed(Node* node, Oid target) {
  pg::SettingsScope settings;
  settings.set_for_generated_sql();
  settings.set_for_exact_output();
  return pg::call(
      [&] { return deparse_expression(node, deparse_context_for("t", target), false, false); });
}

// The position in the query of each column that the condition reads.
std::map<AttrNumber, size_t> columns_read(const PlannedLoad& load, const std::string& text,
                                          Node* condition) {
  const std::vector<merge::ColumnMatch> matches =
      merge::match_columns(load.target(), load.columns, load.mechanics.managed);
  std::map<AttrNumber, size_t> positions;
  reader::walk(condition, [&](Node* node, int) {
    const auto* column = INCREMENTAL_LOAD_AS(Var, node);
    if (column == nullptr) return true;
    const auto match = std::ranges::find(matches, column->varattno,
                                         [](const auto& each) { return each.target.number; });
    if (match == matches.end()) {
      refuse_condition(ERRCODE_FEATURE_NOT_SUPPORTED, text,
                       "reads " + deparsed(node, load.target()) + ", which the query does not fill",
                       "Use columns that the query gives, so that a new row can be judged too.");
    }
    positions.emplace(column->varattno, match->staging_index);
    return true;
  });
  return positions;
}

// A row's other columns can change, so it may be frozen in the query and not yet in the target.
bool finds_rows_as_is(const PlannedLoad& load, size_t position) {
  const pg::TableColumn& given = load.columns[position];
  const std::vector<pg::TableColumn> all = pg::columns_of(load.target());
  const pg::TableColumn& stored = *pg::find_column(all, load.target_names[position]);
  const auto& key = load.mechanics.key;
  return (!key || std::ranges::count(*key, stored.name) > 0) && load.is_stored_as_is[position] &&
         given.type == stored.type && given.collation == stored.collation &&
         !OidIsValid(pg::call(get_element_type, given.type));
}

std::optional<FrozenRows::Below> lower_part(const PlannedLoad& load, Node* condition,
                                            const std::map<AttrNumber, size_t>& positions) {
  if (is_orclause(condition)) {
    for (Node* each : pg::elements<Node>(reinterpret_cast<BoolExpr*>(condition)->args)) {
      if (auto found = lower_part(load, each, positions)) return found;
    }
  }
  const auto* test = INCREMENTAL_LOAD_AS(OpExpr, condition);
  if (test == nullptr || list_length(test->args) != 2) return std::nullopt;
  const std::string name = pg::call(get_opname, test->opno);
  if (name != "<" && name != "<=" && name != ">" && name != ">=") return std::nullopt;
  const int low = name.starts_with('<') ? 0 : 1;
  const auto* column = INCREMENTAL_LOAD_AS(Var, static_cast<Node*>(list_nth(test->args, low)));
  auto* bound = static_cast<Node*>(list_nth(test->args, 1 - low));
  if (column == nullptr || OidIsValid(column->varcollid) || !reader::is_same_for_all_rows(bound))
    return std::nullopt;
  const Oid type = pg::call(exprType, bound);
  if (!(pg::is_time(type) && pg::is_time(column->vartype)) &&
      !pg::call(can_coerce_type, 1, &type, &column->vartype, COERCION_IMPLICIT)) {
    return std::nullopt;
  }
  // When the clocks go back, a later moment has an earlier local time.
  const bool loses_zone = type == TIMESTAMPTZOID && column->vartype == TIMESTAMPOID;
  return FrozenRows::Below{positions.at(column->varattno),
                           "(" + deparsed(bound, load.target()) +
                               ")::" + pg::sql_type(column->vartype) +
                               (loses_zone ? " - interval '1 day'" : "")};
}

}  // namespace

plan::Expr FrozenRows::is_live(const PlannedLoad& load, const plan::Columns& columns) const {
  std::vector<plan::Expr::Piece> pieces = {"(SELECT " + sql + " FROM (SELECT "};
  for (const size_t position : positions) {
    if (position != *positions.begin()) pieces.emplace_back(", ");
    pieces.emplace_back(columns[position]);
    pieces.emplace_back(" AS " + pg::sql_identifier(load.target_names[position]));
  }
  pieces.emplace_back(") frozen) IS NOT TRUE");
  return {plan::boolean_type(), std::move(pieces)};
}

std::optional<FrozenRows> resolve_frozen_rows(const PlannedLoad& load, reader::Trust& trust) {
  const auto* text = pg::find_option<std::string>(load.definition.options, kFrozenWhere);
  if (text == nullptr) return std::nullopt;
  Query* query = analyse_condition(load.definition);
  Node* condition = query->jointree->quals;
  const std::map<AttrNumber, size_t> positions = columns_read(load, *text, condition);
  require_repeatable(*text, condition, reader::survey_part({query}, trust));

  reader::Fingerprint fingerprint;
  bool is_all_built_in = true;
  reader::walk(condition, [&](Node* node, int) {
    for (const Oid function : reader::functions_of(node)) {
      fingerprint.add_function(function);
      is_all_built_in &= reader::is_built_in(function);
    }
    return true;
  });
  FrozenRows frozen{
      pg::call(nodeToString, static_cast<const void*>(condition)),
      {"frozen", pg::digest(fingerprint.finish()), "a function in frozen_where has changed"},
      deparsed(condition, load.target())};
  for (const auto& [number, position] : positions) frozen.positions.insert(position);
  // The text of some other operators does not say which they are.
  if (is_all_built_in && !positions.empty() &&
      std::ranges::all_of(frozen.positions, std::bind_front(finds_rows_as_is, std::cref(load)))) {
    frozen.is_on_key = true;
    frozen.below = lower_part(load, condition, positions);
  }
  return frozen;
}

void note_frozen_owners(LoadDefinition& load) {
  load.options.erase(kFrozenOwners);
  if (!load.options.contains(kFrozenWhere)) return;
  pg::OptionMap owners = named_owners(analyse_condition(load));
  load.options[kFrozenOwners] = std::move(owners);
}

bool lacks_frozen_condition(const LoadDefinition& load) {
  return load.options.contains(kFrozenWhere) &&
         pg::try_subtransaction([&] { analyse_condition(load); });
}

std::optional<std::string> sql_is_frozen(const LoadDefinition& load) {
  if (!load.options.contains(kFrozenWhere)) return "false";
  if (lacks_frozen_condition(load)) return std::nullopt;
  return deparsed(analyse_condition(load)->jointree->quals, load.target);
}

std::string frozen_where_for_any_name(const LoadDefinition& load) {
  const auto& text = std::get<std::string>(load.options.at(kFrozenWhere));
  if (!pg::try_subtransaction([&] { analyse_as_given(load.target, text, "\" \""); })) return text;
  return deparsed(analyse_condition(load)->jointree->quals, load.target);
}

std::string frozen_where_renamed(const LoadDefinition& load, const std::string& from,
                                 const std::string& to) {
  const Oid target = load.target;
  const auto& text = std::get<std::string>(load.options.at(kFrozenWhere));
  std::vector<std::string> old_names;
  for (const pg::TableColumn& column : pg::columns_of(target))
    old_names.push_back(pg::sql_identifier(column.name == to ? from : column.name));
  Node* condition =
      analyse_condition(load, " (" + pg::join(old_names, ", ") + ")")->jointree->quals;
  const AttrNumber renamed = pg::call(get_attnum, target, to.c_str());
  bool reads_it = false;
  reader::walk(condition, [&](Node* node, int) {
    return !(reads_it |= IsA(node, Var) && reinterpret_cast<Var*>(node)->varattno == renamed);
  });
  return reads_it ? deparsed(condition, target) : text;
}

}  // namespace incremental_load::load
