#include "reader/catalog/tables.hpp"

#include <cmath>

#include "pg/catalog/relation.hpp"
#include "reader/catalog/sizes.hpp"

extern "C" {
#include <catalog/pg_am.h>
#include <catalog/pg_inherits.h>
#include <catalog/pg_statistic.h>
#include <utils/ruleutils.h>
#include <utils/typcache.h>
}

namespace incremental_load::reader {
namespace {

// The answers about a column, beside the number of rows for each of its values.
constexpr const char* kNoIndex = "no index";
constexpr const char* kNoStatistics = "unknown";
constexpr double kLowCorrelation = 0.5;
// It follows the remembered number of rows.
constexpr const char* kScattered = " scattered";
constexpr double kGrowthThatCounts = 8;

void for_each_whole_index(const pg::OpenRelation& table, const std::set<Oid>& methods,
                          const std::function<void(Relation)>& visit) {
  for (const Oid id : pg::oids(pg::call(RelationGetIndexList, table.get()))) {
    const pg::OpenRelation index(id, AccessShareLock);
    if (methods.contains(index->rd_rel->relam) && index->rd_index->indisvalid &&
        pg::call(RelationGetIndexPredicate, index.get()) == NIL) {
      visit(index.get());
    }
  }
}

bool has_usual_order(Relation index, int key = 0) {
  const int16 order = index->rd_indoption[key];
  return index->rd_rel->relam == BTREE_AM_OID &&
         (order == 0 || order == (INDOPTION_DESC | INDOPTION_NULLS_FIRST));
}

// The positions of a B-tree's leading columns, as far as it sorts them as a query would.
std::vector<size_t> sorted_columns(Relation index, const std::vector<pg::TableColumn>& columns) {
  std::vector<size_t> positions;
  for (int i = 0; index->rd_rel->relam == BTREE_AM_OID && i < index->rd_index->indnkeyatts; ++i) {
    const auto column =
        std::ranges::find(columns, index->rd_index->indkey.values[i], &pg::TableColumn::number);
    if (column == columns.end() || index->rd_indcollation[i] != column->collation ||
        index->rd_opfamily[i] !=
            pg::call(lookup_type_cache, column->type, TYPECACHE_BTREE_OPFAMILY)->btree_opf) {
      break;
    }
    positions.push_back(column - columns.begin());
  }
  return positions;
}

// The positions of a unique index's columns, if no two rows can ever agree on them.
std::optional<std::vector<size_t>> key_of(Relation index,
                                          const std::vector<pg::TableColumn>& columns) {
  const FormData_pg_index& form = *index->rd_index;
  if (!form.indisunique || !form.indimmediate) return std::nullopt;
  std::vector<size_t> positions;
  for (int i = 0; i < form.indnkeyatts; ++i) {
    const auto column = std::ranges::find(columns, form.indkey.values[i], &pg::TableColumn::number);
    if (column == columns.end() || (!column->not_null && !form.indnullsnotdistinct))
      return std::nullopt;
    const Oid family =
        pg::call(lookup_type_cache, column->type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    const bool same_equality =
        index->rd_opfamily[i] == family &&
        (index->rd_indcollation[i] == column->collation || is_deterministic(column->collation));
    if (!same_equality) return std::nullopt;
    positions.push_back(column - columns.begin());
  }
  return positions;
}

// Whether the order of the table has little to do with that of the column.
bool is_scattered(Oid relation, AttrNumber number, bool with_children) {
  return pg::call([&] {
    HeapTuple tuple = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(relation),
                                      Int16GetDatum(number), BoolGetDatum(with_children));
    if (!HeapTupleIsValid(tuple)) return false;
    AttStatsSlot slot;
    const bool is_low = get_attstatsslot(&slot, tuple, STATISTIC_KIND_CORRELATION, InvalidOid,
                                         ATTSTATSSLOT_NUMBERS) &&
                        std::abs(slot.numbers[0]) < kLowCorrelation;
    free_attstatsslot(&slot);
    ReleaseSysCache(tuple);
    return is_low;
  });
}

std::optional<double> measured_rows_per_value(Oid relation, AttrNumber number, bool with_children) {
  const float distinct = pg::call([&] {
    HeapTuple tuple = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(relation),
                                      Int16GetDatum(number), BoolGetDatum(with_children));
    if (!HeapTupleIsValid(tuple)) return 0.0F;
    const float found = reinterpret_cast<Form_pg_statistic>(GETSTRUCT(tuple))->stadistinct;
    ReleaseSysCache(tuple);
    return found;
  });
  if (distinct == 0) return std::nullopt;
  return distinct < 0 ? -1 / distinct : pg::estimated_rows(relation, with_children) / distinct;
}

// The statistics are on the shards. A plan for large tables and long groups is never far off.
void describe_shards(const citus::Distribution& distribution, plan::Source& source) {
  constexpr double kAssumedRows = 1e7;
  constexpr double kAssumedShare = 1e-3;
  plan::Sharding& sharding = source.sharding.emplace();
  if (distribution.kind == citus::Distribution::Kind::kHashed) {
    const size_t column =
        std::ranges::find(source.attributes, distribution.column, &plan::Attribute::number) -
        source.attributes.begin();
    sharding = {distribution.colocation, column};
    // Any other holds only within each shard.
    std::erase_if(source.keys,
                  [&](const auto& key) { return std::ranges::count(key, column) == 0; });
  }
  source.rows = kAssumedRows;
  for (size_t i = 0; i < source.attributes.size(); ++i) {
    const bool is_key = std::ranges::count(source.keys, std::vector{i}) > 0;
    source.attributes[i].share = is_key ? 1 / kAssumedRows : kAssumedShare;
  }
}

}  // namespace

plan::SourcePtr Tables::get(Oid relation, bool with_children, Types& types) {
  plan::SourcePtr& source = sources_[{relation, with_children}];
  if (source) return source;
  const pg::OpenRelation table(relation, AccessShareLock);
  const bool has_children =
      with_children && pg::call(find_inheritance_children, relation, NoLock) != NIL;
  const char kind = table->rd_rel->relkind;
  const bool constraints_hold =
      kind == RELKIND_PARTITIONED_TABLE || (kind != RELKIND_FOREIGN_TABLE && !has_children);
  const std::string only = with_children ? "" : "ONLY ";
  source = std::make_shared<plan::Source>(plan::Source{
      plan::Source::Kind::kTable, only + pg::sql_name(relation),
      only + (go_by_names_ ? "named " + pg::sql_name(relation) : std::to_string(relation))});

  std::vector<pg::TableColumn> columns = pg::columns_of(table.descriptor());
  for (pg::TableColumn& column : columns) {
    column.not_null = constraints_hold && pg::is_surely_not_null(table, column);
    source->attributes.push_back({pg::sql_identifier(column.name),
                                  types.get(column.type, column.typmod, column.collation),
                                  column.number, column.not_null});
  }
  std::set<AttrNumber> indexed;
  std::set<AttrNumber> sorted;
  for_each_whole_index(table, {BTREE_AM_OID, HASH_AM_OID}, [&](Relation index) {
    source->indexes.push_back(sorted_columns(index, columns));
    indexed.insert(index->rd_index->indkey.values[0]);
    if (has_usual_order(index)) sorted.insert(index->rd_index->indkey.values[0]);
    if (auto key = key_of(index, columns); key && constraints_hold) source->keys.push_back(*key);
  });

  for (const TableIndex& index : indexes_of(relation)) {
    if (index.finds_overlaps)
      source->overlap_indexes.insert(plan::without_brackets(index.keys.front().sql));
  }
  for (plan::Attribute& attribute : source->attributes) {
    const auto number = static_cast<AttrNumber>(attribute.number);
    std::string& answer = statistics_[source->identity + "." + std::to_string(number)];
    if (!indexed.contains(number)) {
      answer = kNoIndex;
    } else if (answer != kNoIndex && answer != kNoStatistics) {
      const std::optional<double> rows = measured_rows_per_value(relation, number, has_children);
      if (answer.empty() || rows.value_or(0) > kGrowthThatCounts * std::stod(answer)) {
        answer = rows ? std::to_string(std::max<int64>(1, std::llround(*rows))) : kNoStatistics;
        if (rows && is_scattered(relation, number, has_children)) answer += kScattered;
      }
    }
    attribute.is_scattered = answer.ends_with(kScattered);
    attribute.is_sorted = answer != kNoIndex && sorted.contains(number);
    if (answer != kNoIndex && answer != kNoStatistics) attribute.rows_per_value = std::stod(answer);
  }
  describe_sizes(relation, has_children, *source, statistics_[source->identity]);
  if (const auto distribution = followable_shards({relation, with_children})) {
    if (!as_shards_) describe_shards(*distribution, *source);
  } else if (std::optional<Compared> how = comparison_of({relation, with_children})) {
    source->is_compared = true;
    compared_.emplace(source, std::move(*how));
  }
  return source;
}

plan::SourcePtr Tables::hidden(const Compared& compared) {
  for (const auto& [source, known] : compared_) {
    if (source->attributes.empty() && known == compared) return source;
  }
  auto source = std::make_shared<plan::Source>(plan::Source{.is_compared = true});
  source->identity = std::to_string(static_cast<int>(compared.when));
  for (const auto& [origin, columns] : compared.tables)
    source->identity += " " + std::to_string(origin.relation);
  return compared_.emplace(source, compared).first->first;
}

std::vector<TableIndex> indexes_of(Oid relation) {
  std::vector<TableIndex> all;
  const std::set<Oid> methods = {BTREE_AM_OID, HASH_AM_OID, GIST_AM_OID, SPGIST_AM_OID};
  for_each_whole_index(pg::OpenRelation(relation, AccessShareLock), methods, [&](Relation index) {
    const Oid method = index->rd_rel->relam;
    TableIndex& found = all.emplace_back(
        TableIndex{method == BTREE_AM_OID, method == GIST_AM_OID || method == SPGIST_AM_OID});
    for (int i = 0; i < index->rd_index->indnkeyatts; ++i) {
      const char* sql = pg::call([&] {
        return TextDatumGetCString(DirectFunctionCall3(pg_get_indexdef_ext,
                                                       ObjectIdGetDatum(RelationGetRelid(index)),
                                                       Int32GetDatum(i + 1), BoolGetDatum(false)));
      });
      found.keys.push_back({sql, has_usual_order(index, i)});
    }
  });
  return all;
}

}  // namespace incremental_load::reader
