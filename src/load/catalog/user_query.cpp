#include "load/catalog/user_query.hpp"

#include "pg/catalog/catalog_scan.hpp"
#include "pg/catalog/own_ddl.hpp"
#include "pg/catalog/own_table.hpp"
#include "pg/catalog/privileges.hpp"
#include "reader/survey/clock_words.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/namespace.h>
#include <catalog/pg_depend.h>
#include <catalog/pg_rewrite.h>
#include <commands/defrem.h>
#include <commands/tablecmds.h>
#include <commands/view.h>
#include <executor/executor.h>
#include <executor/spi.h>
#include <nodes/makefuncs.h>
#include <parser/analyze.h>
#include <parser/parse_relation.h>
#include <rewrite/rewriteSupport.h>
#include <tcop/tcopprot.h>
#include <tcop/utility.h>
}

namespace incremental_load::load {
namespace {

constexpr const char* kOneSelect = "Give one SELECT statement that only reads.";
constexpr const char* kUseClock = "Use now() or current_date for a time that moves.";
constexpr long kRowsPerFetch = 1000;

// Server code. Makes an error point into the user's text, and not into the call that passed it.
void point_into_text(void* text) {
  if (const int position = geterrposition(); position > 0) {
    errposition(0);
    internalerrposition(position);
    internalerrquery(static_cast<const char*>(text));
  }
}

template <typename Body>
auto with_positions_in(const std::string& text, Body body) {
  return pg::call([&] {
    ErrorContextCallback context{error_context_stack, point_into_text,
                                 const_cast<char*>(text.c_str())};
    error_context_stack = &context;
    auto* result = body();
    error_context_stack = context.previous;
    return result;
  });
}

void require_read_only(Query* query, const std::string& argument) {
  reader::walk(reader::as_node(query), [&](Node* node, int) {
    const auto* level = INCREMENTAL_LOAD_AS(Query, node);
    if (level != nullptr && (level->hasModifyingCTE || level->rowMarks != NIL)) {
      throw pg::Error(
          ERRCODE_FEATURE_NOT_SUPPORTED,
          argument + (level->hasModifyingCTE ? " must not have a data-modifying statement in WITH"
                                             : " must not lock rows with FOR UPDATE or FOR SHARE"),
          kOneSelect);
    }
    return true;
  });
}

std::vector<pg::TableColumn> result_columns(const Query& query) {
  return pg::columns_of(pg::call(ExecCleanTypeFromTL, query.targetList));
}

// The end of the session would take the view with it, and no event trigger would tell.
void require_nothing_temporary(Oid view) {
  const Oid rule = pg::call(get_rewrite_oid, view, ViewSelectRuleName, false);
  const auto check = [](HeapTuple tuple) {
    const auto* row = reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple));
    const ObjectAddress object = {row->refclassid, row->refobjid, 0};
    if (!pg::call([&] {
          return is_objectclass_supported(object.classId) &&
                 isAnyTempNamespace(get_object_namespace(&object));
        })) {
      return;
    }
    throw pg::Error(
        ERRCODE_FEATURE_NOT_SUPPORTED,
        std::string("the query uses temporary ") + pg::call(getObjectDescription, &object, false),
        "A load outlives the session. To apply a temporary table once, use merge.");
  };
  for (const auto& [catalog, id] : {std::pair<Oid, Oid>{RewriteRelationId, rule},
                                    std::pair<Oid, Oid>{RelationRelationId, view}}) {
    pg::scan_catalog(DependRelationId, DependDependerIndexId,
                     {{Anum_pg_depend_classid, catalog}, {Anum_pg_depend_objid, id}}, check);
  }
}

// The server has turned such a literal into a value by now, so only the text tells.
std::set<std::string> clock_literals(Query* query, std::string_view text) {
  std::set<std::string> literals;
  reader::walk(reader::as_node(query), [&](Node* node, int) {
    const auto* constant = INCREMENTAL_LOAD_AS(Const, node);
    if (constant == nullptr || constant->location < 0 || !reader::holds_a_time(constant->consttype))
      return true;
    const std::string_view rest = text.substr(constant->location);
    const std::string_view literal = rest.substr(0, rest.find('\'', 1) + 1);
    if (literal.starts_with('\'') && reader::has_clock_word(literal)) literals.emplace(literal);
    return true;
  });
  return literals;
}

char* unused_view_name(const std::string& target_name) {
  return pg::call(ChooseRelationName, target_name.c_str(), nullptr, "query", pg::extension_schema(),
                  false);
}

}  // namespace

Query* analyse_select(const std::string& text, const std::string& argument) {
  const List* statements = with_positions_in(text, [&] { return pg_parse_query(text.c_str()); });
  if (list_length(statements) != 1) {
    throw pg::Error(ERRCODE_SYNTAX_ERROR,
                    argument + (statements == NIL ? " is empty" : " has more than one statement"),
                    kOneSelect);
  }
  auto* statement = static_cast<RawStmt*>(linitial(statements));
  const auto refuse = [&](const std::string& command) {
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, argument + " must be a SELECT, not " + command,
                    kOneSelect);
  };
  if (!IsA(statement->stmt, SelectStmt)) {
    refuse(pg::call([&] { return GetCommandTagName(CreateCommandTag(statement->stmt)); }));
  }
  Query* query = with_positions_in(text, [&] {
    return parse_analyze_fixedparams(statement, text.c_str(), nullptr, 0, nullptr);
  });
  if (query->commandType != CMD_SELECT) refuse("SELECT INTO");
  require_read_only(query, argument);
  return query;
}

Query* analyse_load_query(const std::string& text) {
  Query* query = analyse_select(text, "the query");
  for (const std::string& literal : clock_literals(query, text)) {
    pg::warning("the time " + literal + " in the query is read once, and then stays the same",
                kUseClock);
  }
  return query;
}

void refuse_clock_literals(Query* query, const std::string& text, const std::string& subject) {
  const std::set<std::string> literals = clock_literals(query, text);
  if (literals.empty()) return;
  throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                  subject + " cannot have the time " + *literals.begin(), kUseClock);
}

merge::Input read_select(const std::string& text, const std::string& argument) {
  const auto produce = [text](const pg::RowConsumer& consume) {
    // SPI switches to memory of its own, which must not get what the consumer allocates.
    MemoryContext callers = CurrentMemoryContext;
    Portal cursor = pg::call([&] {
      SPI_connect();
      return SPI_cursor_open_with_args(nullptr, text.c_str(), 0, nullptr, nullptr, nullptr, false,
                                       0);
    });
    TupleTableSlot* slot = pg::call(MakeSingleTupleTableSlot, cursor->tupDesc, &TTSOpsHeapTuple);
    for (uint64 count = kRowsPerFetch; count == kRowsPerFetch;) {
      pg::call(SPI_cursor_fetch, cursor, true, kRowsPerFetch);
      SPITupleTable* rows = SPI_tuptable;
      count = SPI_processed;
      MemoryContextSwitchTo(callers);
      for (uint64 i = 0; i < count; ++i) {
        pg::call([&] { slot_getallattrs(ExecStoreHeapTuple(rows->vals[i], slot, false)); });
        consume(slot);
      }
      pg::call(SPI_freetuptable, rows);
    }
    pg::call([&] {
      ExecDropSingleTupleTableSlot(slot);
      SPI_cursor_close(cursor);
      SPI_finish();
    });
  };
  return {result_columns(*analyse_select(text, argument)), produce};
}

std::vector<pg::TableColumn> storable_columns(const Query& query) {
  std::vector<pg::TableColumn> columns = result_columns(query);
  std::set<std::string> names;
  for (const pg::TableColumn& column : columns) {
    if (!names.insert(column.name).second) {
      throw pg::Error(ERRCODE_DUPLICATE_COLUMN,
                      "the query has more than one column " + pg::quoted(column.name),
                      "Give each column a name of its own with AS.");
    }
  }
  if (names.empty()) {
    throw pg::Error(ERRCODE_INVALID_TABLE_DEFINITION, "the query has no columns",
                    "Select at least one.");
  }
  return columns;
}

bool have_same_columns(Oid view, const Query& query) {
  return std::ranges::equal(pg::columns_of(view), result_columns(query), {},
                            pg::sql_column_definition, pg::sql_column_definition);
}

Oid create_query_view(Query* query, const std::string& target_name, Oid owner) {
  const std::vector<pg::TableColumn> columns = storable_columns(*query);
  char* name = unused_view_name(target_name);
  const pg::OwnDdlScope as_extension;
  // Built from the analysed query, since its text would be resolved for another role.
  const Oid view = pg::call([&] {
    auto* create = makeNode(CreateStmt);
    create->relation = makeRangeVar(pstrdup(pg::kExtensionName), name, -1);
    for (const pg::TableColumn& column : columns) {
      create->tableElts =
          lappend(create->tableElts,
                  makeColumnDef(column.name.c_str(), column.type, column.typmod, column.collation));
    }
    create->options = lappend(NIL, makeDefElem(pstrdup("security_invoker"), nullptr, -1));
    const Oid id = DefineRelation(create, RELKIND_VIEW, owner, nullptr, nullptr).objectId;
    CommandCounterIncrement();
    StoreViewQuery(id, query, false);
    CommandCounterIncrement();
    return id;
  });
  require_nothing_temporary(view);
  pg::revoke_all(view);
  return view;
}

void store_in_view(Oid view, Query* query) {
  const pg::OwnDdlScope as_extension;
  pg::call([&] {
    StoreViewQuery(view, query, true);
    CommandCounterIncrement();
  });
}

Query* query_without_rows(const std::vector<pg::TableColumn>& columns) {
  const pg::OwnDdlScope as_extension;
  pg::SettingsScope settings;
  settings.set_for_generated_sql();
  Query* query = analyse_select("SELECT WHERE incremental_load.bound_by_name()", "the query");
  pg::call([&] {
    for (const pg::TableColumn& column : columns) {
      auto* value =
          reinterpret_cast<Expr*>(makeNullConst(column.type, column.typmod, column.collation));
      const auto number = static_cast<AttrNumber>(list_length(query->targetList) + 1);
      query->targetList = lappend(
          query->targetList, makeTargetEntry(value, number, pstrdup(column.name.c_str()), false));
    }
  });
  return query;
}

void rename_query_view(Oid view, const std::string& target_name) {
  pg::execute_own_ddl("ALTER VIEW " + pg::sql_name(view) + " RENAME TO " +
                      pg::sql_identifier(unused_view_name(target_name)));
}

void replace_query_view(Oid old_view, Oid new_view) {
  const std::string name = pg::sql_identifier(pg::call(get_rel_name, old_view));
  pg::execute_own_ddl("DROP VIEW " + pg::sql_name(old_view));
  pg::execute_own_ddl("ALTER VIEW " + pg::sql_name(new_view) + " RENAME TO " + name);
}

void give_to(Oid relation, Oid owner) {
  if (pg::relation_owner(relation) == owner) return;
  pg::execute_own_ddl("ALTER TABLE " + pg::sql_name(relation) + " OWNER TO " + pg::sql_role(owner));
}

}  // namespace incremental_load::load
