#include "pg/catalog/relation.hpp"

#include "pg/catalog/similar_names.hpp"
#include "pg/values.hpp"

extern "C" {
#include <access/relation.h>
#include <catalog/objectaddress.h>
#include <catalog/partition.h>
#include <catalog/pg_collation.h>
#include <catalog/pg_inherits.h>
#include <catalog/pg_namespace.h>
#include <catalog/pg_operator.h>
#include <optimizer/plancat.h>
#include <rewrite/rewriteHandler.h>
#include <storage/bufmgr.h>
#include <storage/lmgr.h>
#include <utils/acl.h>
#include <utils/typcache.h>
}

namespace incremental_load::pg {
namespace {

[[noreturn]] void throw_missing_relation(Oid relation) {
  throw Error(ERRCODE_UNDEFINED_TABLE,
              "relation with OID " + std::to_string(relation) + " does not exist",
              "It may have been dropped by another session.");
}

std::pair<std::string, std::string> schema_and_name(Oid relation) {
  const char* name = call(get_rel_name, relation);
  if (name == nullptr) throw_missing_relation(relation);
  return {call([&] { return get_namespace_name_or_temp(get_rel_namespace(relation)); }), name};
}

Relation open_relation(Oid relation, LOCKMODE lock) {
  Relation opened = call(try_relation_open, relation, lock);
  if (opened == nullptr) throw_missing_relation(relation);
  return opened;
}

template <typename Form>
Form read_catalog_row(int cache, Oid object) {
  return call([&] {
    HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(object));
    if (!HeapTupleIsValid(tuple)) elog(ERROR, "cache lookup failed for object %u", object);
    const Form form = *reinterpret_cast<Form*>(GETSTRUCT(tuple));
    ReleaseSysCache(tuple);
    return form;
  });
}

}  // namespace

std::vector<TableColumn> columns_of(TupleDesc descriptor) {
  std::vector<TableColumn> columns;
  for (int i = 0; i < descriptor->natts; ++i) {
    const FormData_pg_attribute* attribute = TupleDescAttr(descriptor, i);
    if (attribute->attisdropped) continue;
    columns.push_back({NameStr(attribute->attname), attribute->atttypid, attribute->atttypmod,
                       attribute->attcollation, static_cast<AttrNumber>(i + 1),
                       attribute->attnotnull});
  }
  return columns;
}

std::vector<TableColumn> columns_of(Oid relation) {
  const OpenRelation open(relation, AccessShareLock);
  return columns_of(open.descriptor());
}

const TableColumn* find_column(const std::vector<TableColumn>& columns, const std::string& name) {
  const std::vector<const TableColumn*> fitting = fitting_columns(columns, name);
  if (fitting.size() < 2) return fitting.empty() ? nullptr : fitting.front();
  throw Error(ERRCODE_AMBIGUOUS_COLUMN, "column name " + quoted(name) + " is ambiguous",
              "Write it exactly as " + quoted(fitting[0]->name) + " or as " +
                  quoted(fitting[1]->name) + ".",
              describe_fits(fitting, name));
}

const TableColumn& require_column(const std::vector<TableColumn>& columns, const std::string& name,
                                  const std::string& owner) {
  if (const TableColumn* column = find_column(columns, name)) return *column;
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const TableColumn& column : columns) names.push_back(quoted(column.name));
  throw Error(ERRCODE_UNDEFINED_COLUMN, "column " + quoted(name) + " does not exist in " + owner,
              "Its columns are " + join(names, ", ") + ".");
}

OpenRelation::OpenRelation(Oid relation, LOCKMODE lock)
    : relation_(open_relation(relation, lock)),
      close_([this] { relation_close(relation_, NoLock); }) {}

bool is_surely_not_null([[maybe_unused]] const OpenRelation& table, const TableColumn& column) {
#if PG_VERSION_NUM >= 180000
  const CompactAttribute* attribute = TupleDescCompactAttr(table.descriptor(), column.number - 1);
  if (attribute->attnullability == ATTNULLABLE_INVALID) return false;
#endif
  return column.not_null;
}

Node* virtual_column([[maybe_unused]] const OpenRelation& table,
                     [[maybe_unused]] AttrNumber number) {
#if PG_VERSION_NUM >= 180000
  if (TupleDescAttr(table.descriptor(), number - 1)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL) {
    return call(build_generation_expression, table.get(), int{number});
  }
#endif
  return nullptr;
}

TableSize estimated_size(const OpenRelation& table) {
  TableSize size;
  call([&] {
    // The planner takes a table that was never vacuumed for ten pages.
    if (RELKIND_HAS_STORAGE(table->rd_rel->relkind) && RelationGetNumberOfBlocks(table.get()) == 0)
      return;
    double all_visible = 0;
    estimate_rel_size(table.get(), nullptr, &size.pages, &size.rows, &all_visible);
  });
  size.rows = std::max(size.rows, 0.0);
  return size;
}

std::vector<Oid> with_descendants(Oid relation, LOCKMODE lock) {
  return oids(call(find_all_inheritors, relation, lock, nullptr));
}

double estimated_rows(Oid relation, bool with_children) {
  double rows = 0;
  for (const Oid table : with_children ? with_descendants(relation) : std::vector{relation}) {
    rows += estimated_size(OpenRelation(table, AccessShareLock)).rows;
  }
  return rows;
}

double present_rows(Oid relation, bool with_children) {
  double rows = 0;
  for (const Oid id : with_children ? with_descendants(relation) : std::vector{relation}) {
    const OpenRelation table(id, AccessShareLock);
    const TableSize size = estimated_size(table);
    if (size.pages == 0 || !RELKIND_HAS_STORAGE(table->rd_rel->relkind)) continue;
    rows += size.rows * call([&] { return RelationGetNumberOfBlocks(table.get()); }) / size.pages;
  }
  return rows;
}

bool relation_exists(Oid relation) { return call(get_rel_relkind, relation) != '\0'; }

Oid relation_owner(Oid relation) {
  if (!relation_exists(relation)) throw_missing_relation(relation);
  return read_catalog_row<FormData_pg_class>(RELOID, relation).relowner;
}

bool owns(Oid role, Oid relation) {
  return call(has_privs_of_role, role, relation_owner(relation));
}

void require_ownership(Oid relation) {
  if (owns(GetUserId(), relation)) return;
  call([&] {
    aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relation)),
                   get_rel_name(relation));
  });
}

void lock_for_loading(Oid table) {
  if (call(get_rel_relispartition, table)) {
    // A load of the whole excludes those of its partitions, which do not exclude each other.
    for (const Oid ancestor : oids(call(get_partition_ancestors, table))) {
      call(LockDatabaseObject, RelationRelationId, ancestor, uint16{0}, ShareLock);
    }
  }
  call(LockDatabaseObject, RelationRelationId, table, uint16{0}, ExclusiveLock);
  const OpenRelation open(table, RowExclusiveLock);
}

std::string sql_name(Oid relation) {
  const auto [schema, name] = schema_and_name(relation);
  return sql_identifier(schema) + "." + sql_identifier(name);
}

std::string sql_name_in(Oid schema, const std::string& name) {
  return sql_identifier(call(get_namespace_name_or_temp, schema)) + "." + sql_identifier(name);
}

std::string display_name(Oid relation) {
  const auto [schema, name] = schema_and_name(relation);
  return schema + "." + name;
}

std::string sql_identifier(const std::string& name) { return call(quote_identifier, name.c_str()); }

std::string sql_role(Oid role) { return sql_identifier(call(GetUserNameFromId, role, false)); }

std::string sql_literal(const std::string& value) {
  return call(quote_literal_cstr, value.c_str());
}

std::string sql_type(Oid type, int32 typmod) {
  const Oid schema = read_catalog_row<FormData_pg_type>(TYPEOID, type).typnamespace;
  const bool built_in = schema == PG_CATALOG_NAMESPACE;
  return call(format_type_extended, type, typmod,
              bits16(FORMAT_TYPE_TYPEMOD_GIVEN | (built_in ? 0 : FORMAT_TYPE_FORCE_QUALIFY)));
}

std::string sql_collation(Oid collation) {
  const auto form = read_catalog_row<FormData_pg_collation>(COLLOID, collation);
  return call([&] {
    return quote_qualified_identifier(get_namespace_name(form.collnamespace),
                                      NameStr(form.collname));
  });
}

std::string sql_column_definition(const TableColumn& column) {
  const bool has_own_collation =
      OidIsValid(column.collation) && column.collation != call(get_typcollation, column.type);
  return sql_identifier(column.name) + " " + sql_type(column.type, column.typmod) +
         (has_own_collation ? " COLLATE " + sql_collation(column.collation) : "") +
         (column.not_null ? " NOT NULL" : "");
}

std::string sql_operator(Oid operator_id) {
  const auto form = read_catalog_row<FormData_pg_operator>(OPEROID, operator_id);
  return "OPERATOR(" + sql_identifier(call(get_namespace_name, form.oprnamespace)) + "." +
         NameStr(form.oprname) + ")";
}

Oid equality_operator(Oid type) { return call(lookup_type_cache, type, TYPECACHE_EQ_OPR)->eq_opr; }

std::string sql_operand_cast(Oid type) {
  const Oid base = call(getBaseType, type);
  return base != type && call(type_is_enum, base) ? "::" + sql_type(base) : "";
}

}  // namespace incremental_load::pg
