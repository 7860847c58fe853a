// Creating and dropping loads.
#pragma once

#include "load/run.hpp"

namespace incremental_load::load {

struct NewLoad {
  std::string target;
  std::string query;
  pg::Options options;
  bool populate = true;
  std::optional<TimestampTz> as_of = {};
};

merge::Result create_load(const NewLoad& request);

// Keeps the target. Its relations may already be gone.
void drop_load(const Definition& definition);

// Refuses a query that reads the target, itself or through other loads.
void require_no_cycle(const Definition& definition);

// The relations that the load's query reads, at any depth of views and inheritance.
std::set<Oid> relations_read_by(const Definition& definition);

}  // namespace incremental_load::load
