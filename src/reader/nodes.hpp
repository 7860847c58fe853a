// The server's query trees, with the differences between its versions smoothed over.
#pragma once

#include "pg/error.hpp"

extern "C" {
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <nodes/parsenodes.h>
}

namespace incremental_load::reader {

// Thrown where the algebra cannot express a query. That query is then recomputed as a whole.
struct Unreadable : pg::Error {
  explicit Unreadable(
      std::string reason,
      std::string advice = "Put that part in a load of its own, and read its target.")
      : pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, std::move(reason), std::move(advice)) {}

  // Also after it has passed through a callback of the server. The server's own would be a fault.
  static bool was_thrown_as(const pg::Error& error) {
    return error.sqlstate() == ERRCODE_FEATURE_NOT_SUPPORTED && error.is_ours();
  }
};

template <typename Pointer>
Node* as_node(Pointer* pointer) {
  return reinterpret_cast<Node*>(pointer);
}

// Null unless the node is of that kind.
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in brackets
#define INCREMENTAL_LOAD_AS(Kind, node) \
  ((node) != nullptr && IsA(node, Kind) ? reinterpret_cast<Kind*>(node) : nullptr)
// NOLINTEND(bugprone-macro-parentheses)

template <typename Kind>
Kind* copy_of(Kind* node) {
  return static_cast<Kind*>(pg::call(copyObjectImpl, static_cast<const void*>(node)));
}

// Visits the node and all below it, subqueries included, with the number of query levels that
// have been entered. The visitor returns whether to go below the node.
using Visitor = std::function<bool(Node*, int depth)>;
void walk(Node* node, const Visitor& visit);

// A copy of the node with each direct child replaced.
Node* map_children(Node* node, const std::function<Node*(Node*)>& replace);

// A copy that is no longer well typed, and serves only to be printed.
Query* without_implicit_casts(Query* query);

// With what these columns stand for written out.
Node* without_join_columns(Query* query, Node* node);
Node* without_group_columns(Query* query, Node* node);
// The node as the query `levels` further out would have written it.
Node* seen_from_outside(Node* node, int levels);
// Whether the server takes it for a constant even where it is also grouped by.
bool is_constant(Node* node);
// It reads no column, subquery or parameter, and gives one value.
bool is_same_for_all_rows(Node* node);
Node* without_relabeling(Node* node);
std::vector<Node*> conjuncts(Node* condition);

// Those of the node's own ORDER BY, and of a query's windows.
std::vector<SortGroupClause*> sort_clauses_of(Node* node);

// The types of the values that the node makes or reads from a table, fields of records included.
// Any other expression has a built-in type, or that of an operand.
std::vector<Oid> types_brought_by(Node* node);

// A range table entry's need for SELECT.
struct Permission {
  Oid relation;
  // InvalidOid for whoever runs the query.
  Oid role;
  // 0 stands for the whole row.
  std::set<AttrNumber> columns;

  bool operator==(const Permission&) const = default;
};
std::optional<Permission> permission_of(const Query& query, const RangeTblEntry& entry);

// A view's query, with the views under it and their row security written out.
Query* expand_view(Oid view);
// The same for an analysed SELECT, which it alters.
Query* expand_views_in(Query* query);

}  // namespace incremental_load::reader
