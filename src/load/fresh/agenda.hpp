// Which load the worker runs next, and when.
//
// A load is due when its oldest change has waited for half its lag, less what its last run took.
// The other half is left for a slower run, and for the loads that are ahead of it.
#pragma once

#include "load/fresh/mailbox.hpp"
#include "load/schedule/pipeline.hpp"

namespace incremental_load::load {

class Agenda {
 public:
  struct Item {
    Oid target = InvalidOid;
    // The least of its own and of those downstream.
    int64 lag = 0;
    std::set<Oid> upstream = {};
    OidBits sources = {};
    // Since when it may lack a change. DT_NOEND if it lacks none that a writer would tell of.
    TimestampTz behind_since = DT_NOBEGIN;
    TimestampTz last_start = 0;
    int64 last_duration = 0;
    bool is_awaited = false;
    // Its result can change without a write.
    bool is_polled = false;
    int failures = 0;
    TimestampTz retry_at = DT_NOBEGIN;
  };

  // With the loads that have a lag, and those upstream. Each is due at once if it is new.
  void rebuild(const std::vector<LoadDefinition>& lagged);
  bool is_empty() const { return items_.empty(); }

  // `since` is the earliest time at which it can have been posted.
  void hear(const News& news, TimestampTz since);
  // Any load may lack a change.
  void doubt_all(TimestampTz since);
  // The tables whose writes would be news.
  OidBits watched() const;
  int64 shortest_lag() const;

  // The one that is due first; of those that are due, the first upstream. Null if none will be.
  Item* next(TimestampTz now);
  static TimestampTz due_at(const Item& item);

  // Before its run, which takes in all that has been heard.
  static void note_start(Item& item, TimestampTz now);
  // Those downstream have waited for as long as it has.
  void pass_on(const Item& item, TimestampTz behind_since);
  static void note_failure(Item& item, int64 longest_pause);

 private:
  // Upstream first.
  std::vector<Item> items_;
};

}  // namespace incremental_load::load
