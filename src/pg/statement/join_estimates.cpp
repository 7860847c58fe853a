#include "pg/statement/join_estimates.hpp"

extern "C" {
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <nodes/pathnodes.h>
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
#include <optimizer/paths.h>
}

namespace incremental_load::pg {
namespace {

// Enough for a hash join to beat a rescan, and too few to give up an index on a large table.
constexpr int64 kHighestFloor = 128;

set_join_pathlist_hook_type next_hook = nullptr;
set_rel_pathlist_hook_type next_table_hook = nullptr;

// Server code. The planner gives a hook nothing of its caller's but the query, so the floor is the
// row count of a range table entry that nothing refers to. The server counts no rows for that kind.
double floor_of(const PlannerInfo* root) {
  while (root->parent_root != nullptr) root = root->parent_root;
  const List* entries = root->parse->rtable;
  for (int i = 0; i < list_length(entries); ++i) {
    const auto* entry = static_cast<RangeTblEntry*>(list_nth(entries, i));
    if (entry->rtekind == RTE_RESULT && entry->enrtuples > 0) return entry->enrtuples;
  }
  return 0;
}

// Server code.
void raise_estimate(RelOptInfo* join, double rows) {
  if (join->rows >= rows) return;
  join->rows = rows;
  for (int i = 0; i < list_length(join->pathlist); ++i) {
    auto* path = static_cast<Path*>(list_nth(join->pathlist, i));
    if (path->param_info == nullptr) path->rows = rows;
  }
}

void on_join_paths(PlannerInfo* root, RelOptInfo* join, RelOptInfo* outer, RelOptInfo* inner,
                   JoinType type, JoinPathExtraData* extra) {
  raise_estimate(join, std::min(floor_of(root), std::max(outer->rows, inner->rows)));
  if (next_hook != nullptr) next_hook(root, join, outer, inner, type, extra);
}

// Server code. Whether each lookup in a partition gives a value for the column.
bool is_looked_up_by(const PlannerInfo* root, const Path* lookup, const char* column) {
  if (lookup->param_info == nullptr) return false;
  const Index partition = lookup->parent->relid;
  const AttrNumber number = get_attnum(root->simple_rte_array[partition]->relid, column);
  for (int i = 0; i < list_length(lookup->param_info->ppi_clauses); ++i) {
    const auto* test = list_nth_node(RestrictInfo, lookup->param_info->ppi_clauses, i);
    if (test->mergeopfamilies == NIL) continue;
    for (Node* operand : {get_leftop(test->clause), get_rightop(test->clause)}) {
      const auto* own = reinterpret_cast<Var*>(strip_implicit_coercions(operand));
      if (IsA(own, Var) && own->varno == static_cast<int>(partition) && own->varattno == number)
        return true;
    }
  }
  return false;
}

// The planner charges a lookup with all partitions, although its key leads to just one. With many
// of them it would sooner read the whole table.
void on_table_paths(PlannerInfo* root, RelOptInfo* table, Index number, RangeTblEntry* entry) {
  if (next_table_hook != nullptr) next_table_hook(root, table, number, entry);
  if (table->part_scheme == nullptr || !enable_partition_pruning || floor_of(root) == 0) return;
  const auto* key = static_cast<Var*>(linitial(table->partexprs[0]));
  if (!IsA(key, Var)) return;
  const char* column = get_attname(entry->relid, key->varattno, false);
  for (int i = 0; i < list_length(table->pathlist); ++i) {
    auto* all = static_cast<AppendPath*>(list_nth(table->pathlist, i));
    if (!IsA(all, AppendPath) || all->subpaths == NIL ||
        !is_looked_up_by(root, static_cast<Path*>(linitial(all->subpaths)), column)) {
      continue;
    }
    const int partitions = std::max(bms_num_members(table->live_parts), 1);
    all->path.startup_cost /= partitions;
    all->path.total_cost /= partitions;
    all->path.rows = clamp_row_est(all->path.rows / partitions);
  }
}

}  // namespace

void set_join_floor(const Sql& sql, const List* queries) {
  int64 largest = 0;
  for (const RowStore* input : sql.inputs) largest = std::max(largest, input->size());
  // The planner never expects less than one row.
  if (largest <= 1) return;
  for (Query* query : elements<Query>(queries)) {
    call([&] {
      RangeTblEntry* entry = makeNode(RangeTblEntry);
      entry->rtekind = RTE_RESULT;
      entry->eref = makeAlias("join floor", NIL);
      entry->enrtuples = static_cast<double>(std::min(largest, kHighestFloor));
      query->rtable = lappend(query->rtable, entry);
    });
  }
}

void install_join_estimate_hook() {
  next_hook = std::exchange(set_join_pathlist_hook, on_join_paths);
  next_table_hook = std::exchange(set_rel_pathlist_hook, on_table_paths);
}

}  // namespace incremental_load::pg
