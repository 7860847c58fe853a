// Which provider speaks for each source of a run. A new kind of source gets its provider here.
#pragma once

#include "capture/change_window.hpp"
#include "load/changes/compared_provider.hpp"
#include "load/changes/log_provider.hpp"
#include "load/prepare/planned_load.hpp"
#include "merge/merge.hpp"

namespace incremental_load::load {

// What a run must remember of its sources, beyond its place in the log.
struct SourceStates {
  Versions versions = {};
  Families families = {};

  bool operator==(const SourceStates&) const = default;
};

class Providers {
 public:
  // With no changes in any source.
  Providers() = default;
  // With the change log for each table that the load reads.
  Providers(const PlannedLoad& load, const capture::ChangeWindow& window,
            const SourceStates& before, const SourceStates& now);

  // In place of any that the source had.
  void provide(const plan::Source& source, std::unique_ptr<ChangeProvider> provider);
  // What a merge reports to the observer becomes the stage's changes.
  merge::ChangeObserver observe(const plan::Source& stage,
                                const std::vector<pg::TableColumn>& columns);

  // Of the source's signed rows. A gap is a logic error: ask gap_in() first.
  int64 count(const plan::Source& source) const;
  // The same, as far as it pays to let them cancel first.
  int64 net_count(const plan::Source& source) const;
  std::vector<Loss> losses(const plan::Source& source) const;
  std::unique_ptr<pg::RowStore> read(const plan::Source& source,
                                     const std::vector<size_t>& attributes) const;
  // Of any source that the query reads.
  std::optional<Gap> gap_in(const plan::OpPtr& query) const;

 private:
  Changes changes_of(const plan::Source& source) const;

  std::map<const plan::Source*, std::unique_ptr<ChangeProvider>> providers_;
};

}  // namespace incremental_load::load
