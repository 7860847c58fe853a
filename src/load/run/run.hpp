// One run of a load: capture, window, driver sets, staging, compare, apply, bookmark.
#pragma once

#include "citus/commands.hpp"
#include "load/changes/providers.hpp"
#include "load/run/progress.hpp"
#include "load/run/run_state.hpp"

namespace incremental_load::load {

// The steps of a run, for a caller with something to do between them. While this object lives, the
// current role is the load's owner and the active snapshot is the run's.
class Run {
 public:
  // Plans the load, and opens its window. The caller has called lock_definition().
  Run(const LoadDefinition& definition, RunOptions options);

  const PlannedLoad& load() const { return *load_; }
  // For a caller that refreshes the parts itself; see refresh_parts.hpp.
  RunState& state() { return state_; }

  // Brings the stages and the target up to date.
  void refresh();
  // Moves the bookmark, and logs the run.
  merge::Result finish();

  // In place of those two, for a caller that can commit and begin again; see ChangeWindow.
  bool hinders_writers() const;
  void postpone();

 private:
  // A trigger on the target, or a function in the query, could start the load again.
  class SingleEntry {
   public:
    explicit SingleEntry(Oid target);
    SingleEntry(const SingleEntry&) = delete;
    SingleEntry& operator=(const SingleEntry&) = delete;
    ~SingleEntry();

   private:
    Oid target_;
  };

  std::shared_ptr<const PlannedLoad> plan(const LoadDefinition& definition) const;
  capture::Interests find_watched();
  std::set<Oid> tables_in_use() const;
  bool is_first_load() const;
  bool target_is_empty() const;
  bool has_work() const;
  void index_target_for_new_plan() const;
  void refresh_here();
  void follow_changes();
  void begin_filling(const std::string& reason);
  std::optional<std::string> reason_for_full() const;
  std::optional<pg::Error> attempt(const std::function<void()>& work);
  void recompute(const std::string& reason);
  void warn_of_stale_rows() const;
  void mention_empty_first_load() const;
  void note_unfinished_first_load() const;

  RunOptions options_;
  SingleEntry entry_;
  ProgressScope progress_;
  TimestampTz started_at_;
  pg::MemoryScope memory_;
  std::optional<capture::Bookmark> bookmark_;
  RunNotes last_notes_;
  citus::FaithfulText text_;
  OwnerScope as_owner_;
  std::shared_ptr<const PlannedLoad> load_;
  std::set<Oid> stages_;
  std::vector<Oid> created_;
  bool lacks_stage_ = false;
  capture::ChangeWindow window_;
  RunState state_;
};

// All the steps.
merge::Result run(const LoadDefinition& definition, RunOptions options);

}  // namespace incremental_load::load
