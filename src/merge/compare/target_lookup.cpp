#include "merge/compare/target_lookup.hpp"

#include <bit>

#include "pg/statement/null_masks.hpp"

extern "C" {
#include <access/genam.h>
#include <catalog/pg_am.h>
#include <lib/stringinfo.h>
#include <utils/typcache.h>
}

namespace incremental_load::merge {
namespace {

// A set with fewer rows than this share of the table is looked up row by row.
constexpr double kSmallSet = 0.1;

struct IndexFit {
  bool finds = false;
  bool proves_unique = false;
};

IndexFit fit_of(Relation index, const std::vector<pg::TableColumn>& columns) {
  const FormData_pg_index& form = *index->rd_index;
  const size_t leading = leading_columns(index, columns);
  const bool may_be_null =
      std::ranges::any_of(std::span(form.indkey.values, leading), [&](AttrNumber number) {
        return !std::ranges::find(columns, number, &pg::TableColumn::number)->not_null;
      });
  const bool is_unique = form.indisunique && (!may_be_null || form.indnullsnotdistinct) &&
                         leading == static_cast<size_t>(form.indnkeyatts);
  return {is_unique || leading >= columns.size(), is_unique && form.indimmediate};
}

bool has_index(const Target& table, const std::vector<pg::TableColumn>& columns,
               bool IndexFit::*trait) {
  // A parent's index says nothing about its inheritance children.
  if (table.tables().size() > 1 && table.relation()->rd_rel->relkind == RELKIND_RELATION) {
    return false;
  }
  const std::vector<Oid> indexes = pg::oids(pg::call(RelationGetIndexList, table.relation()));
  return std::ranges::any_of(indexes, [&](Oid index) {
    const pg::OpenRelation open(index, AccessShareLock);
    return fit_of(open.get(), columns).*trait;
  });
}

// Whether an index on the first type can be searched with a value of the second.
bool compares_by_index(Oid indexed, Oid given) {
  return pg::call([&] {
    const int flags = TYPECACHE_BTREE_OPFAMILY;
    return lookup_type_cache(getBaseType(indexed), flags)->btree_opf ==
           lookup_type_cache(getBaseType(given), flags)->btree_opf;
  });
}

bool is_polymorphic_operator(Oid id) {
  Oid left = InvalidOid;
  Oid right = InvalidOid;
  pg::call(op_input_types, id, &left, &right);
  return IsPolymorphicType(left);
}

// NULLs are looked up apart, so an operator that is not strict must not find them a second time.
std::string null_guard(Oid equality, const std::string& left, const std::string& right) {
  if (pg::call(op_strict, equality)) return "";
  return " AND num_nulls(" + left + ", " + right + ") = 0";
}

std::string by_operator(const std::string& left, Oid left_type, const std::string& right,
                        Oid right_type) {
  const Oid equality = pg::equality_operator(left_type);
  return left + pg::sql_operand_cast(left_type) + " " + pg::sql_operator(equality) + " " + right +
         pg::sql_operand_cast(right_type) + null_guard(equality, left, right);
}

std::string match_condition(const pg::TableColumn& column, const pg::TableColumn& given) {
  const std::string stored = "t." + pg::sql_identifier(column.name);
  std::string value = "s." + pg::sql_identifier(given.name);
  if (column.collation != given.collation && column.collation != InvalidOid &&
      given.collation != InvalidOid) {
    value = "(" + value + " COLLATE " + pg::sql_collation(column.collation) + ")";
  }
  if (column.type == given.type) return sql_equals(stored, value, column.type);
  return by_operator(stored, column.type, value, given.type);
}

pg::Sql select(const Target& table, const RowSelection& lookup, const std::string& join,
               std::vector<std::string> conditions) {
  if (!lookup.filter.empty()) conditions.push_back("(" + lookup.filter + ")");
  return {.text = "SELECT " + lookup.select_list + " FROM " + table.sql_name() + " t" + join +
                  (conditions.empty() ? "" : " WHERE " + pg::join(conditions, " AND ")),
          .parameters = lookup.parameters,
          .hints = {.table_magnitude = static_cast<int>(std::bit_width(table.pages()))}};
}

}  // namespace

std::unique_ptr<pg::Statement> plan(pg::Sql sql, pg::Access access) {
  sql.hints.access = access;
  sql.hints.has_cached_pages = access == pg::Access::kByCost && !sql.inputs.empty();
  // A disabled plan type can make the cost look huge.
  sql.hints.allows_jit = false;
  // Sending whole rows from workers costs more than reading them.
  sql.hints.allows_workers = false;
  return std::make_unique<pg::Statement>(std::move(sql));
}

std::string sql_equals(const std::string& left, const std::string& right, Oid type) {
  const Oid equality = pg::equality_operator(type);
  if (equality == InvalidOid) {
    throw pg::Error(ERRCODE_UNDEFINED_FUNCTION,
                    "could not identify an equality operator for type " + pg::sql_type(type),
                    "Leave " + left + " out of the key and the scope.");
  }
  // The server's clause casts to the operator's own types, and varchar(20)[] has no cast to
  // anyarray.
  if (is_polymorphic_operator(equality)) return by_operator(left, type, right, type);
  const char* comparison = pg::call([&] {
    StringInfo clause = makeStringInfo();
    generate_operator_clause(clause, left.c_str(), type, equality, right.c_str(), type);
    return clause->data;
  });
  return comparison + null_guard(equality, left, right);
}

std::string sql_is_null(const std::string& value, Oid type) {
  // The parser turns the second form into a plain null test, which an index can serve.
  return value + (pg::call(type_is_rowtype, type) ? " IS NOT DISTINCT FROM NULL" : " IS NULL");
}

size_t leading_columns(Relation index, const std::vector<pg::TableColumn>& columns) {
  const FormData_pg_index& form = *index->rd_index;
  if (!form.indisvalid || index->rd_rel->relam != BTREE_AM_OID || !pg::call([&] {
        return heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr);
      })) {
    return 0;
  }
  size_t leading = 0;
  for (; leading < static_cast<size_t>(form.indnkeyatts); ++leading) {
    const auto column =
        std::ranges::find(columns, form.indkey.values[leading], &pg::TableColumn::number);
    if (column == columns.end() || index->rd_indcollation[leading] != column->collation ||
        !pg::call(op_in_opfamily, pg::equality_operator(column->type),
                  index->rd_opfamily[leading])) {
      break;
    }
  }
  return leading;
}

bool has_index_on(const Target& table, const std::vector<pg::TableColumn>& columns) {
  return has_index(table, columns, &IndexFit::finds);
}

bool has_unique_index_on(const Target& table, const std::vector<pg::TableColumn>& columns) {
  return has_index(table, columns, &IndexFit::proves_unique);
}

std::unique_ptr<pg::Statement> select_all(const Target& table, const RowSelection& lookup) {
  pg::Sql sql = select(table, lookup, "", {});
  sql.scans_from_first_page = true;
  return plan(std::move(sql), pg::Access::kByCost);
}

void read_matching(const Target& table, const pg::RowStore& set, const RowSelection& lookup,
                   const pg::RowConsumer& consume) {
  if (set.size() == 0) return;
  const std::vector<pg::TableColumn> all = pg::columns_of(RelationGetDescr(table.relation()));
  const std::vector<pg::TableColumn> given = pg::columns_of(set.descriptor());
  std::vector<pg::TableColumn> columns;
  bool is_indexed = !given.empty();
  for (const pg::TableColumn& column : given) {
    columns.push_back(pg::require_column(all, column.name, "the target"));
    is_indexed &= compares_by_index(columns.back().type, column.type);
  }
  is_indexed = is_indexed && has_index_on(table, columns);
  for (const auto& [is_null, rows] : pg::count_null_masks(set, given.size())) {
    const bool joins = std::ranges::count(is_null, false) > 0;
    std::vector<std::string> conditions;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!is_null[i]) {
        conditions.push_back(match_condition(columns[i], given[i]));
        continue;
      }
      conditions.push_back(
          sql_is_null("t." + pg::sql_identifier(columns[i].name), columns[i].type));
      if (joins) {
        conditions.push_back(sql_is_null("s." + pg::sql_identifier(given[i].name), given[i].type));
      }
    }
    const bool is_small = static_cast<double>(rows) <= kSmallSet * table.estimated_rows();
    const std::string join = joins ? ", " + set.name() + " s" : "";
    pg::Sql sql = select(table, lookup, join, conditions);
    sql.inputs = {&set};
    plan(std::move(sql), is_indexed && is_small ? pg::Access::kByIndex : pg::Access::kByCost)
        ->run(consume);
  }
}

}  // namespace incremental_load::merge
