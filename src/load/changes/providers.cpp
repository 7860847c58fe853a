#include "load/changes/providers.hpp"

#include "load/changes/log_provider.hpp"
#include "load/changes/stage_provider.hpp"

namespace incremental_load::load {

Providers::Providers(const PlannedLoad& load, const capture::ChangeWindow& window,
                     const SourceStates& before, const SourceStates& now) {
  for (const auto& [source, compared] : load.sources.compared) {
    provide(*source,
            std::make_unique<ComparedProvider>(compared, window, before.versions, now.versions));
  }
  for (const auto& [source, table] : load.sources.tables) {
    provide(*source, std::make_unique<LogProvider>(load, source, window, before.families));
  }
}

void Providers::provide(const plan::Source& source, std::unique_ptr<ChangeProvider> provider) {
  providers_[&source] = std::move(provider);
}

merge::ChangeObserver Providers::observe(const plan::Source& stage,
                                         const std::vector<pg::TableColumn>& columns) {
  auto provider = std::make_unique<StageProvider>(columns);
  merge::ChangeObserver observer = provider->observer();
  provide(stage, std::move(provider));
  return observer;
}

// A stage has no provider until it is written.
Changes Providers::changes_of(const plan::Source& source) const {
  const auto found = providers_.find(&source);
  return found == providers_.end() ? NoChanges{} : found->second->changes();
}

int64 Providers::count(const plan::Source& source) const {
  const Changes changes = changes_of(source);
  if (std::holds_alternative<Gap>(changes)) throw std::logic_error("a gap was taken for rows");
  const auto* rows = std::get_if<SignedRows>(&changes);
  return rows == nullptr ? 0 : rows->count;
}

std::unique_ptr<pg::RowStore> Providers::read(const plan::Source& source,
                                              const std::vector<size_t>& attributes) const {
  return providers_.at(&source)->read(attributes);
}

int64 Providers::net_count(const plan::Source& source) const {
  const int64 rows = count(source);
  return rows == 0 ? 0 : providers_.at(&source)->net_count().value_or(rows);
}

std::vector<Loss> Providers::losses(const plan::Source& source) const {
  const auto found = providers_.find(&source);
  return found == providers_.end() ? std::vector<Loss>{} : found->second->losses();
}

std::optional<Gap> Providers::gap_in(const plan::OpPtr& query) const {
  // The sources come in no fixed order, and the reason should not depend on it.
  std::set<std::string> reasons;
  for (const plan::SourcePtr& source : plan::sources_of(query)) {
    const Changes changes = changes_of(*source);
    if (const auto* gap = std::get_if<Gap>(&changes)) reasons.insert(gap->reason);
  }
  return reasons.empty() ? std::nullopt : std::optional(Gap{*reasons.begin()});
}

}  // namespace incremental_load::load
