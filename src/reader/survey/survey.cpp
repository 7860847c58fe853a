#include "reader/survey/survey.hpp"

#include "pg/catalog/relation.hpp"
#include "pg/values.hpp"
#include "reader/survey/clock_words.hpp"
#include "reader/survey/fingerprint.hpp"
#include "reader/survey/functions.hpp"
#include "reader/survey/known_nodes.hpp"
#include "reader/survey/text_conversions.hpp"
#include "reader/survey/trust.hpp"

extern "C" {
#include <utils/fmgroids.h>
#include <utils/rls.h>
}

namespace incremental_load::reader {
namespace {

class Surveyor {
 public:
  explicit Surveyor(Trust& trust) : trust_(trust) {}

  void add(Query* query) {
    walk(as_node(query), [this](Node* node, int) {
      visit(node);
      return true;
    });
    if (converts_clock_word(query)) {
      keep_whole("the query turns text such as 'now' into a time, together with the values of rows",
                 "Use now() or current_date instead, as in coalesce(ended::timestamptz, now()).");
    }
    if (const std::optional<std::string> part = unknown_part(query)) {
      keep_whole("the query has a part that cannot be followed: " + *part,
                 "Write the query, and the views that it reads, without it.");
    }
  }

  void add_level(Query* query) {
    walk(as_node(query), [&](Node* node, int) {
      if (IsA(node, Query) && node != as_node(query)) return false;
      visit(node);
      return true;
    });
  }

  Survey finish() {
    // An anonymous record can carry a value from one level to another.
    for (const Oid type : converts_records_ ? possible_fields_ : std::set<Oid>{}) {
      if (!survey_.must_stay_whole) survey_.must_stay_whole = obstacle_in_text_of(type);
    }
    return survey_;
  }

  Survey finish_with_fingerprint(Query* query, Query* by_names) {
    Fingerprint fingerprint;
    for (Node* expression : virtual_columns_) fingerprint.add_tree(expression);
    by_names != nullptr ? fingerprint.add_by_names(by_names) : fingerprint.add_tree(as_node(query));
    survey_.fingerprint = pg::digest(fingerprint.finish());
    survey_.relations.insert(fingerprint.relations().begin(), fingerprint.relations().end());
    return finish();
  }

 private:
  void visit(Node* node) {
    // A configuration in a query is nearly always the argument of a text search function.
    if (!IsA(node, Const) || reinterpret_cast<Const*>(node)->consttype != REGCONFIGOID) {
      for (const Oid type : types_brought_by(node)) possible_fields_.insert(type);
    }
    if (const auto* entry = INCREMENTAL_LOAD_AS(TargetEntry, node)) {
      possible_fields_.insert(pg::call(exprType, as_node(entry->expr)));
    }
    if (const auto* query = INCREMENTAL_LOAD_AS(Query, node)) {
      for (const auto* entry : pg::elements<RangeTblEntry>(query->rtable)) visit(*query, *entry);
      return;
    }
    for (Node* argument : default_arguments(node)) visit_default(argument);
    survey_.reads_clock |= reads_clock(node);
    survey_.reads_time |= reads_clock(node) && !reads_only_date(node);
    survey_.goes_beyond_triggers |= is_setting(node);
    block(trust_.obstacle_at(node));
    for (const Verdict* verdict : trust_.verdicts_at(node)) add_body(verdict->survey);
    for (const Oid type : printed_types(node)) check_text_of(type);
    for (const Oid type : parsed_types(node)) check_text_of(type);
  }

  static bool is_setting(Node* node) {
    const auto* call = INCREMENTAL_LOAD_AS(FuncExpr, node);
    return call != nullptr &&
           (call->funcid == F_CURRENT_SETTING_TEXT || call->funcid == F_CURRENT_SETTING_TEXT_BOOL);
  }

  void add_body(const Survey& body) {
    for (const auto& [origin, columns] : body.tables)
      survey_.tables[origin].insert(columns.begin(), columns.end());
    for (const Permission& each : body.permissions) {
      if (std::ranges::count(survey_.permissions, each) == 0) survey_.permissions.push_back(each);
    }
    survey_.relations.insert(body.relations.begin(), body.relations.end());
    if (!survey_.unwatched) survey_.unwatched = body.unwatched;
    survey_.reads_clock |= body.reads_clock;
    survey_.reads_time |= body.reads_time;
    survey_.functions_read |= body.functions_read;
    survey_.immutable_functions_read |= body.immutable_functions_read;
    survey_.goes_beyond_triggers |= body.goes_beyond_triggers;
  }

  void check_text_of(Oid type) {
    converts_records_ |= type == RECORDOID || type == RECORDARRAYOID;
    block(obstacle_in_text_of(type));
  }

  static std::optional<Obstacle> obstacle_in_text_of(Oid type) {
    if (!has_changing_text(type)) return std::nullopt;
    return Obstacle{"the query converts " + pg::sql_type(type) +
                        " to or from text, which can change at any time, as by a rename",
                    "Cast it to oid, or keep the name as text in the source."};
  }

  // The server adds it only when it plans, so the reader never sees it.
  void visit_default(Node* argument) {
    walk(argument, [this](Node* node, int) {
      const auto reads_more = [](const Verdict* each) { return each->reads_more(); };
      if (reads_clock(node) || std::ranges::any_of(trust_.verdicts_at(node), reads_more)) {
        block(Obstacle{std::string("the query uses a function whose default argument reads ") +
                           (reads_clock(node) ? "the clock" : "a table or the clock"),
                       "Pass that argument in the query."});
      }
      visit(node);
      return true;
    });
  }

  void visit(const Query& query, const RangeTblEntry& entry) {
    const std::optional<Permission> permission = permission_of(query, entry);
    if (!permission) return;
    survey_.permissions.push_back(*permission);
    survey_.relations.insert(permission->relation);
    if (entry.rtekind != RTE_RELATION || entry.relkind == RELKIND_VIEW) return;

    const std::string name = pg::quoted(pg::display_name(entry.relid));
    if (entry.securityQuals != NIL ||
        pg::call(check_enable_rls, entry.relid, InvalidOid, true) == RLS_ENABLED) {
      keep_whole("row security applies to source " + name,
                 "Let a role that it does not apply to own the target.");
    }
    if (entry.tablesample != nullptr) {
      block(Obstacle{"the query samples source " + name, "Filter by a hash of its key instead."});
    }
    add_columns(entry, permission->columns);
    for (const Oid table : entry.inh ? pg::with_descendants(entry.relid) : std::vector{entry.relid})
      survey_.relations.insert(table);
    const std::optional<Compared> compared = comparison_of({entry.relid, entry.inh});
    survey_.goes_beyond_triggers |= compared.has_value();
    if (compared && compared->when == Compared::When::kAlways && !survey_.unwatched)
      survey_.unwatched = compared->why;
  }

  void add_columns(const RangeTblEntry& entry, const std::set<AttrNumber>& selected) {
    std::set<AttrNumber>& stored = survey_.tables[{entry.relid, entry.inh}];
    if (!selected.empty() && *selected.begin() < 0) {
      block(Obstacle{
          "the query reads a system column of " + pg::quoted(pg::display_name(entry.relid)),
          "Use ordinary columns instead."});
    }
    const pg::OpenRelation table(entry.relid, AccessShareLock);
    for (const pg::TableColumn& column : pg::columns_of(table.descriptor())) {
      if (!selected.contains(0) && !selected.contains(column.number)) continue;
      Node* expression = pg::virtual_column(table, column.number);
      if (expression == nullptr) {
        stored.insert(column.number);
        continue;
      }
      virtual_columns_.push_back(expression);
      walk(expression, [&](Node* node, int) {
        if (const auto* input = INCREMENTAL_LOAD_AS(Var, node)) stored.insert(input->varattno);
        return true;
      });
    }
  }

  void block(const std::optional<Obstacle>& obstacle) {
    if (!survey_.obstacle) survey_.obstacle = obstacle;
    survey_.goes_beyond_triggers |= obstacle.has_value();
  }

  void keep_whole(std::string reason, std::string advice) {
    if (!survey_.must_stay_whole) survey_.must_stay_whole = {std::move(reason), std::move(advice)};
  }

  Trust& trust_;
  Survey survey_;
  std::vector<Node*> virtual_columns_;
  // An anonymous record does not tell its fields, so any type of the query may be among them.
  std::set<Oid> possible_fields_;
  bool converts_records_ = false;
};

}  // namespace

Compared Survey::as_compared(Obstacle why) const {
  using When = Compared::When;
  const When when = obstacle || unwatched || reads_time ? When::kAlways
                    : reads_clock                       ? When::kAlsoDaily
                                                        : When::kOnChange;
  return {obstacle.value_or(unwatched.value_or(std::move(why))), when, tables};
}

Survey survey(Query* query, Trust& trust, Query* by_names) {
  Surveyor surveyor(trust);
  surveyor.add(query);
  return surveyor.finish_with_fingerprint(query, by_names);
}

Survey survey_part(const std::vector<Query*>& queries, Trust& trust) {
  Surveyor surveyor(trust);
  for (Query* query : queries) surveyor.add(query);
  return surveyor.finish();
}

std::optional<Obstacle> obstacle_in_level(Query* query, Trust& trust) {
  Surveyor surveyor(trust);
  surveyor.add_level(query);
  return surveyor.finish().obstacle;
}

}  // namespace incremental_load::reader
