// What is said to be local to shard groups is so, and gathered pieces give the query's rows.
#include "plan/locality/locality.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "plan/additive/calls.hpp"
#include "plan/algebra/joins.hpp"
#include "plan/algebra/prune.hpp"
#include "plan/stages/planner.hpp"
#include "unit/random/trial.hpp"

namespace incremental_load::unit {
namespace {

using Where = plan::Locality::Kind;

constexpr int kShards = 2;

int shard_of(const Value& value) { return static_cast<int>(std::abs(value.number) % kShards); }

// A second co-location goes by the same values the other way round.
bool lies_in(const Row& row, const plan::Sharding& sharding, int shard) {
  return !sharding.column ||
         (shard_of(row[*sharding.column]) + sharding.colocation + 1) % kShards ==
             static_cast<unsigned>(shard);
}

// Each table is replicated, local, or distributed by one of its first columns.
Database distribute(Trial& trial) {
  Database database = trial.states.front();
  for (const plan::SourcePtr& table : trial.tables) {
    if (trial.random.percent(4)) continue;
    plan::Sharding& sharding = table->sharding.emplace();
    if (trial.random.percent(25)) continue;
    const size_t column = table->keys.empty() ? trial.random.below(2) : 0;
    sharding = {trial.random.percent(92) ? 1U : 2U, column};
    std::erase_if(database.rows.at(table.get()),
                  [&](const Row& row) { return row[column].is_null; });
  }
  return database;
}

Database shard_group(Database database, const Tables& tables, int shard) {
  for (const plan::SourcePtr& table : tables) {
    std::erase_if(database.rows.at(table.get()), [&](const Row& row) {
      return !table->sharding || !lies_in(row, *table->sharding, shard);
    });
  }
  return database;
}

// Which of two equal values a group shows depends on where its rows lie.
std::string text_up_to_equality(Rows rows) {
  for (Row& row : rows) {
    for (Value& value : row) value.decimals = 0;
  }
  return to_text(rows);
}

struct LocalityCheck {
  void operator()(Trial& trial) {
    const Database whole = distribute(trial);
    const Rows expected = execute(trial.query, whole);
    const plan::Locality locality = plan::Localities().of(trial.query.op);
    sharded.count(locality.kind == Where::kSharded);
    if (locality.kind == Where::kSharded) check_sharded(trial, locality, whole, expected);
    if (locality.kind == Where::kReplicated) {
      EXPECT_EQ(to_text(execute(trial.query, shard_group(whole, trial.tables, 1))),
                to_text(expected));
    }
    check_gathered(trial, whole, expected);
  }

  static void check_sharded(const Trial& trial, const plan::Locality& locality,
                            const Database& whole, const Rows& expected) {
    Rows all;
    for (int shard = 0; shard < kShards; ++shard) {
      const Rows own = execute(trial.query, shard_group(whole, trial.tables, shard));
      all = plus(std::move(all), own);
      for (size_t i = 0; i < trial.query.columns.size(); ++i) {
        const plan::Column& column = trial.query.columns[i];
        for (const Row& row : locality.routing.contains(column) ? own : Rows{}) {
          EXPECT_TRUE(row[i].is_null ? !locality.sure.contains(column)
                                     : lies_in(row, {locality.colocation, i}, shard))
              << "Column " << i << " of " << to_text(row) << " in shard " << shard;
        }
      }
    }
    EXPECT_EQ(to_text(all), to_text(expected));
  }

  // The coordinator has no row of a table with shards.
  void check_gathered(const Trial& trial, const Database& whole, const Rows& expected) {
    const auto parts = std::get<plan::Parts>(plan::plan_parts(
        trial.query, {.why_gathered = ""}, [](const std::string& signature) { return signature; }));
    Database coordinator = whole;
    for (const plan::SourcePtr& table : trial.tables) {
      if (table->sharding) coordinator.rows.erase(table.get());
    }
    for (const plan::Part& part : parts) {
      Rows& rows = coordinator.rows[part.stage.get()] =
          part.piece ? rows_of_piece(part, trial, whole) : execute(part.query, coordinator);
      if (!part.piece) continue;
      reduced.count(plan::partition_of(*plan::base_of(part.query.op)).has_value());
      if (part.key) {
        EXPECT_EQ(groups_of(rows, *part.key).size(), rows.size()) << "A key repeats";
      }
    }
    EXPECT_EQ(text_up_to_equality(coordinator.rows.at(nullptr)), text_up_to_equality(expected));
  }

  static Rows rows_of_piece(const plan::Part& part, const Trial& trial, const Database& whole) {
    Rows all;
    for (int shard = 0; shard < (part.piece.value().colocation == 0 ? 1 : kShards); ++shard) {
      for (Row& row : execute(part.query, shard_group(whole, trial.tables, shard))) {
        row.back() = unit::whole(shard);
        all.push_back(std::move(row));
      }
    }
    return all;
  }

  // Queries that are sharded, and pieces that end in a grouping or a limit.
  Share sharded;
  Share reduced;
};

TEST(Locality, HoldsForEachShape) {
  LocalityCheck check;
  for (const Shape& shape : shapes()) try_over_tables(shape, std::ref(check));
  EXPECT_GE(check.sharded.percent(), 25);
  EXPECT_GE(check.reduced.percent(), 10);
}

TEST(Locality, HoldsForCompositions) {
  LocalityCheck check;
  try_compositions(std::ref(check));
  EXPECT_GE(check.sharded.percent(), 5);
}

// (id, k), with the key id.
struct SpreadTable {
  explicit SpreadTable(plan::Sharding sharding)
      : source(std::make_shared<plan::Source>(plan::Source{
            .name = "t",
            .attributes = {{"id", plan::integer_type(), 1}, {"k", plan::integer_type(), 2}},
            .keys = {{0}},
            .sharding = sharding})),
        op(plan::scan(source, {id, k})) {}

  plan::SourcePtr source;
  plan::Column id{plan::integer_type()};
  plan::Column k{plan::integer_type()};
  plan::OpPtr op;
};

Where where(const plan::OpPtr& op) { return plan::Localities().of(op).kind; }

plan::OpPtr count_by(const plan::Columns& keys, const plan::OpPtr& input) {
  return plan::make(plan::Aggregate{keys, {plan::count_rows()}}, {input});
}

TEST(Locality, JoinsAreLocalByDistributionColumnsAndToReplicatedTables) {
  const SpreadTable a({1, 0});
  const SpreadTable b({1, 0});
  const SpreadTable elsewhere({2, 0});
  const SpreadTable small({});
  EXPECT_EQ(where(plan::left_join(a.op, b.op, {plan::equals(a.id, b.id)})), Where::kSharded);
  EXPECT_EQ(where(plan::left_join(a.op, b.op, {plan::equals(a.k, b.id)})), Where::kCentral);
  EXPECT_EQ(where(plan::left_join(a.op, elsewhere.op, {plan::equals(a.id, elsewhere.id)})),
            Where::kCentral);
  EXPECT_EQ(where(plan::left_join(a.op, small.op, {plan::equals(a.k, small.id)})), Where::kSharded);
  EXPECT_EQ(where(plan::left_join(small.op, a.op, {plan::equals(a.id, small.id)})),
            Where::kCentral);
}

TEST(Locality, APaddedColumnDoesNotKeepAGroupTogether) {
  const SpreadTable a({1, 0});
  const SpreadTable b({1, 0});
  const plan::OpPtr rows = plan::left_join(a.op, b.op, {plan::equals(a.id, b.id)});
  EXPECT_EQ(where(count_by({a.id}, rows)), Where::kSharded);
  EXPECT_EQ(where(count_by({b.id}, rows)), Where::kCentral);
}

TEST(Locality, ASubqueryIsLocalIfItIsTiedToTheOuterRow) {
  const SpreadTable a({1, 0});
  const SpreadTable b({1, 0});
  const auto counting = [&](const plan::Column& outer) {
    const plan::OpPtr count = count_by({}, plan::filter(b.op, {plan::equals(b.id, outer)}));
    return plan::make(plan::Apply{plan::Apply::Kind::kScalar, plan::Column(plan::bigint_type()),
                                  *count->columns.begin()},
                      {a.op, count});
  };
  EXPECT_EQ(where(counting(a.id)), Where::kSharded);
  EXPECT_EQ(where(counting(a.k)), Where::kCentral);
}

TEST(Locality, ShardsMustNotEachChooseAmongReplicatedRows) {
  const SpreadTable a({1, 0});
  const SpreadTable small({});
  const auto with_first_by = [&](const plan::Column& column) {
    return plan::left_join(a.op, plan::first_rows_of(small.op, {{column}}, {}), {});
  };
  EXPECT_EQ(where(with_first_by(small.id)), Where::kSharded);
  EXPECT_EQ(where(with_first_by(small.k)), Where::kCentral);
}

TEST(Gathering, ShardsSendTotalsAndNotRows) {
  const SpreadTable a({1, 0});
  const plan::OpPtr counts = count_by({a.k}, a.op);
  const auto parts = std::get<plan::Parts>(
      plan::plan_parts({counts, plan::as_list(counts->columns)}, {.why_gathered = ""},
                       [](const std::string& signature) { return signature; }));
  const plan::Piece& piece = parts.front().piece.value();
  EXPECT_EQ(piece.why_gathered, "it groups rows of different shards");
  EXPECT_THAT(piece.query.texts,
              testing::ElementsAre("SELECT t1.k AS c1, count(*) AS c2 FROM ", " t1 GROUP BY t1.k"));
}

}  // namespace
}  // namespace incremental_load::unit
