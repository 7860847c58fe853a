// How far a backfill has come.
//
// The parts before one are complete, and those after it untouched. That one is right in the rows
// where one column, the cut, lies below a bound. Runs follow the changes in all that is right.
#pragma once

#include "pg/options.hpp"

namespace incremental_load::load {

struct Frontier {
  size_t part = 0;
  // None until the part's first slice is done.
  struct Edge {
    // Of the cut, among the part's columns.
    size_t position = 0;
    std::string bound;
    // The value of the source's column that the bound comes from.
    std::string cursor;
  };
  std::optional<Edge> edge = {};
  // The target was empty at the start, so no row of it is frozen.
  bool is_first_load = false;

  // How many of the load's parts a run must keep up to date.
  size_t parts_begun() const { return part + (edge ? 1 : 0); }

  static Frontier from_map(const pg::OptionMap& stored) {
    Frontier frontier{std::stoul(stored.at("part")), {}, stored.contains("first")};
    if (stored.contains("bound"))
      frontier.edge = {std::stoul(stored.at("position")), stored.at("bound"), stored.at("cursor")};
    return frontier;
  }

  pg::OptionMap to_map() const {
    pg::OptionMap stored = {{"part", std::to_string(part)}};
    if (is_first_load) stored["first"] = "";
    if (!edge) return stored;
    stored.insert({{"position", std::to_string(edge->position)},
                   {"bound", edge->bound},
                   {"cursor", edge->cursor}});
    return stored;
  }
};

}  // namespace incremental_load::load
