// A table's changes are those that its triggers wrote to the change log, and the rows of partitions
// and inheritance children that came or went as a whole.
#pragma once

#include "capture/change_window.hpp"
#include "capture/log/net_changes.hpp"
#include "load/changes/provider.hpp"
#include "load/prepare/planned_load.hpp"

namespace incremental_load::load {

// Which tables stood for each source, and the bounds of the children among them.
using Families = pg::OptionMap;
Families current_families(const Tracking& tracking);

class LogProvider : public ChangeProvider {
 public:
  LogProvider(const PlannedLoad& load, const plan::SourcePtr& source,
              const capture::ChangeWindow& window, const Families& before);

  Changes changes() const override;
  std::vector<Loss> losses() const override { return losses_; }
  std::unique_ptr<pg::RowStore> read(const std::vector<size_t>& attributes) const override;
  std::optional<int64> net_count() const override;

 private:
  struct Logged {
    const capture::Member* member;
    std::set<Oid> void_stays;
  };

  void take_from_log(const PlannedLoad& load, const plan::SourcePtr& source,
                     const capture::Member& member);
  void take_children(const PlannedLoad& load, const plan::SourcePtr& source,
                     const Families& before);
  void add_new_table(Oid table);
  void feed(const std::vector<size_t>& attributes, capture::NetChanges::Consumer consume) const;

  const SourceTable& table_;
  const capture::ChangeWindow& window_;
  std::optional<Gap> gap_;
  std::vector<Loss> losses_;
  std::vector<Logged> logged_;
  // All their rows count as added.
  std::set<Oid> new_tables_;
  int64 rows_ = 0;
  bool has_copies_ = false;
  mutable std::optional<int64> net_count_;
};

}  // namespace incremental_load::load
