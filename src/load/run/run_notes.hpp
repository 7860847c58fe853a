// What a run leaves in its bookmark for the next one.
#pragma once

#include "capture/bookmark.hpp"
#include "load/backfill/frontier.hpp"
#include "load/changes/providers.hpp"
#include "load/prepare/planned_load.hpp"

namespace incremental_load::load {

struct RunNotes {
  // Passing these to cached_plan() gives the next run's plan.
  Observations observations;
  // The run brought the target up to date without its stages.
  bool stages_are_stale = false;
  SourceStates sources = {};
  // While a backfill is unfinished.
  std::optional<Frontier> frontier = {};
  // The driver columns that were a key of their parts' rows, as of this run.
  std::string proven_keys = {};
  // A gathered load and its pieces note the same one. If those differ, one side has lost a run.
  std::string token = {};

  static RunNotes in(const std::optional<capture::Bookmark>& bookmark);
  pg::Options to_options() const;
};

}  // namespace incremental_load::load
