#include "load/inspect/explain.hpp"

#include "load/catalog/user_query.hpp"
#include "load/inspect/change_cost.hpp"
#include "load/inspect/cost_notices.hpp"
#include "load/inspect/index_advice.hpp"
#include "load/prepare/rights.hpp"
#include "load/range/refresh_range.hpp"
#include "load/run/run_notes.hpp"
#include "plan/analysis/effects.hpp"

namespace incremental_load::load {
namespace {

using Texts = std::vector<std::string>;

constexpr std::array<std::pair<plan::ChangeKind, const char*>, 3> kChanges = {
    {{plan::ChangeKind::kInsert, "insert"},
     {plan::ChangeKind::kUpdate, "update"},
     {plan::ChangeKind::kDelete, "delete"}}};

void add_once(Texts& texts, std::string text) {
  if (std::ranges::find(texts, text) == texts.end()) texts.push_back(std::move(text));
}

std::optional<std::string> lines(const Texts& texts) {
  return texts.empty() ? std::nullopt : std::optional(pg::join(texts, "\n"));
}

Texts actions(const plan::Effects& effects, const merge::Mechanics& mechanics) {
  Texts possible;
  if (effects.inserts) possible.emplace_back("insert");
  if (effects.updates && mechanics.key && mechanics.on_change == merge::OnChange::kUpdate) {
    possible.emplace_back("update");
  }
  if (effects.deletes && mechanics.on_missing != merge::OnMissing::kKeep)
    possible.emplace_back("delete");
  return possible;
}

const std::string kReadsEverything = ";\none changed row makes a run read everything";

using Method = ChangePath::Method;

const char* name_of(Method method) {
  switch (method) {
    case Method::kNone:
      return "none";
    case Method::kFull:
      return "full";
    case Method::kCompared:
      return "compared";
    case Method::kTotals:
      return "totals";
    case Method::kStages:
      return "stages";
    case Method::kDrivers:
      return "drivers";
  }
  pg_unreachable();
}

std::string reason_for(const ChangePath& path, const ChangeCost& cost) {
  const Method method = path.method();
  if (method == Method::kNone) return "no result depends on it";
  if (const std::optional<reader::Obstacle>& why = path.why_compared()) {
    return why->reason +
           (method == Method::kFull
                ? kReadsEverything
                : ";\nthat part is read whole and compared, and the rest follows its differences");
  }
  if (method == Method::kFull)
    return "nothing narrows down the rows that it reaches, so all are recomputed" +
           kReadsEverything;
  std::string reason;
  if (method == Method::kTotals) reason = "the change is added to stored totals, and ";
  if (method == Method::kStages) reason = "a stage is brought up to date, and ";
  reason += path.driver_columns().empty() ? "the target is recomputed from there"
                                          : "the rows that it reaches are recomputed";
  if (path.value_reaches_all()) reason += ";\nif the subquery's value changes, all rows are";
  return reason + ";\none changed row makes a run read " + cost.what_is_read();
}

std::vector<plan::IndexNeed> lookups_for_clock(const PlannedLoad& load) {
  std::set<plan::SourcePtr> clocks;
  for (const plan::Part& part : load.parts()) {
    if (part.is_clock) clocks.insert(part.stage);
  }
  return ChangePath(load, clocks).lookups();
}

Explanation explain_full(const PlannedLoad& load, const reader::Obstacle& why) {
  return {.target_actions = actions({true, true, true}, load.mechanics),
          .method = name_of(Method::kFull),
          .reason = why.reason + (load.survey.tables.empty() ? "" : kReadsEverything),
          .advice = why.advice,
          .sql = load.definition.query_text() != nullptr ? *load.definition.query_text()
                 : load.has_target()
                     ? std::optional("SELECT * FROM " + pg::sql_name(load.definition.view) + ";")
                     : std::nullopt};
}

void add_for_each_change(const Explanation& common, Oid source, std::vector<Explanation>& rows) {
  for (const auto& [kind, name] : kChanges) {
    Explanation& row = rows.emplace_back(common);
    row.source = source;
    row.change = name;
  }
}

void explain_tracked(const PlannedLoad& load, Oid source, std::vector<plan::IndexNeed> for_clock,
                     plan::Allowance allowance, std::vector<Explanation>& rows) {
  const std::set<plan::SourcePtr> changed = load.sources.sources_reading(source);
  const ChangePath path(load, changed, allowance);
  if (const std::optional<std::string> why = path.abandoned()) {
    const char* outcome = path.is_cut_short() ? ", so at worst all rows are" : ", so all rows are";
    return add_for_each_change(
        explain_full(load, {*why + outcome + " recomputed",
                            "Put a part of the query in a load of its own, and read its target."}),
        source, rows);
  }
  Texts advice = missing_indexes(load, path.lookups());
  std::erase_if(for_clock,
                [&](const plan::IndexNeed& each) { return !changed.contains(each.source); });
  const auto advise_indexes = [&](const std::vector<plan::IndexNeed>& lookups,
                                  const char* purpose) {
    for (const std::string& command : missing_indexes(load, lookups)) {
      if (std::ranges::count(advice, command) == 0) advice.push_back(command + " -- " + purpose);
    }
  };
  advise_indexes(for_clock, "for the rows that the clock moves");
  if (path.is_full() && !load.missing_casts.empty()) advice.push_back(advice_to_cast(load));
  advise_indexes(path.lookups_for_extremes(), "for when a minimum or maximum leaves");
  if (path.why_compared()) advice.push_back(path.why_compared()->advice);
  const ChangeCost cost(load, path);
  if (!path.is_full() && cost.is_high() && !cost.lacks_index()) advice.push_back(cost.remedy());
  const Explanation common{.driver_columns = path.driver_columns(),
                           .method = name_of(path.method()),
                           .reason = reason_for(path, cost),
                           .advice = lines(advice),
                           .sql = lines(path.statements())};

  for (const auto& [kind, name] : kChanges) {
    plan::Effects effects = plan::effects_of(load.parts(), changed, kind);
    Explanation& row = rows.emplace_back(common);
    row.source = source;
    row.change = name;
    row.target_actions = actions(effects, load.mechanics);
    effects.causes.push_back(common.reason);
    row.reason = pg::join(effects.causes, ";\n");
  }
}

Explanation explain_untracked(const PlannedLoad& load) {
  if (const auto* by_range = load.as<ByRange>()) {
    const RangeDescription range = describe_range(load);
    return {.target_actions = actions({true, true, by_range->range.is_window()}, load.mechanics),
            .driver_columns = {by_range->range.column},
            .method = range.kind == Range::Kind::kWindow ? "window" : "watermark",
            .reason = range.reason,
            .advice = lines(missing_indexes(load, range.lookups)),
            .sql = range.sql + ";"};
  }
  return explain_full(load, *load.obstacle());
}

std::vector<Explanation> explain_sources(const PlannedLoad& load);

// The advice is what one shard group would be given, for tables with the same indexes.
Explanation explain_distributed(const PlannedLoad& load, Oid source) {
  const auto* sharded = load.as<OnShards>();
  Texts reasons;
  Texts advice;
  Texts queries;
  for (const plan::Piece* piece : load.pieces()) {
    std::string sql = piece->query.texts.front();
    bool reads_source = false;
    for (size_t i = 0; i < piece->query.tables.size(); ++i) {
      const Oid table = load.sources.distributed.at(piece->query.tables[i]);
      reads_source |= table == source;
      sql += pg::sql_name(table) + piece->query.texts[i + 1];
    }
    if (!reads_source) continue;
    queries.push_back("-- on each shard group\n" + sql + ";");
    if (sharded == nullptr) add_once(reasons, piece->why_gathered);
    pg::SettingsScope settings;
    settings.set_for_generated_sql();
    for (const Explanation& each : explain_sources(
             plan_without_target(analyse_select(sql, "the query"), Shards::kAsOneGroup))) {
      if (each.source == source && each.advice) add_once(advice, *each.advice);
    }
  }
  if (queries.empty())
    return {.method = name_of(Method::kNone), .reason = "no result depends on it"};
  return {
      .target_actions = actions({true, true, true}, load.mechanics),
      .method = sharded != nullptr ? "sharded" : "gathered",
      .reason = sharded != nullptr
                    ? "the query stays within each shard group, and the target is distributed by " +
                          pg::quoted(sharded->column) + ";\nno row passes through the coordinator"
                    : "the load is not sharded, because " + pg::join(reasons, ", and ") +
                          ";\nshards keep a piece of the query, and send its changes to the "
                          "coordinator",
      .advice = lines(advice),
      .sql = lines(queries)};
}

std::vector<Explanation> explain_sources(const PlannedLoad& load) {
  std::map<std::string, Oid> sources;
  for (const auto& [origin, columns] : load.survey.tables) {
    sources[pg::display_name(origin.relation)] = origin.relation;
  }
  std::vector<Explanation> rows;
  if (sources.empty() && load.obstacle() != nullptr) rows.push_back(explain_untracked(load));
  const std::vector<plan::IndexNeed> for_clock = lookups_for_clock(load);
  const plan::Allowance allowance;
  for (const auto& [name, source] : sources) {
    if (load.reads_shards() && reader::followable_shards({source, true})) {
      add_for_each_change(explain_distributed(load, source), source, rows);
    } else if (load.as<OnShards>() != nullptr) {
      add_for_each_change({.method = name_of(Method::kNone), .reason = "no result depends on it"},
                          source, rows);
    } else if (load.as<ByChanges>() != nullptr) {
      explain_tracked(load, source, for_clock, allowance.for_one_of(sources.size()), rows);
    } else {
      add_for_each_change(explain_untracked(load), source, rows);
    }
  }
  return rows;
}

}  // namespace

std::vector<Explanation> explain(const LoadDefinition& definition) {
  const pg::MemoryScope memory;
  const OwnerScope as_owner(definition);
  const std::shared_ptr<const PlannedLoad> load =
      cached_plan(definition, RunNotes::in(capture::find_bookmark(definition.target)).observations);
  require_rights(*load);
  return explain_sources(*load);
}

std::vector<Explanation> explain_query(const std::string& text) {
  std::vector<Explanation> rows;
  // Undone, so that not even a reader's locks remain.
  pg::run_and_undo([&] {
    const pg::MemoryScope memory;
    Query* query = analyse_load_query(text);
    pg::SettingsScope settings;
    pin_settings(settings_to_pin(), settings);
    const PlannedLoad load = plan_without_target(query);
    require_rights(load);
    rows = explain_sources(load);
  });
  return rows;
}

}  // namespace incremental_load::load
