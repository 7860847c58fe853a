#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "plan/additive/calls.hpp"
#include "plan/algebra/joins.hpp"
#include "plan/analysis/effects.hpp"
#include "plan/analysis/keys.hpp"
#include "plan/refresh/recording_evaluator.hpp"
#include "plan/restrict/restrictor.hpp"
#include "plan/sql/printer.hpp"
#include "plan/stages/planner.hpp"

namespace incremental_load::plan {
namespace {

using testing::HasSubstr;
using testing::Not;

// A table (id, k, x) with the key id.
struct Table {
  explicit Table(const std::string& name, double rows_per_k = kUnknownRows)
      : source(std::make_shared<Source>(Source{Source::Kind::kTable,
                                               name,
                                               name,
                                               {{"id", integer_type(), 1, true, 1, true},
                                                {"k", integer_type(), 2, false, rows_per_k},
                                                {"x", integer_type(), 3}},
                                               {{0}}})),
        op(scan(source, {id, k, x})) {}

  SourcePtr source;
  Column id{integer_type()};
  Column k{integer_type()};
  Column x{integer_type()};
  OpPtr op;
};

Parts planned(const Relation& query, const std::optional<Positions>& key = {}) {
  Goal goal{key};
  for (size_t i = 0; i < query.columns.size(); ++i) goal.usable.push_back(i);
  return std::get<Parts>(plan_parts(query, goal, [](const std::string& signature) {
    return "stage_" + std::to_string(std::hash<std::string>{}(signature));
  }));
}

std::optional<Columns> key_of(const OpPtr& op, const Columns& candidates) {
  return Dependencies(op, Dependencies::Of::kRows).key_among(candidates);
}

Relation summed_by_k(const Table& table) {
  const AggregateCall sum = additive_call(AggregateCall::Kind::kSum, "sum", table.x);
  return {make(Aggregate{{table.k}, {sum}}, {table.op}), {table.k, sum.result}};
}

// The query, restricted to stored values of one column.
std::string restricted(const Relation& query, const Column& column) {
  RecordingEvaluator evaluator({nullptr, query}, {});
  const Slice slice{rows_source(Columns{column}), {{column, 0}}};
  const OpPtr op = Restrictor(evaluator).restrict(query.op, slice, as_set(query.columns));
  return print({op, query.columns}).sql;
}

TEST(Printer, MergesJoinsAndFiltersIntoOneSelect) {
  const Table a("a");
  const Table b("b");
  const OpPtr op = join_all({a.op, b.op}, {equals(a.k, b.id), condition(b.x, " > 1")});
  EXPECT_EQ(print({op, {a.id}}).sql,
            "SELECT t1.id AS c1 FROM a t1 JOIN b t2 ON (t1.k = t2.id) AND (t2.x > 1)");
}

TEST(Printer, NamesAnExpressionBeforeAnOuterJoinCanPadIt) {
  const Table a("a");
  const Table b("b");
  const Relation one = compute(b.op, {number(1)});
  EXPECT_THAT(print({left_join(a.op, one.op, {equals(a.k, b.id)}), one.columns}).sql,
              HasSubstr("LEFT JOIN (SELECT t2.id AS c1, (1) AS c2 FROM b t2)"));
}

TEST(Printer, SignatureSurvivesRenames) {
  const Table a("a");
  const std::string before = signature({a.op, {a.x}});
  a.source->name = "renamed";
  a.source->attributes[2].name = "y";
  EXPECT_EQ(signature({a.op, {a.x}}), before);
  EXPECT_NE(signature({a.op, {a.k}}), before);
}

TEST(Keys, AJoinToAKeyKeepsTheKey) {
  const Table a("a");
  const Table b("b");
  EXPECT_EQ(key_of(left_join(a.op, b.op, {equals(a.k, b.id)}), {a.id, b.id}), Columns{a.id});
  EXPECT_EQ(key_of(left_join(a.op, b.op, {equals(a.id, b.k)}), {a.id, b.id}),
            (Columns{a.id, b.id}));
  EXPECT_EQ(key_of(left_join(a.op, b.op, {equals(a.id, b.k)}), {b.id}), std::nullopt);
}

TEST(Keys, ASetReturningFunctionEndsTheKey) {
  const Table a("a");
  const ComputedColumn element{Column(integer_type()),
                               sql(integer_type(), "generate_series(1, ", a.x, ")")};
  EXPECT_EQ(key_of(make(Project{{element}, true}, {a.op}), {a.id, element.column}), std::nullopt);
}

TEST(Keys, PaddingMakesAColumnNullable) {
  const Table a("a");
  const Table b("b");
  const OpPtr op = left_join(a.op, b.op, {equals(a.k, b.id)});
  EXPECT_TRUE(is_never_null(op, a.id));
  EXPECT_FALSE(is_never_null(op, b.id));
  EXPECT_FALSE(is_never_null(op, a.k));
}

TEST(Drivers, AJoinMeetsTheOtherSidesOldRowsToo) {
  const Table a("a");
  const Table b("b");
  Parts parts = planned({join_all({a.op, b.op}, {equals(a.k, b.id)}), {a.id, b.x}}, Positions{0});
  // Or its signed change would be taken.
  parts.back().drivers_are_a_key = false;
  EXPECT_THAT(RecordingEvaluator(parts.back(), {a.source, b.source}).sql(), HasSubstr(" < 0)"));
  EXPECT_THAT(RecordingEvaluator(parts.back(), {b.source}).sql(), Not(HasSubstr(" < 0)")));
}

TEST(Drivers, AnEqualityNeedsNoLookup) {
  const Table a("a");
  const Table b("b");
  const OpPtr op = existence_join(Join::Kind::kAnti, a.op, filter(b.op, {equals(b.k, a.id)}));
  const std::string sql =
      RecordingEvaluator(planned({op, {a.id}}, Positions{0}).back(), {b.source}).sql();
  const std::string steps = sql.substr(0, sql.rfind("\n("));
  EXPECT_THAT(steps, HasSubstr("changes_1"));
  EXPECT_THAT(steps, Not(HasSubstr(" a t")));
}

TEST(Restriction, ReachesTheTableUnderAGroupedSubquery) {
  const Table a("a");
  const Table b("b");
  const Relation sums = summed_by_k(b);
  const OpPtr op = left_join(a.op, sums.op, {equals(a.id, b.k)});
  EXPECT_THAT(restricted({op, {a.id, sums.columns[1]}}, a.id),
              HasSubstr("FROM rows_1 t3 JOIN b t4 ON (t4.k = t3.c1) GROUP BY"));
}

TEST(Restriction, StopsAtALimit) {
  const Table a("a");
  const OpPtr op = make(Order{{{a.x}}, {}, number(3)}, {a.op});
  EXPECT_THAT(restricted({op, {a.id}}, a.id),
              HasSubstr("FROM a t2 ORDER BY t2.x ASC NULLS LAST LIMIT (3))"));
}

TEST(Stages, OnlyLargeGroupsGetTotals) {
  EXPECT_EQ(planned(summed_by_k(Table("a", 4))).size(), 1);
  const Parts parts = planned(summed_by_k(Table("a", 4000)));
  ASSERT_EQ(parts.size(), 2);
  EXPECT_NE(parts.front().kept_as<Totals>(), nullptr);
  EXPECT_FALSE(reads_tables(parts.back().query.op));
}

TEST(Stages, ALimitReadsItsStageInOrder) {
  const Relation sums = summed_by_k(Table("a", 4));
  const Parts parts = planned(
      {make(Order{{{sums.columns[1], true, false}}, {}, number(10)}, {sums.op}), sums.columns});
  ASSERT_EQ(parts.size(), 2);
  const std::vector<IndexNeed> found =
      RecordingEvaluator(parts.back(), {parts.front().stage}).lookups();
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found.front().source, parts.front().stage);
  EXPECT_EQ(found.front().ordered.at(0).direction, "ASC NULLS FIRST");
}

TEST(Effects, AnInsertUnderAnAntiJoinCanOnlyDelete) {
  const Table a("a");
  const Table b("b");
  const OpPtr op = existence_join(Join::Kind::kAnti, a.op, filter(b.op, {equals(b.k, a.id)}));
  const Effects effects =
      effects_of(planned({op, {a.id, a.x}}, Positions{0}), {b.source}, ChangeKind::kInsert);
  EXPECT_FALSE(effects.inserts);
  EXPECT_FALSE(effects.updates);
  EXPECT_TRUE(effects.deletes);
}

}  // namespace
}  // namespace incremental_load::plan
