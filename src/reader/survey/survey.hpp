// What a query depends on, whether or not the algebra can express it.
#pragma once

#include "reader/catalog/compared.hpp"
#include "reader/nodes.hpp"

namespace incremental_load::reader {

class Trust;

// It includes what the bodies of trustworthy functions depend on.
struct Survey {
  Reads tables;
  // For tables and views.
  std::vector<Permission> permissions;
  // Everything whose definition matters, partitions and children included.
  std::set<Oid> relations;
  // The first thing that can change a subquery's result at any time.
  std::optional<Obstacle> obstacle;
  // The same for a relation.
  std::optional<Obstacle> unwatched;
  // Why only the server can run the query, as it stands: rewriting could change its result.
  std::optional<Obstacle> must_stay_whole;
  bool reads_clock = false;
  // More of the clock than the date.
  bool reads_time = false;
  // A function's body reads a table or the clock; and one that does is labelled IMMUTABLE.
  bool functions_read = false;
  bool immutable_functions_read = false;
  // It calls a function that is not known by its label, or reads a relation without triggers.
  bool goes_beyond_triggers = false;
  // Changes whenever the same rows could give another result. Only survey() fills it.
  std::string fingerprint;

  // When all that was surveyed must be computed again. `why` is used unless that is always.
  Compared as_compared(Obstacle why) const;
};

// For the current role. `by_names` is the query before its views were expanded, if it is bound by
// name.
Survey survey(Query* query, Trust& trust, Query* by_names = nullptr);

// For a part of that query, or the statements of a function.
Survey survey_part(const std::vector<Query*>& queries, Trust& trust);

// Of the query's own level, without its subqueries.
std::optional<Obstacle> obstacle_in_level(Query* query, Trust& trust);

}  // namespace incremental_load::reader
