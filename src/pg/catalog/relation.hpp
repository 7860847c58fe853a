// Relations and their columns, as the catalogs describe them, and how SQL names them.
#pragma once

#include "pg/error.hpp"

namespace incremental_load::pg {

struct TableColumn {
  std::string name;
  Oid type = InvalidOid;
  int32 typmod = -1;
  Oid collation = InvalidOid;
  AttrNumber number = InvalidAttrNumber;
  bool not_null = false;
};

// The columns that are not dropped.
std::vector<TableColumn> columns_of(TupleDesc descriptor);
// The caller holds a lock on the relation.
std::vector<TableColumn> columns_of(Oid relation);

// The column that a user means: the one that fits best, as similar_names.hpp has it. Null if there
// is none; an error if several fit as well.
const TableColumn* find_column(const std::vector<TableColumn>& columns, const std::string& name);
// The same, with an error that lists the columns of `owner` (such as `table "x"`) for none.
const TableColumn& require_column(const std::vector<TableColumn>& columns, const std::string& name,
                                  const std::string& owner);

// An open relation. Its lock stays until the transaction ends.
class OpenRelation {
 public:
  OpenRelation(Oid relation, LOCKMODE lock);

  Relation get() const { return relation_; }
  Relation operator->() const { return relation_; }
  TupleDesc descriptor() const { return RelationGetDescr(relation_); }

 private:
  Relation relation_;
  OnSuccess close_;
};

// NOT NULL is inherited, but from 18 on it can be declared without being true yet.
bool is_surely_not_null(const OpenRelation& table, const TableColumn& column);

// The expression of a column that is computed when it is read. Null for any other.
Node* virtual_column(const OpenRelation& table, AttrNumber number);

// From the size on disk, so the table need not be analyzed.
struct TableSize {
  BlockNumber pages = 0;
  double rows = 0;
};
TableSize estimated_size(const OpenRelation& table);
// With its partitions or inheritance children.
double estimated_rows(Oid relation, bool with_children = true);
// The same, without the room that the planner leaves for a new table to grow.
double present_rows(Oid relation, bool with_children);

// The relation first, and then its partitions or children at any depth. Only those are locked.
std::vector<Oid> with_descendants(Oid relation, LOCKMODE lock = AccessShareLock);

bool relation_exists(Oid relation);
Oid relation_owner(Oid relation);
// Raises the server's own error unless the current role owns the relation.
void require_ownership(Oid relation);
bool owns(Oid role, Oid relation);

// Waits for other runs and merges into the table, and keeps them out until the transaction ends.
// It holds up neither readers nor autovacuum, as a table lock that excludes writers would.
void lock_for_loading(Oid table);

// For SQL: schema-qualified and quoted.
std::string sql_name(Oid relation);
std::string sql_name_in(Oid schema, const std::string& name);
// For messages: `schema.table`, unquoted.
std::string display_name(Oid relation);
std::string sql_identifier(const std::string& name);
std::string sql_role(Oid role);
std::string sql_literal(const std::string& value);
// Schema-qualified unless built in, so the same under any search_path.
std::string sql_type(Oid type, int32 typmod = -1);
std::string sql_collation(Oid collation);
// As in CREATE TABLE.
std::string sql_column_definition(const TableColumn& column);
// `OPERATOR(schema.name)`.
std::string sql_operator(Oid operator_id);
// The equality operator of the type's default operator class, or InvalidOid.
Oid equality_operator(Oid type);
// What a value of the type needs after it as an operand: a domain over an enum has no operators.
std::string sql_operand_cast(Oid type);

}  // namespace incremental_load::pg
