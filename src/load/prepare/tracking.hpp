// What must be captured so that a load learns of its sources' changes.
#pragma once

#include "capture/subscription.hpp"
#include "plan/stages/part.hpp"
#include "reader/catalog/tables.hpp"

namespace incremental_load::load {

// A user's table whose changes are followed row by row.
struct SourceTable {
  reader::Origin origin;
  std::vector<capture::Member> members;
  // Its inheritance children, with their bounds as text.
  std::map<Oid, std::string> children = {};
  // The positions of the attributes that the parts read.
  std::set<size_t> scanned = {};
  // Another table can take its place, by taking its name.
  bool is_named = false;
};

// A source of which a run learns only that it may have changed.
struct ComparedSource {
  reader::Compared what;
  // Of the tables among what it reads. Empty if it is compared on every run anyway.
  std::set<capture::Channel> channels = {};
  std::set<Oid> materialized_views = {};
};

struct Tracking {
  std::map<plan::SourcePtr, SourceTable> tables = {};
  std::map<plan::SourcePtr, ComparedSource> compared = {};
  // The shards of these are tracked where they lie.
  std::map<plan::SourcePtr, Oid> distributed = {};
  // The sources only, without the target and the stages.
  capture::Interests interests = {};

  // The columns that the parts read.
  static Tracking of_parts(const plan::Parts& parts, const reader::Tables& known);
  // Only so that a run can tell whether anything has changed.
  static Tracking of_whole_query(const plan::SourcePtr& source, const reader::Compared& query);
  // The tables are described, and nothing is captured.
  static Tracking none(const reader::Tables& known);

  // The sources that stand for the relation, or that read it.
  std::set<plan::SourcePtr> sources_reading(Oid relation) const;
  // Those of which the load's providers notice the coming and going.
  std::set<capture::Channel> own_channels() const;
  // Each source can change at any time, so there is nothing to follow.
  bool is_futile() const;
};

}  // namespace incremental_load::load
