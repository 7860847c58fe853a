#include "load/route.hpp"

#include "load/indexes.hpp"
#include "plan/stages.hpp"

namespace incremental_load::load {

Route::Route(const PlannedLoad& load, std::set<plan::SourcePtr> changed) : load_(load) {
  for (const plan::Part& part : load.parts) {
    const auto is_changed = [&](const plan::SourcePtr& each) { return changed.contains(each); };
    if (std::ranges::none_of(plan::sources_of(part.query.op), is_changed)) continue;
    follow(part, changed);
    changed.insert(part.stage);
  }
}

void Route::follow(const plan::Part& part, const std::set<plan::SourcePtr>& changed) {
  // Whether a subquery has rows seldom changes, so the usual way is the one without it.
  std::set<plan::SourcePtr> usual = changed;
  plan::for_each_op(part.query.op, [&](const plan::OpPtr& op) {
    for (const plan::Column& column : op->parameters) {
      if (column.type()->sql == "boolean") usual.erase(column.parameter()->stage);
    }
  });
  auto rehearsal = std::make_unique<const plan::Rehearsal>(part, changed);
  if (rehearsal->refresh().recomputes && usual != changed && plan::scans_tables(part.query.op)) {
    value_reaches_all_ = true;
    rehearsal = std::make_unique<const plan::Rehearsal>(part, usual);
  }
  legs_.push_back({&part, std::move(rehearsal)});
}

std::string Route::method() const {
  const auto any_leg = [this](auto test) { return std::ranges::any_of(legs_, test); };
  if (!any_leg([](const Leg& leg) { return !leg.rehearsal->refresh().staging.empty(); })) {
    return "none";
  }
  if (is_full()) return "full";
  if (any_leg([](const Leg& leg) { return leg.part->totals.has_value(); })) return "totals";
  return any_leg([](const Leg& leg) { return leg.part->stage != nullptr; }) ? "stages" : "drivers";
}

bool Route::is_full() const {
  return std::ranges::any_of(legs_, [](const Leg& leg) {
    return leg.rehearsal->refresh().recomputes && plan::scans_tables(leg.part->query.op);
  });
}

std::vector<std::string> Route::driver_columns() const {
  std::vector<std::string> names;
  if (legs_.empty() || legs_.back().part->stage) return names;
  for (const plan::DriverSet& set : legs_.back().rehearsal->refresh().sets) {
    for (const size_t position : set.columns) {
      const std::string& name = load_.target_names[position];
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

std::vector<std::string> Route::statements() const {
  std::vector<std::string> texts;
  for (const auto& [part, rehearsal] : legs_) {
    if (rehearsal->refresh().staging.empty()) continue;
    texts.push_back("-- for " + (part->stage ? part->stage->name : pg::sql_name(load_.target())) +
                    "\n" + rehearsal->sql() + ";");
  }
  return texts;
}

std::vector<plan::Lookup> Route::lookups() const {
  std::vector<plan::Lookup> all;
  for (const auto& [part, rehearsal] : legs_) {
    std::ranges::move(rehearsal->lookups(), std::back_inserter(all));
    if (part->stage) continue;
    for (const plan::DriverSet& set : rehearsal->refresh().sets) {
      all.push_back(lookup_by(load_, *part, set.columns));
    }
  }
  return all;
}

}  // namespace incremental_load::load
