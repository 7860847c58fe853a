#include "pg/statement/statement_cache.hpp"

#include "pg/eviction.hpp"
#include "pg/scopes.hpp"
#include "pg/settings.hpp"
#include "pg/statement/join_estimates.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <common/pg_prng.h>
#include <nodes/parsenodes.h>
#include <optimizer/cost.h>
#include <optimizer/optimizer.h>
#include <parser/parse_param.h>
#include <storage/bufmgr.h>
#include <tcop/tcopprot.h>
#include <tcop/utility.h>
#include <utils/guc.h>
#include <utils/resowner.h>
}

namespace incremental_load::pg {
namespace {

constexpr BlockNumber kSmallTablePages = 64;
// A plan serves for inputs that are less than so many times larger or smaller.
constexpr int64 kSizeFactor = 4;
constexpr char kMostPlansOfStatement = 16;

// The argument of on_analysis(). It lives in the memory of its statement.
struct Analysis {
  Oid* parameter_types;
  int parameter_count;
  bool was_repeated;
};

struct Entry {
  // Dropping it only frees memory, and cannot fail.
  std::unique_ptr<CachedPlanSource, decltype(&DropCachedPlan)> source;
  // Of the inputs, when it was planned.
  std::vector<int64> sizes;
  size_t bytes = 0;
  // The plan may scan these whole, which is right only while they stay small.
  std::optional<std::map<Oid, BlockNumber>> small_tables = {};
  // Of the plan that they were noted for.
  int generation = 0;
  bool reads_foreign_table = false;
};

struct Cache {
  std::unordered_map<std::string, std::unique_ptr<Entry>> entries;
  size_t bytes = 0;
};

// Never destroyed: at exit the server's memory is already gone.
Cache& cache = *new Cache;

// Everything that a plan depends on and that the server's own invalidation does not watch.
std::string cache_key(const Sql& sql) {
  std::string key = sql.hints.cache_key() + sql.text;
  const auto add = [&key](auto number) { key += '\0' + std::to_string(number); };
  for (const RowStore* input : sql.inputs) {
    key += '\0';
    for (int i = 0; i < input->descriptor()->natts; ++i) {
      const FormData_pg_attribute* attribute = TupleDescAttr(input->descriptor(), i);
      add(attribute->atttypid);
      add(attribute->atttypmod);
      add(attribute->attcollation);
      key += NameStr(attribute->attname);
    }
  }
  for (const BoundValue& parameter : sql.parameters) add(parameter.type);
  add(GetUserId());
  add(work_mem);
  add(random_page_cost);
  add(max_parallel_workers_per_gather);
  return key + current_setting("jit") + namespace_search_path;
}

// The server would analyse an outdated statement again under the current search_path. It calls
// this first, which makes the path safe and tells acquire_plan() to start over.
void on_analysis(ParseState* parser, void* argument) {
  auto* analysis = static_cast<Analysis*>(argument);
  analysis->was_repeated = true;
  set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
                    GUC_ACTION_SAVE, true, 0, false);
  setup_parse_fixed_parameters(parser, analysis->parameter_types, analysis->parameter_count);
}

bool was_analysed_again(const CachedPlanSource& source) {
  return static_cast<const Analysis*>(source.parserSetupArg)->was_repeated;
}

CachedPlanSource* analyse(const Sql& sql, QueryEnvironment* environment) {
  std::vector<Oid> types;
  types.reserve(sql.parameters.size());
  for (const BoundValue& parameter : sql.parameters) types.push_back(parameter.type);
  const int type_count = static_cast<int>(types.size());
  const MemoryScope memory;
  CachedPlanSource* source = nullptr;
  List* queries = NIL;
  {
    SettingsScope settings;
    settings.set_for_generated_sql();
    call([&] {
      List* statements = pg_parse_query(sql.text.c_str());
      if (list_length(statements) != 1) elog(ERROR, "generated SQL is not one statement");
      auto* statement = linitial_node(RawStmt, statements);
      source = CreateCachedPlan(statement, sql.text.c_str(), CreateCommandTag(statement->stmt));
      queries = pg_analyze_and_rewrite_fixedparams(statement, sql.text.c_str(), types.data(),
                                                   type_count, environment);
    });
  }
  set_join_floor(sql, queries);
  call([&] {
    MemoryContext outer = MemoryContextSwitchTo(source->context);
    auto* analysis = static_cast<Analysis*>(palloc(sizeof(Analysis)));
    *analysis = {static_cast<Oid*>(palloc(sizeof(Oid) * types.size())), type_count, false};
    std::ranges::copy(types, analysis->parameter_types);
    MemoryContextSwitchTo(outer);
    CompleteCachedPlan(source, queries, nullptr, nullptr, 0, on_analysis, analysis,
                       CURSOR_OPT_PARALLEL_OK | CURSOR_OPT_GENERIC_PLAN, false);
    SaveCachedPlan(source);
  });
  return source;
}

std::unique_ptr<Entry> take_out(const std::string& key) {
  auto node = cache.entries.extract(key);
  if (node.empty()) return nullptr;
  cache.bytes -= node.mapped()->bytes;
  return std::move(node.mapped());
}

std::vector<int64> input_sizes(const Sql& sql) {
  std::vector<int64> sizes;
  for (const RowStore* input : sql.inputs) sizes.push_back(std::max<int64>(input->size(), 1));
  return sizes;
}

// A plan for one row may repeat a scan for each further one.
bool serves_for(int64 planned, int64 size) {
  return planned == 1 ? size == 1 : size < kSizeFactor * planned && planned < kSizeFactor * size;
}

// Ends the key with the number of the statement's plan for these sizes, or of a new one.
void choose_among_plans(std::string& key, const std::vector<int64>& sizes) {
  for (key += '\0'; key.back() < kMostPlansOfStatement; ++key.back()) {
    const auto found = cache.entries.find(key);
    if (found == cache.entries.end() || std::ranges::equal(found->second->sizes, sizes, serves_for))
      return;
  }
  key.back() =
      static_cast<char>(pg_prng_uint64_range(&pg_global_prng_state, 0, kMostPlansOfStatement - 1));
  take_out(key);
}

bool reads_foreign_table(const CachedPlanSource& source) {
  const auto is_foreign = [](Oid table) {
    return call(get_rel_relkind, table) == RELKIND_FOREIGN_TABLE;
  };
  return std::ranges::any_of(oids(source.relationOids), [&](Oid table) {
    // The server lists every constant of type oid too, whatever it stands for.
    if (!relation_exists(table)) return false;
    return std::ranges::any_of(with_descendants(table, NoLock), is_foreign);
  });
}

BlockNumber pages_of(Oid table) {
  const OpenRelation open(table, AccessShareLock);
  return call([&] { return RelationGetNumberOfBlocks(open.get()); });
}

// Otherwise only an ANALYZE would renew a plan that was made for an empty table.
bool has_outgrown(Entry& entry, const CachedPlan& plan) {
  if (entry.small_tables && entry.generation == plan.generation) {
    return std::ranges::any_of(*entry.small_tables, [](const auto& table) {
      return pages_of(table.first) > 2 * table.second + 8;
    });
  }
  entry.generation = plan.generation;
  entry.small_tables.emplace();
  for (const PlannedStmt* statement : elements<PlannedStmt>(plan.stmt_list)) {
    for (const RangeTblEntry* item : elements<RangeTblEntry>(statement->rtable)) {
      if (item->rtekind != RTE_RELATION || item->relkind != RELKIND_RELATION) continue;
      if (const BlockNumber pages = pages_of(item->relid); pages < kSmallTablePages) {
        entry.small_tables->emplace(item->relid, pages);
      }
    }
  }
  return false;
}

void keep(std::string key, std::unique_ptr<Entry> entry, const CachedPlan& plan) {
  entry->bytes = key.size() + MemoryContextMemAllocated(entry->source->context, true) +
                 MemoryContextMemAllocated(plan.context, true);
  const size_t limit = static_cast<size_t>(settings().plan_cache_size_kb) * 1024;
  while (!cache.entries.empty() && cache.bytes + entry->bytes > limit) {
    take_out(choose_victim(cache.entries)->first);
  }
  const size_t bytes = entry->bytes;
  if (cache.entries.try_emplace(std::move(key), std::move(entry)).second) cache.bytes += bytes;
}

}  // namespace

CachedPlan* acquire_plan(const Sql& sql, QueryEnvironment* environment) {
  std::string key = cache_key(sql);
  const std::vector<int64> sizes = input_sizes(sql);
  choose_among_plans(key, sizes);
  // Planning can call functions that run other statements, which must not evict this one.
  for (std::unique_ptr<Entry> entry = take_out(key);; entry.reset()) {
    check_for_interrupts();
    if (!entry || !CachedPlanIsValid(entry->source.get())) {
      entry = std::make_unique<Entry>(Entry{{analyse(sql, environment), DropCachedPlan}, sizes});
      entry->reads_foreign_table = reads_foreign_table(*entry->source);
    }
    // Hints take longer to set than a small statement takes to run.
    const CachedPlan* kept = entry->source->gplan;
    const bool needs_plan = kept == nullptr || !kept->is_valid;
    CachedPlan* plan = nullptr;
    {
      // It also undoes what on_analysis() sets.
      SettingsScope settings;
      if (needs_plan) sql.hints.set_in(settings);
      // A wrapper may print constants for its server under the current settings, as mysql_fdw does.
      if (entry->reads_foreign_table) settings.set_for_exact_output();
      plan = call(GetCachedPlan, entry->source.get(), ParamListInfo{}, CurrentResourceOwner,
                  environment);
    }
    const bool has_hints = needs_plan || plan->generation == entry->generation;
    if (has_hints && !was_analysed_again(*entry->source) && !has_outgrown(*entry, *plan)) {
      keep(std::move(key), std::move(entry), *plan);
      return plan;
    }
    call(ReleaseCachedPlan, plan, CurrentResourceOwner);
  }
}

}  // namespace incremental_load::pg
