// The relational algebra that queries are read into. Operators are immutable, and rows are bags.
//
// DISTINCT, INTERSECT, EXCEPT, grouping sets, IN, ANY and ALL have no operator: lowering.hpp
// builds them from these.
#pragma once

#include <functional>

#include "plan/algebra/expression.hpp"
#include "plan/algebra/ordering.hpp"
#include "plan/algebra/source.hpp"
#include "plan/algebra/work.hpp"

namespace incremental_load::plan {

struct Op;
using OpPtr = std::shared_ptr<const Op>;
using Ops = std::vector<OpPtr>;

struct ComputedColumn {
  Column column;
  Expr value;
};
using ComputedColumns = std::vector<ComputedColumn>;

struct Scan {
  SourcePtr source;
  // By the attribute's position.
  std::map<size_t, Column> columns;
  // Of the recursion whose last round it reads.
  std::optional<Column> round = {};
};

struct Values {
  Columns columns;
  std::vector<Exprs> rows;
};

// Functions in FROM, or a subquery that is left to the server.
struct Function {
  Expr call;
  Columns columns;
  // The last column numbers the rows.
  bool has_ordinality = false;
};

struct Filter {
  Exprs conditions;
};

// Adds columns to those of its input. No definition reads another.
struct Project {
  ComputedColumns definitions;
  bool returns_set = false;
};

// The right input may read columns of the left one, as LATERAL does.
struct Join {
  enum class Kind { kInner, kLeft, kFull, kSemi, kAnti };

  // Of a full join on left = right: whichever of the two is not NULL.
  struct Merged {
    Column column;
    Column left;
    Column right;
  };

  Kind kind;
  Exprs conditions;
  std::vector<Merged> merged = {};
};

// Adds the result of a subquery, its second input, to each row of the first.
struct Apply {
  enum class Kind { kExists, kScalar, kArray };

  Kind kind;
  Column result;
  // The subquery's column, except for EXISTS.
  std::optional<Column> value = {};
};

struct AggregateCall {
  // All but kOther ignore NULLs, and can be kept up from changes alone. kExactSum adds floats, or
  // the products of two, without rounding. kOfSums follows from sums, as a variance does.
  enum class Kind { kOther, kCount, kSum, kAverage, kLeast, kGreatest, kExactSum, kOfSums };

  Column result;
  Expr call;
  Kind kind = Kind::kOther;
  // These are of no use for kOther.
  std::string function = {};
  std::optional<Column> argument = {};
  // For kOther: the call gives the same if rows that agree on all that it reads are taken once.
  bool is_distinct = false;
  std::optional<Column> second_argument = {};
};
using AggregateCalls = std::vector<AggregateCall>;

// Without keys it gives one row, even for no input.
struct Aggregate {
  Columns keys;
  AggregateCalls calls = {};
  // Grouped by as well, but the keys determine them.
  Columns dependents = {};
  // Several operators read it, so a stage always pays.
  bool is_shared = false;
};

struct WindowCall {
  // kShift is lag or lead. kOfFrame reads the rows of the frame, and kOther the whole partition.
  enum class Kind { kOther, kRowNumber, kRank, kDenseRank, kShift, kOfFrame };
  // How its result for a longer frame follows from that for the frame's beginning. kFolding: by the
  // same function, with the earlier result as its first value.
  enum class Growth { kUnknown, kFolding, kCounting, kAveraging };

  Column column;
  // Without its OVER clause.
  Expr value;
  Kind kind = Kind::kOther;
  // For kShift: rows ahead, or behind if negative.
  int64_t shift = 0;
  // The rest is for kOfFrame.
  bool ignores_order = false;
  Growth growth = Growth::kUnknown;
  std::string function = {};
  // NULL for the rows that FILTER leaves out.
  std::optional<Expr> argument = {};
};

struct Window {
  Columns partition;
  SortKeys order;
  Frame frame;
  std::vector<WindowCall> calls;
  // A filter above keeps only the first rows of each partition, and they depend on no later row.
  std::optional<FirstRows> first_rows = {};

  std::optional<Column> row_number() const;
  bool needs_no_later_row(bool has_all_peers) const;
};

struct DistinctOn {
  Columns keys;
  SortKeys order;
  // Its groups are long, so an index should find the first row of each.
  bool seeks = false;
};

// ORDER BY, OFFSET and LIMIT.
struct Order {
  SortKeys keys;
  std::optional<Expr> offset = {};
  std::optional<Expr> count = {};
  bool with_ties = false;

  bool only_sorts() const { return !offset && !count; }
};

// UNION ALL.
struct Union {
  Columns outputs;
  // For each input, its columns by position, in the outputs' own types.
  std::vector<Columns> branches;
};

// Gives its input's rows, and keeps the server from mixing what stands above with what stands
// below: it copies no expression upwards, and tests no condition sooner. MATERIALIZED and OFFSET 0.
struct Fence {
  // The user wrote none here, and the server would make too many copies without it.
  bool is_added = false;
};

struct Relation;

// WITH RECURSIVE. Its inputs are the start and the step, which reads the last round's rows and
// treats each of them alone.
struct Recursion {
  Columns outputs;
  // As in a Union.
  std::vector<Columns> branches;
  bool keeps_duplicates;
  SourcePtr last_round;
  // The step reads it like a column of an outer query, so no rule takes it out of the recursion.
  Column round;

  Relation scan_last_round() const;
};

// With no branches yet.
Recursion recursion_of(const std::vector<TypePtr>& types, bool keeps_duplicates);

using Node = std::variant<Scan, Values, Function, Filter, Project, Join, Apply, Aggregate, Window,
                          DistinctOn, Order, Union, Fence, Recursion>;

struct Op {
  Node node;
  Ops inputs;
  ColumnSet columns = {};
  // What it or its inputs read of an outer query.
  ColumnSet free = {};
  // What this operator itself reads.
  ColumnSet reads = {};
  ColumnSet parameters = {};
  std::set<SourcePtr> hidden_sources = {};
  // Operators, counting a shared one each time.
  size_t size = 1;

  // For a question about one kind. A rule for each kind is chosen with match().
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
  const OpPtr& input() const { return inputs.front(); }
  const OpPtr& right() const { return inputs.back(); }
};

// A value that can change although no row around it does: an expression of the clock, or a
// subquery that reads nothing of the query around it.
struct Parameter {
  // Gives one row.
  OpPtr query;
  Column value;
  bool is_clock = false;
  // Holds the value as of the last run, once the query is planned.
  SourcePtr stage = {};
};

// Rows, and which of their columns are meant.
struct Relation {
  OpPtr op;
  Columns columns;
};

OpPtr make(Node node, Ops inputs = {});
OpPtr with_inputs(const OpPtr& op, Ops inputs);

// All attributes, as new columns or as the given ones.
Relation scan(const SourcePtr& source);
OpPtr scan(const SourcePtr& source, const Columns& columns);
OpPtr single_row();
OpPtr filter(OpPtr input, Exprs conditions);
OpPtr project(OpPtr input, ComputedColumns definitions);
// A column for each value; one that is a column of the input stays itself.
Relation compute(OpPtr input, const Exprs& values);
OpPtr join(Join::Kind kind, OpPtr left, OpPtr right, Exprs conditions);
OpPtr fence(OpPtr input);
// Of inputs that all have these columns. The result has no others.
OpPtr union_all(Ops inputs, const Columns& columns);
// Of no columns: one row, if there is any.
OpPtr distinct(OpPtr input, const Columns& columns);
// The values of the columns that have more rows in one input than in the other.
OpPtr differing(const OpPtr& some, const OpPtr& others, const Columns& columns);
// Sorted by the first of the columns, as far as that is cheap.
OpPtr in_order_of(OpPtr input, const Columns& columns);
OpPtr first_rows_of(OpPtr input, SortKeys order, FirstRows first);
// In the order that the input has, if it has one.
OpPtr first_row_of(const OpPtr& input);
WindowCall row_number_as(const Column& column);
// No rows, with the columns of `op`.
OpPtr nothing(const OpPtr& op);
bool is_nothing(const OpPtr& op);

Column make_parameter(OpPtr query, const Column& value, bool is_clock = false);

// A full join's rows that have a row of the given side, as a left join.
OpPtr preserving_side(const Op& full_join, size_t side);
// A branch of a union, with the union's columns.
OpPtr branch_of(const Op& union_op, size_t branch);

// The stored rows that the operator itself reads. Null if it reads none.
SourcePtr source_of(const Op& op);
// For Aggregate, Window, DistinctOn and a limiting Order: rows of the input that differ in these
// columns have no effect on each other. None for other operators.
std::optional<ColumnSet> partition_of(const Op& op);
// Filter, Fence, a Project of single values, or a mere sort: each row in gives at most one row out.
bool is_row_by_row(const Op& op);
// The first operator from the top that is not row by row.
const OpPtr& base_of(const OpPtr& op);
OpPtr replace_base(const OpPtr& op, const OpPtr& base);
// Whether a Fence stands above the base.
bool is_fenced(const OpPtr& op);
bool is_lateral(const Op& join);
// A semi-join, an anti-join or EXISTS.
bool tests_existence(const Op& op);

// What the operator defines the column as. Null if it is not one of its definitions.
const Expr* definition_of(const Project& node, const Column& column);
Substitution substitution_of(const ComputedColumns& definitions);

// Each operator once, inputs first.
void for_each_op(const OpPtr& root, const std::function<void(const OpPtr&)>& visit);

// The work of looking at one operator.
void count_visit(const Op& op);

}  // namespace incremental_load::plan
