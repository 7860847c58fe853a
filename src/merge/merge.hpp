// Compare, guards and apply: the one path by which rows reach a target.
#pragma once

#include "merge/options/mechanics.hpp"
#include "pg/statement/statement.hpp"

namespace incremental_load::merge {

// The rows that the target should hold. Their columns match the target's by name.
struct Input {
  std::vector<pg::TableColumn> columns;
  // Hands over every row. Called exactly once.
  std::function<void(const pg::RowConsumer&)> produce;
  double estimated_rows = 0;
  // The caller has proven that no key stands twice.
  bool keys_are_unique = false;
};

// The target rows that staging speaks for: on_missing applies to these only. A target row that has
// a staged key is compared with it even if it lies outside.
struct Scope {
  bool everything = true;
  // Otherwise, the rows that match a row of any of these. Each has some of the target's columns, by
  // name, in types that compare with the target's, and no row twice. NULL matches NULL.
  std::vector<const pg::RowStore*> sets = {};
  // And the rows for which this holds: SQL over the target's unqualified columns.
  std::string predicate = {};
  // The caller has proven that no target row outside the scope has a staged key.
  bool covers_staged_keys = false;
  // For a bag: staged rows may lie outside the scope, so the whole target is searched for them.
  bool staging_may_exceed = false;
  // With covers_staged_keys: the caller has found no target row in the scope, of any version.
  bool is_empty = false;
  // For a bag that takes its rows without casts: staging has only the rows that came, and these
  // went. They have staging's columns, and lie in the scope. Null stands for none.
  std::optional<const pg::RowStore*> went = {};
};

// A row as it was before or is after a write, in the order of the staging columns and in the
// target's types. An update is one of each. It is told before the write, so it does not suit
// on_bad_row => 'reject', which may still turn the row away.
using ChangeObserver = std::function<void(const Datum* values, const bool* nulls, bool added)>;

struct Request {
  Oid target = InvalidOid;
  Mechanics mechanics;
  Input staging;
  Scope scope = {};
  // Passes the thresholds, and removes missing rows although staging is empty or has unreadable
  // keys.
  bool force = false;
  std::optional<TimestampTz> as_of = {};
  // Names the run in rejects.
  int64 run_id = 0;
  ChangeObserver observer = {};
  // AFTER row triggers that are meant for the target's other writers.
  std::set<Oid> skipped_triggers = {};
  // An empty staging that would remove or close rows is an error, unless forced.
  bool distrusts_empty_staging = false;
  // The columns are compared as well as their stored hash, which may be of other values.
  bool distrusts_hashes = false;
  // For a load: a row that is rejected again is listed once, under the latest run.
  bool retries_rejects = false;
  // A condition on the target's loaded columns, as nodeToString() writes it. A stored row that
  // meets it is not updated or deleted, and a staged one not inserted.
  std::string frozen = {};
  // The hint of an error that a bad row raises.
  std::string bad_row_hint =
      "Correct the input, or set such rows aside with on_bad_row => 'reject'.";
};

struct Counts {
  int64 staged = 0;
  int64 inserted = 0;
  int64 updated = 0;
  int64 deleted = 0;
  int64 unchanged = 0;
  int64 stale = 0;
  int64 rejected = 0;
  // Missing rows that stay, because a rejected row may be any of them.
  int64 spared = 0;
  // Rows of Scope::went that the target lacks. Nothing is written then.
  int64 not_found = 0;

  Counts& operator+=(const Counts& other);
};

// Makes the target's scope equal to staging, as the current role and under the active snapshot.
// The caller has called pg::lock_for_loading() before it took that snapshot.
Counts apply(const Request& request);

// What apply() would write without `force`, thresholds or not: action text, key, old_row and
// new_row jsonb, changed_columns text[]. Changes nothing.
using DifferenceConsumer = std::function<void(const std::vector<pg::Value>&)>;
const std::vector<pg::TableColumn>& difference_columns();
Counts diff(const Request& request, const DifferenceConsumer& consume);

}  // namespace incremental_load::merge
