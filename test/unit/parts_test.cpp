// A query that is cut into parts, and refreshed part by part, stays equal to the plain query. This
// joins stages and totals to the rules that the other tests check one at a time.
#include <gtest/gtest.h>

#include "plan/analysis/keys.hpp"
#include "plan/refresh/refresh.hpp"
#include "plan/stages/planner.hpp"
#include "unit/memory/memory_evaluator.hpp"
#include "unit/random/trial.hpp"
#include "unit/random/window_shapes.hpp"

namespace incremental_load::unit {
namespace {

plan::Parts parts_of(const plan::Relation& query) {
  plan::Goal goal;
  const plan::Dependencies dependencies(query.op, plan::Dependencies::Of::kRows);
  if (const std::optional<plan::Columns> key = dependencies.key_among(query.columns)) {
    goal.key = plan::positions_of(*key, query.columns);
  }
  goal.usable = plan::positions_of(query.columns, query.columns);
  return std::get<plan::Parts>(
      plan::plan_parts(query, goal, [](const std::string& signature) { return signature; }));
}

bool is_in_slice(const Row& row, const plan::Refresh& refresh, const MemoryEvaluator& evaluator) {
  for (const plan::DriverSet& set : refresh.sets) {
    const Row own = values_at(row, set.columns);
    for (const Row& key : evaluator.rows_of(set.rows)) {
      if (matches(own, key)) return true;
    }
  }
  return refresh.is_everything;
}

using Staging = plan::Refresh::Staging;

Rows rows_that_stay(Rows rows, const Rows& staged, const plan::Part& part,
                    const plan::Refresh& refresh, const MemoryEvaluator& evaluator) {
  if (refresh.staging_kind == Staging::kSigned) {
    const Rows went = refresh.went ? evaluator.rows_of(refresh.went) : Rows{};
    EXPECT_EQ(to_text(minus(went, rows)), to_text(Rows{})) << "These went, and were not there";
    for (const Row& row : went) EXPECT_TRUE(is_in_slice(row, refresh, evaluator));
    return minus(rows, went);
  }
  const auto is_replaced = [&](const Row& row) {
    return refresh.staging_kind == Staging::kSlicesAndMore &&
           std::ranges::any_of(staged, [&](const Row& other) {
             return matches(values_at(row, part.key.value()), values_at(other, part.key.value()));
           });
  };
  std::erase_if(rows, [&](const Row& row) {
    return is_in_slice(row, refresh, evaluator) || is_replaced(row);
  });
  return rows;
}

template <typename Kind>
bool has_part_kept_as(const plan::Parts& parts) {
  return std::ranges::any_of(
      parts, [](const plan::Part& part) { return part.kept_as<Kind>() != nullptr; });
}

struct PartsCheck {
  void operator()(Trial& trial) {
    if (trial.random.percent(50)) {
      trial.query.columns = plan::at_positions(trial.query.columns, trial.some_places(3));
    }
    std::vector<Rows> expected;
    for (const Database& state : trial.states) expected.push_back(execute(trial.query, state));
    const plan::Parts parts = parts_of(trial.query);
    staged.count(parts.size() > 1);
    totalled.count(has_part_kept_as<plan::Totals>(parts));
    sequenced.count(has_part_kept_as<plan::Sequence>(parts));

    // The target is kept like a stage, under its null pointer.
    Database stored = trial.states[0];
    for (const plan::Part& part : parts)
      stored.rows[part.stage.get()] = execute(part.query, stored);
    ASSERT_EQ(to_text(stored.rows.at(nullptr)), to_text(expected[0])) << "After the first run";
    for (size_t run = 1; run < trial.states.size(); ++run) {
      Database now = trial.states[run];
      now.rows.insert(stored.rows.begin(), stored.rows.end());
      MemoryEvaluator evaluator(stored, now);
      for (const plan::Part& part : parts) {
        refresh_part(part, evaluator);
        now.rows[part.stage.get()] = evaluator.rows_of(part.stage);
      }
      ASSERT_EQ(to_text(now.rows.at(nullptr)), to_text(expected[run])) << "After change " << run;
      stored = std::move(now);
    }
  }

  // As a merge does it: staging takes the place of the slice.
  void refresh_part(const plan::Part& part, MemoryEvaluator& evaluator) {
    if (!part.is_clock && !evaluator.is_changed(part.query.op)) return;
    const plan::Refresh refresh = plan::refresh_changes(part, {}, evaluator);
    incremental.count(!refresh.recomputes);
    Rows rows = evaluator.rows_of(part.stage);
    Rows staged;
    for (const plan::Relation& staging : refresh.staging)
      staged = plus(std::move(staged), evaluator.rows_of(staging));
    rows = plus(rows_that_stay(std::move(rows), staged, part, refresh, evaluator), staged);
    by_signs.count(refresh.staging_kind == Staging::kSigned);
    if (part.key) {
      EXPECT_EQ(groups_of(rows, *part.key).size(), rows.size())
          << "A key repeats: " << to_text(rows);
    }
    evaluator.write(part.stage, std::move(rows));
  }

  // Plans with a stage, with totals and with a sequence, and refreshes that did not recompute their
  // whole part.
  Share staged;
  Share totalled;
  Share sequenced;
  Share incremental;
  Share by_signs;
};

using PartsOf = testing::TestWithParam<Shape>;

TEST_P(PartsOf, KeepTheTargetEqualToItsQuery) {
  PartsCheck check;
  try_over_tables(GetParam(), std::ref(check));
  if (HasFailure() || GetParam().rules == Shape::Rules::kNeither) return;
  EXPECT_GE(check.incremental.percent(), 40);
}

INSTANTIATE_TEST_SUITE_P(, PartsOf, testing::ValuesIn(shapes()), testing::PrintToStringParamName());

TEST(PartsOfLongWindows, KeepTheTargetEqualToItsQuery) {
  PartsCheck check;
  // Named apart, for trials of their own.
  for (const char* name : {"Long1", "Long2", "Long3", "Long4", "Long5"}) {
    try_over_tables({name, Shape::Rules::kNarrowDrivers, windowed}, std::ref(check));
    try_over_tables({name, Shape::Rules::kNeither, windowed_without_partition}, std::ref(check));
  }
  if (HasFailure()) return;
  EXPECT_GE(check.sequenced.percent(), 20);
}

TEST(PartsOfCompositions, KeepTheTargetEqualToItsQuery) {
  PartsCheck check;
  try_compositions(std::ref(check));
  if (HasFailure()) return;
  EXPECT_GE(check.staged.percent(), 40);
  EXPECT_GE(check.totalled.percent(), 25);
  EXPECT_GE(check.incremental.percent(), 60);
  EXPECT_GE(check.by_signs.percent(), 3);
}

}  // namespace
}  // namespace incremental_load::unit
