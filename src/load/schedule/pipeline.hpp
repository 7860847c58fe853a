// How loads depend on each other. Nothing here locks a table, so one that is busy holds up only the
// loads that read it.
#pragma once

#include "load/catalog/definition.hpp"

namespace incremental_load::load {

// Some loads, and all that write what those read, directly or through others.
class Pipeline {
 public:
  explicit Pipeline(std::vector<LoadDefinition> loads);

  // Their targets, upstream first.
  const std::vector<Oid>& order() const { return order_; }
  bool is_in_cycle(Oid target) const { return in_cycle_.contains(target); }
  // Those whose targets it reads itself.
  const std::set<Oid>& upstream_of(Oid target) const { return links_.at(target).upstream; }
  // Adds the loads that depend on the target. It does not look beyond those that it finds there.
  void add_downstream(Oid target, std::set<Oid>& found) const;

 private:
  struct Links {
    std::set<Oid> upstream;
    std::set<Oid> downstream;
  };

  void link(Oid reader, Oid writer);
  void sort();
  void add_reachable(Oid target, std::set<Oid> Links::*direction, std::set<Oid>& found) const;

  std::map<Oid, Links> links_;
  std::vector<Oid> order_;
  std::set<Oid> in_cycle_;
};

// Refuses a query that reads the target, itself or through other loads.
void require_no_cycle(const LoadDefinition& definition);

}  // namespace incremental_load::load
