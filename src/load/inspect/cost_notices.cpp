#include "load/inspect/cost_notices.hpp"

#include "load/inspect/change_cost.hpp"

namespace incremental_load::load {
namespace {

std::string any_of_names(const std::set<std::string>& given) {
  constexpr size_t kMostNames = 8;
  std::vector<std::string> names(given.begin(), given.end());
  if (names.size() > kMostNames) {
    const std::string rest = std::to_string(names.size() - kMostNames + 1) + " other sources";
    names.resize(kMostNames);
    names.back() = rest;
  }
  return pg::join(names, " or ");
}

struct FullSources {
  std::set<std::string> names;
  std::optional<std::string> abandoned;
  bool is_certain = true;
};

void mention_full_sources(const PlannedLoad& load, const FullSources& full) {
  const std::string message = describe(load.target()) +
                              (full.is_certain ? " will be recomputed in full on every run"
                                               : " may be recomputed in full on a run") +
                              " that finds a change to " + any_of_names(full.names);
  if (!load.missing_casts.empty()) {
    return pg::notice(message, advice_to_cast(load),
                      "Rows of the target cannot be found by a column that it converts.");
  }
  pg::notice(
      message, "incremental_load.explain shows how each source is followed.",
      full.abandoned
          ? "The reason is that " + *full.abandoned + "."
          : "Such a change can reach every row of the result, or of a step on the way to it.");
}

void mention_compared_sources(const PlannedLoad& load) {
  using When = reader::Compared::When;
  // In the order of their text, and each once.
  std::set<std::array<std::string, 3>> notices;
  const plan::Allowance allowance;
  for (const auto& [source, compared] : load.sources.compared) {
    const reader::Compared& what = compared.what;
    std::set<std::string> names;
    for (const auto& [origin, columns] : what.tables)
      names.insert(pg::quoted(pg::display_name(origin.relation)));
    std::string when = names.empty() ? "" : " after a change to " + any_of_names(names);
    if (what.when == When::kAlsoDaily) when += names.empty() ? " each day" : ", and each day";
    if (what.when == When::kAlways) when = " on every run";
    const bool is_full =
        ChangePath(load, {source}, allowance.for_one_of(load.sources.compared.size())).is_full();
    notices.insert(
        {(is_full ? describe(load.target()) + " will be recomputed in full"
                  : "a part of " + describe(load.target()) + " will be read whole and compared") +
             when,
         what.why.advice, "The reason is that " + what.why.reason + "."});
  }
  for (const auto& [message, hint, detail] : notices) pg::notice(message, hint, detail);
}

}  // namespace

std::string advice_to_cast(const PlannedLoad& load) {
  return "Cast the key in the query, so that it is stored unchanged: " +
         pg::join(load.missing_casts, ", ") + ".";
}

void mention_costs(const PlannedLoad& load) {
  if (const reader::Obstacle* why = load.obstacle()) {
    return pg::notice(describe(load.target()) + " will be recomputed in full on every run" +
                          (load.is_tracked() ? " that finds a change" : ""),
                      why->advice, "The reason is that " + why->reason + ".");
  }
  if (load.parts().empty()) return;
  if (const std::vector<const plan::Piece*> pieces = load.pieces(); !pieces.empty()) {
    pg::notice(describe(load.target()) + " will be gathered on the coordinator",
               "incremental_load.explain shows what the shards send.",
               "It is not sharded, because " + pieces.front()->why_gathered + ".");
  }
  mention_compared_sources(load);
  FullSources full;
  // Sources by what is read, its cause and its remedy.
  std::map<std::array<std::string, 3>, std::set<std::string>> costly;
  const plan::Allowance allowance;
  for (const auto& [source, table] : load.sources.tables) {
    const ChangePath path(load, {source}, allowance.for_one_of(load.sources.tables.size()));
    const std::string name = pg::quoted(pg::display_name(table.origin.relation));
    if (path.is_full()) {
      full.names.insert(name);
      if (!full.abandoned) full.abandoned = path.abandoned();
      full.is_certain &= !path.is_cut_short();
    } else if (const ChangeCost cost(load, path); cost.is_high()) {
      costly[{cost.what_is_read(), cost.cause(), cost.remedy()}].insert(name);
    }
  }
  if (!full.names.empty()) mention_full_sources(load, full);
  for (const auto& [texts, names] : costly) {
    const auto& [read, cause, remedy] = texts;
    pg::notice("for one changed row of " + any_of_names(names) + ", " + describe(load.target()) +
                   " will read " + read,
               remedy, cause);
  }
}

}  // namespace incremental_load::load
