// Which staging column feeds which column of the target, and what the mechanics do with each.
#pragma once

#include "merge/options/mechanics.hpp"
#include "merge/rows/row.hpp"

namespace incremental_load::merge {

struct ColumnMatch {
  int staging_index;
  pg::TableColumn target;
  bool needs_cast;
  bool is_always_identity = false;
};

bool fits_without_cast(const pg::TableColumn& given, const pg::TableColumn& target);

// In the order of staging. It leaves out the columns that the target lacks, that the server
// generates, and that the mechanics fill.
std::vector<ColumnMatch> match_columns(Oid target, const std::vector<pg::TableColumn>& staging,
                                       const ManagedColumns& managed);

enum class Use { kKey, kCompared, kIgnored, kKept, kHash };

struct LoadedColumn : ColumnMatch {
  Use use;
  int16 length;
  bool by_value;
};

inline constexpr int kNoColumn = -1;

// The columns of a Row: those from staging, then the hash, then the original.
struct Layout {
  Layout(const std::vector<ColumnMatch>& matches, const Mechanics& mechanics, size_t staging_width);

  int width() const { return descriptor->natts; }
  std::vector<pg::TableColumn> target_columns(const std::vector<int>& positions) const;
  // Whether its columns are those of the table, in their order.
  bool is_whole_row_of(TupleDesc table) const;
  bool same_value(int column, const RowValues& left, const RowValues& right) const;

  std::vector<LoadedColumn> columns;
  // Positions in `columns`. A bag's key is all that comes from staging.
  std::vector<int> from_staging;
  std::vector<int> key;
  int version = kNoColumn;
  int hash = kNoColumn;
  // Past `columns`: the row as staging gave it, where that differs and a reject would need it.
  int original = kNoColumn;
  bool is_bag;
  bool needs_casts = false;
  std::vector<pg::TableColumn> row_columns;
  TupleDesc descriptor;
};

}  // namespace incremental_load::merge
