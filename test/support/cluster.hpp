// A database on servers that have Citus.
#pragma once

#include <string>
#include <vector>

#include "support/connection.hpp"

namespace incremental_load::support {

class Cluster {
 public:
  // `hosts` are separated by commas, and the first is the coordinator. The database is made anew on
  // each, and has no worker yet.
  Cluster(const std::string& hosts, std::string database);

  const std::vector<std::string>& hosts() const { return hosts_; }
  // An empty role is the superuser.
  Connection connect(const std::string& role = "", size_t node = 0) const;

  // Adds those of the first `workers` that it lacks.
  void grow_to(size_t workers);
  void add_all_workers() { grow_to(hosts_.size() - 1); }
  void drop_database() const;

 private:
  std::vector<std::string> hosts_;
  std::string database_;
  size_t workers_ = 0;
};

}  // namespace incremental_load::support
