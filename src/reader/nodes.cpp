#include "reader/nodes.hpp"

#include "pg/catalog/relation.hpp"
#include "reader/survey/functions.hpp"

extern "C" {
#include <access/sysattr.h>
#include <funcapi.h>
#include <optimizer/optimizer.h>
#include <parser/parse_relation.h>
#include <rewrite/rewriteHandler.h>
#include <rewrite/rewriteManip.h>
}

namespace incremental_load::reader {
namespace {

#if PG_VERSION_NUM >= 160000
template <typename Function>
Function* as_callback(Function* function) {
  return function;
}
#else
template <typename Result>
auto as_callback(Result (*function)(Node*, void*)) {
  return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(function));
}
#endif

struct Walk {
  const Visitor* visit;
  int depth;
};

bool walk_step(Node* node, void* context) {
  const Walk& walk = *static_cast<Walk*>(context);
  if (node == nullptr || !pg::enter([&] { return (*walk.visit)(node, walk.depth); })) return false;
  if (!IsA(node, Query)) return expression_tree_walker(node, as_callback(walk_step), context);
  Walk inner{walk.visit, walk.depth + 1};
  return query_tree_walker(reinterpret_cast<Query*>(node), as_callback(walk_step), &inner,
                           QTW_IGNORE_JOINALIASES);
}

Node* map_step(Node* node, void* context) {
  const auto& replace = *static_cast<const std::function<Node*(Node*)>*>(context);
  return node == nullptr ? nullptr : pg::enter([&] { return replace(node); });
}

// Server code.
Node* strip_step(Node* node, void* context) {
  if (node == nullptr) return nullptr;
  node = strip_implicit_coercions(node);
  if (!IsA(node, Query)) return expression_tree_mutator(node, as_callback(strip_step), context);
  return as_node(query_tree_mutator(reinterpret_cast<Query*>(node), as_callback(strip_step),
                                    context, QTW_IGNORE_JOINALIASES));
}

void add_conjuncts(Node* condition, std::vector<Node*>& found) {
  pg::check_stack();
  const auto* all = INCREMENTAL_LOAD_AS(BoolExpr, condition);
  if (all != nullptr && all->boolop == AND_EXPR) {
    for (Node* each : pg::elements<Node>(all->args)) add_conjuncts(each, found);
  } else if (condition != nullptr) {
    found.push_back(condition);
  }
}

std::set<AttrNumber> columns_in(const Bitmapset* selected) {
  std::set<AttrNumber> columns;
  for (int i = bms_next_member(selected, -1); i >= 0; i = bms_next_member(selected, i)) {
    columns.insert(static_cast<AttrNumber>(i + FirstLowInvalidHeapAttributeNumber));
  }
  return columns;
}

// The whole row of a join has no type that would tell of its tables' columns.
std::vector<Oid> whole_row_types(const Query& query) {
  std::vector<Oid> types;
  for (const auto* entry : pg::elements<RangeTblEntry>(query.rtable)) {
    const std::optional<Permission> need = permission_of(query, *entry);
    if (!need || !need->columns.contains(0)) continue;
    if (const Oid type = pg::call(get_rel_type_id, need->relation)) types.push_back(type);
  }
  return types;
}

std::vector<Oid> result_types(Node* call) {
  std::vector<Oid> types = {pg::call(exprType, call)};
  if (types.front() != RECORDOID) return types;
  if (TupleDesc fields = pg::call(get_expr_result_tupdesc, call, true)) {
    for (const pg::TableColumn& field : pg::columns_of(fields)) types.push_back(field.type);
  }
  return types;
}

}  // namespace

void walk(Node* node, const Visitor& visit) {
  Walk start{&visit, 0};
  pg::call(walk_step, node, static_cast<void*>(&start));
}

Node* map_children(Node* node, const std::function<Node*(Node*)>& replace) {
  return pg::call([&] {
    return expression_tree_mutator(node, as_callback(map_step),
                                   const_cast<std::function<Node*(Node*)>*>(&replace));
  });
}

Query* without_implicit_casts(Query* query) {
  return reinterpret_cast<Query*>(pg::call(strip_step, as_node(query), nullptr));
}

Node* without_join_columns(Query* query, Node* node) {
#if PG_VERSION_NUM >= 160000
  return pg::call(flatten_join_alias_vars, nullptr, query, node);
#else
  return pg::call(flatten_join_alias_vars, query, node);
#endif
}

Node* without_group_columns([[maybe_unused]] Query* query, Node* node) {
#if PG_VERSION_NUM >= 180000
  if (query->hasGroupRTE) return pg::call(flatten_group_exprs, nullptr, query, node);
#endif
  return node;
}

Node* seen_from_outside(Node* node, int levels) {
  if (levels == 0) return node;
  Node* copy = copy_of(node);
  pg::call(IncrementVarSublevelsUp, copy, -levels, levels);
  return copy;
}

bool is_constant(Node* node) {
  bool reads_rows = false;
  walk(node, [&](Node* each, int) {
    return !(reads_rows |= IsA(each, Var) || IsA(each, SubLink) || IsA(each, Aggref) ||
                           IsA(each, WindowFunc) || IsA(each, GroupingFunc));
  });
  return !reads_rows && folded_constant(node) != nullptr;
}

bool is_same_for_all_rows(Node* node) {
  bool varies = false;
  walk(node, [&](Node* each, int) {
    return !(varies |= IsA(each, Var) || IsA(each, Param) || IsA(each, SubLink) ||
                       IsA(each, Aggref) || IsA(each, WindowFunc) || IsA(each, GroupingFunc) ||
                       IsA(each, CaseTestExpr));
  });
  return !varies && !pg::call(expression_returns_set, node);
}

Node* without_relabeling(Node* node) {
  while (auto* relabel = INCREMENTAL_LOAD_AS(RelabelType, node)) node = as_node(relabel->arg);
  return node;
}

std::vector<Node*> conjuncts(Node* condition) {
  std::vector<Node*> found;
  add_conjuncts(condition, found);
  return found;
}

std::vector<SortGroupClause*> sort_clauses_of(Node* node) {
  if (const auto* call = INCREMENTAL_LOAD_AS(Aggref, node)) {
    return pg::elements<SortGroupClause>(call->aggorder);
  }
  const auto* query = INCREMENTAL_LOAD_AS(Query, node);
  if (query == nullptr) return {};
  std::vector<SortGroupClause*> clauses = pg::elements<SortGroupClause>(query->sortClause);
  for (const auto* window : pg::elements<WindowClause>(query->windowClause)) {
    std::ranges::copy(pg::elements<SortGroupClause>(window->orderClause),
                      std::back_inserter(clauses));
  }
  return clauses;
}

std::vector<Oid> types_brought_by(Node* node) {
  switch (nodeTag(node)) {
    case T_Query:
      return whole_row_types(*reinterpret_cast<Query*>(node));
    case T_RangeTblFunction:
      return pg::oids(reinterpret_cast<RangeTblFunction*>(node)->funccoltypes);
    case T_TableFunc:
      return pg::oids(reinterpret_cast<TableFunc*>(node)->coltypes);
    case T_FuncExpr:
      return result_types(node);
#if PG_VERSION_NUM >= 160000
    case T_JsonConstructorExpr:
#endif
#if PG_VERSION_NUM >= 170000
    case T_JsonExpr:
#endif
    case T_Var:
    case T_Const:
    case T_Param:
    case T_OpExpr:
    case T_Aggref:
    case T_WindowFunc:
    case T_RowExpr:
    case T_ArrayExpr:
    case T_RelabelType:
    case T_CoerceViaIO:
    case T_CoerceToDomain:
    case T_ArrayCoerceExpr:
    case T_ConvertRowtypeExpr:
      return {pg::call(exprType, node)};
    default:
      return {};
  }
}

std::optional<Permission> permission_of([[maybe_unused]] const Query& query,
                                        const RangeTblEntry& entry) {
#if PG_VERSION_NUM >= 160000
  if (entry.perminfoindex == 0) return std::nullopt;
  const auto& need =
      *static_cast<RTEPermissionInfo*>(list_nth(query.rteperminfos, entry.perminfoindex - 1));
#else
  if (entry.rtekind != RTE_RELATION) return std::nullopt;
  const RangeTblEntry& need = entry;
#endif
  if ((need.requiredPerms & ACL_SELECT) == 0) return std::nullopt;
  return Permission{need.relid, need.checkAsUser, columns_in(need.selectedCols)};
}

Query* expand_view(Oid view) {
  const pg::OpenRelation relation(view, AccessShareLock);
  return expand_views_in(copy_of(pg::call(get_view_query, relation.get())));
}

Query* expand_views_in(Query* query) {
  return pg::call([&] {
    AcquireRewriteLocks(query, true, false);
    query->querySource = QSRC_ORIGINAL;
    query->canSetTag = true;
    return linitial_node(Query, QueryRewrite(query));
  });
}

}  // namespace incremental_load::reader
