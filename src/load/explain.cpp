#include "load/explain.hpp"

#include "load/indexes.hpp"
#include "load/range.hpp"
#include "load/rights.hpp"
#include "load/run.hpp"
#include "plan/effects.hpp"
#include "plan/rehearsal.hpp"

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

// Follows a change of some sources through the parts, on paper.
class Route {
 public:
  Route(const PlannedLoad& load, std::set<plan::SourcePtr> changed, bool prints_sql = false)
      : load_(load), prints_sql_(prints_sql) {
    for (const plan::Part& part : load.parts) {
      const std::set<plan::SourcePtr> read = plan::sources_of(part.query.op);
      if (std::ranges::none_of(read, [&](const auto& each) { return changed.contains(each); }))
        continue;
      follow(part, changed);
      changed.insert(part.stage);
    }
  }

  Explanation summary() const {
    Explanation row{
        .driver_columns = driver_columns_, .advice = lines(advice_), .sql = lines(sql_)};
    if (sql_.empty()) {
      row.method = "none";
    } else if (is_full_) {
      row.method = "full";
      row.reason = "nothing narrows down the rows that it reaches, so all are recomputed";
    } else {
      row.method = uses_totals_ ? "totals" : uses_stage_ ? "stages" : "drivers";
      row.reason = uses_totals_ ? "the change is added to stored totals" : "";
      row.reason += uses_totals_  ? ", and "
                    : uses_stage_ ? "a stage is brought up to date, and "
                                  : "";
      row.reason += driver_columns_.empty() ? "the target is recomputed from there"
                                            : "the rows that it reaches are recomputed";
      if (value_reaches_all_) row.reason += ";\nif the subquery's value changes, all rows are";
    }
    return row;
  }

  bool is_full() const { return is_full_; }
  const std::map<Oid, Texts>& missing_indexes() const { return missing_; }

 private:
  void follow(const plan::Part& part, const std::set<plan::SourcePtr>& changed) {
    // Whether a subquery has rows seldom changes, so the usual way is the one without it.
    std::set<plan::SourcePtr> usual = changed;
    plan::for_each_op(part.query.op, [&](const plan::OpPtr& op) {
      for (const plan::Column& column : op->parameters) {
        if (column.type()->sql == "boolean") usual.erase(column.parameter()->stage);
      }
    });
    const plan::Rehearsal whole(part, changed);
    if (!whole.refresh().recomputes || usual == changed || !plan::reads_tables(part.query.op)) {
      return note(part, whole);
    }
    value_reaches_all_ = true;
    note(part, plan::Rehearsal(part, usual));
  }

  void note(const plan::Part& part, const plan::Rehearsal& rehearsal) {
    uses_totals_ |= part.totals.has_value();
    uses_stage_ |= part.stage != nullptr;
    is_full_ |= rehearsal.refresh().recomputes && plan::reads_tables(part.query.op);
    if (prints_sql_ && !rehearsal.refresh().staging.empty()) {
      sql_.push_back("-- for " + (part.stage ? part.stage->name : pg::sql_name(load_.target())) +
                     "\n" + rehearsal.sql() + ";");
    }
    for (const plan::Lookup& lookup : rehearsal.lookups()) {
      const auto table = load_.tables.find(lookup.source);
      if (table != load_.tables.end()) advise(table->second.origin.relation, lookup);
    }
    if (part.stage) return;
    for (const plan::DriverSet& set : rehearsal.refresh().sets) {
      for (const size_t position : set.columns)
        add_once(driver_columns_, load_.target_names[position]);
      advise(load_.target(), lookup_by(load_, part, set.columns));
    }
  }

  void advise(Oid table, const plan::Lookup& lookup) {
    if (const std::optional<std::string> command = missing_index(table, lookup)) {
      add_once(advice_, *command + ";");
      add_once(missing_[table], *command + ";");
    }
  }

  const PlannedLoad& load_;
  bool prints_sql_;
  bool uses_totals_ = false;
  bool uses_stage_ = false;
  bool is_full_ = false;
  bool value_reaches_all_ = false;
  Texts driver_columns_;
  Texts advice_;
  Texts sql_;
  std::map<Oid, Texts> missing_;
};

void explain_tracked(const PlannedLoad& load, Oid source, std::vector<Explanation>& rows) {
  std::set<plan::SourcePtr> changed;
  for (const auto& [each, table] : load.tables) {
    if (table.origin.relation == source) changed.insert(each);
  }
  Explanation common = Route(load, changed, true).summary();

  std::set<plan::SourcePtr> clocks;
  for (const plan::Part& part : load.parts) {
    if (part.is_clock) clocks.insert(part.stage);
  }
  const Route by_clock(load, clocks);
  if (by_clock.missing_indexes().contains(source)) {
    Texts advice = common.advice ? Texts{*common.advice} : Texts{};
    for (const std::string& command : by_clock.missing_indexes().at(source)) {
      advice.push_back(command + " -- for the rows that the clock moves");
    }
    common.advice = lines(advice);
  }

  for (const auto& [kind, name] : kChanges) {
    plan::Effects effects = plan::effects_of(load.parts, changed, kind);
    Explanation& row = rows.emplace_back(common);
    row.source = source;
    row.change = name;
    row.target_actions = actions(effects, load.mechanics);
    effects.causes.push_back(common.reason.empty() ? "no result depends on it" : common.reason);
    row.reason = pg::join(effects.causes, ";\n");
  }
}

Explanation explain_untracked(const PlannedLoad& load) {
  if (load.range) {
    const RangeDescription range = describe_range(load);
    return {.target_actions = actions({true, true, load.range->is_window()}, load.mechanics),
            .driver_columns = {load.range->column},
            .method = range.method,
            .reason = range.reason,
            .sql = range.sql + ";"};
  }
  const reader::Obstacle why = load.always_full.value_or(reader::Obstacle{});
  return {.target_actions = actions({true, true, true}, load.mechanics),
          .method = "full",
          .reason = why.reason,
          .advice = why.advice,
          .sql = "SELECT * FROM " + pg::sql_name(load.definition.view) + ";"};
}

}  // namespace

std::vector<Explanation> explain(const Definition& definition) {
  const pg::MemoryScope memory;
  const OwnerScope as_owner(definition);
  const std::shared_ptr<const PlannedLoad> load =
      cached_plan(definition, remembered_statistics(definition.target));
  require_rights(*load);
  std::map<std::string, Oid> sources;
  for (const auto& [origin, columns] : load->survey.tables) {
    sources[pg::display_name(origin.relation)] = origin.relation;
  }
  std::vector<Explanation> rows;
  if (sources.empty() && load->always_full) rows.push_back(explain_untracked(*load));
  for (const auto& [name, source] : sources) {
    if (!load->parts.empty()) {
      explain_tracked(*load, source, rows);
      continue;
    }
    for (const auto& [kind, change] : kChanges) {
      rows.push_back(explain_untracked(*load));
      rows.back().source = source;
      rows.back().change = change;
    }
  }
  return rows;
}

void mention_full_runs(const PlannedLoad& load) {
  const std::string start = describe(load.target()) + " will be recomputed in full on every run";
  if (load.always_full) {
    return pg::notice(start + (load.is_tracked ? " that finds a change" : ""),
                      load.always_full->advice,
                      "The reason is that " + load.always_full->reason + ".");
  }
  Texts sources;
  for (const auto& [source, table] : load.tables) {
    if (Route(load, {source}).is_full())
      add_once(sources, pg::quoted(pg::display_name(table.origin.relation)));
  }
  if (sources.empty()) return;
  std::ranges::sort(sources);
  pg::notice(start + " that finds a change to " + pg::join(sources, " or "),
             "incremental_load.explain shows how each source is followed.",
             "Such a change can reach every row of the result, or of a step on the way to it.");
}

}  // namespace incremental_load::load
