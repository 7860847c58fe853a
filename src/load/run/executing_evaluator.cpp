#include "load/run/executing_evaluator.hpp"

#include "capture/log/net_changes.hpp"
#include "load/changes/signed_store.hpp"
#include "pg/statement/null_masks.hpp"
#include "plan/sql/printer.hpp"

namespace incremental_load::load {
namespace {

// Each pattern costs a statement.
constexpr size_t kMostNullPatterns = 64;
constexpr int64 kManyLookups = 2000;

// A set of distinct values is about to be looked up. In order, neighbours share pages.
plan::Relation in_index_order(const plan::Relation& relation) {
  const auto* set = relation.op->as<plan::Aggregate>();
  if (set == nullptr || !set->calls.empty()) return relation;
  return {plan::in_order_of(relation.op, relation.columns), relation.columns};
}

// Rows are handed on as they are stored, so a wrong type would be misread.
void require_types(const std::vector<pg::TableColumn>& given,
                   const std::vector<pg::TableColumn>& wanted) {
  const auto base_type = [](const pg::TableColumn& column) {
    return pg::call(getBaseType, column.type);
  };
  if (!std::ranges::equal(given, wanted, {}, base_type, base_type)) {
    throw pg::Error(ERRCODE_INTERNAL_ERROR,
                    "a generated query gives other types than its table has");
  }
}

}  // namespace

bool ExecutingEvaluator::has_changes(const plan::Source& source) {
  return providers_.count(source) > 0;
}

plan::SourcePtr ExecutingEvaluator::changes(const plan::Source& source,
                                            const std::vector<size_t>& attributes) {
  const auto known = changes_.find({&source, attributes});
  if (known != changes_.end()) return known->second;
  std::vector<plan::TypePtr> types;
  for (const size_t position : attributes) types.push_back(source.attributes[position].type);
  types.push_back(plan::integer_type());
  return changes_[{&source, attributes}] =
             keep(providers_.read(source, attributes), plan::rows_source(types));
}

plan::SourcePtr ExecutingEvaluator::keep(Rows rows, plan::SourcePtr description) {
  if (rows->size() == 0) return nullptr;
  rows_[description] = std::move(rows);
  return description;
}

pg::Sql ExecutingEvaluator::sql_of(const plan::Relation& relation) const {
  plan::Printed printed = plan::print(relation);
  pg::Sql sql{.text = std::move(printed.sql), .hints = hints_};
  // Named by the statement, so that its text, and with it its plan, recurs.
  for (const auto& [name, source] : printed.rows) {
    rows_.at(source)->rename(name);
    sql.inputs.push_back(rows_.at(source).get());
    sql.hints.has_many_lookups |= rows_.at(source)->size() > kManyLookups;
  }
  return sql;
}

// A plain step finds no row that an earlier one has not, so the meter does not hear of it.
std::optional<TooBroad> ExecutingEvaluator::run_step(const plan::Relation& relation, Role role,
                                                     const Receiver& receiver) {
  if (const std::optional<PlainStep> step = PlainStep::of(relation, rows_)) {
    step->run(receiver(step->columns()));
    ++statements_;
    return std::nullopt;
  }
  const pg::Statement statement(sql_of(in_index_order(relation)));
  if (std::optional<TooBroad> stop = meter_.before(statement.estimated_cost())) return stop;
  const auto rows = static_cast<int64>(statement.run(receiver(statement.columns())));
  ++statements_;
  return role == Role::kStep ? meter_.after(rows) : std::nullopt;
}

// After an attempt is abandoned, the description stands for rows that no statement will read.
plan::SourcePtr ExecutingEvaluator::keep_unless(std::optional<TooBroad> stop, Rows rows,
                                                plan::SourcePtr description) {
  if (!stop) return keep(std::move(rows), std::move(description));
  abandon(std::move(stop->reason));
  return description;
}

plan::SourcePtr ExecutingEvaluator::store(const plan::Relation& relation) {
  plan::SourcePtr description = plan::rows_source(relation.columns);
  count_statement(relation);
  if (is_abandoned()) return description;
  Rows rows;
  std::optional<TooBroad> stop =
      run_step(relation, Role::kStep, [&](const std::vector<pg::TableColumn>& columns) {
        rows = make_store(columns);
        return [&rows](TupleTableSlot* row) { rows->add(row); };
      });
  return keep_unless(std::move(stop), std::move(rows), std::move(description));
}

plan::SourcePtr ExecutingEvaluator::store_net(const plan::Relation& relation,
                                              const plan::Column& sign) {
  plan::SourcePtr description = plan::net_rows_source(relation.columns);
  plan::Relation with_sign = relation;
  with_sign.columns.push_back(sign);
  count_statement(with_sign);
  if (is_abandoned()) return description;
  Rows rows;
  std::optional<capture::NetChanges> net;
  std::optional<TooBroad> stop =
      run_step(with_sign, Role::kLast, [&](std::vector<pg::TableColumn> columns) {
        columns.back() = {"came", BOOLOID};
        rows = make_store(columns);
        columns.pop_back();
        net.emplace(columns, SignedWriter(*rows));
        return [&net, width = columns.size()](TupleTableSlot* row) {
          net->add(row->tts_values, row->tts_isnull, DatumGetInt32(row->tts_values[width]) > 0);
        };
      });
  if (net) net->finish();
  return keep_unless(std::move(stop), std::move(rows), std::move(description));
}

std::vector<plan::Evaluator::NullPattern> ExecutingEvaluator::split_by_nulls(
    const plan::SourcePtr& rows, size_t attributes) {
  if (is_abandoned()) return {{rows, pg::NullMask(attributes)}};
  const pg::RowStore& all = *rows_.at(rows);
  const auto masks = pg::count_null_masks(all, attributes, kMostNullPatterns);
  if (masks.size() > kMostNullPatterns)
    abandon("the changed keys have NULLs in too many combinations of columns");
  if (masks.size() == 1 || is_abandoned()) return {{rows, masks.begin()->first}};
  std::vector<NullPattern> patterns;
  for (auto& [mask, part] : pg::split_by_null_mask(all, attributes)) {
    patterns.push_back({keep(std::move(part), std::make_shared<plan::Source>(*rows)), mask});
  }
  return patterns;
}

plan::Expr ExecutingEvaluator::fold(const plan::Expr& expression) {
  if (is_abandoned()) return expression;
  const plan::Relation value = plan::compute(plan::single_row(), {expression});
  const std::optional<std::string> text = pg::select_texts(sql_of(value)).front().front();
  if (!text) return plan::null_of(expression.type());
  return plan::sql(expression.type(), pg::sql_literal(*text) + "::" + expression.type()->sql);
}

plan::SourcePtr ExecutingEvaluator::adopt(const pg::RowStore& rows, const plan::Columns& columns) {
  Rows copy = make_store(pg::columns_of(rows.descriptor()));
  rows.for_each([&](TupleTableSlot* row) { copy->add(row); });
  return keep(std::move(copy), plan::rows_source(columns));
}

const pg::RowStore* ExecutingEvaluator::renamed(const plan::SourcePtr& rows,
                                                const std::string& name,
                                                const std::vector<std::string>& column_names) {
  const pg::RowStore& original = *rows_.at(rows);
  std::vector<pg::TableColumn> columns = pg::columns_of(original.descriptor());
  for (size_t i = 0; i < columns.size(); ++i) columns[i].name = column_names[i];
  pg::RowStore& copy = *copies_.emplace_back(std::make_unique<pg::RowStore>(name, columns));
  original.for_each([&](TupleTableSlot* row) { copy.add(row); });
  return &copy;
}

merge::Input ExecutingEvaluator::staging(std::vector<plan::Relation> queries,
                                         std::vector<pg::TableColumn> columns) {
  double estimate = 0;
  for (const plan::Relation& query : queries) {
    const pg::Statement statement(sql_of(query));
    require_types(statement.columns(), columns);
    estimate += statement.estimated_rows();
  }
  const auto produce = [this, queries = std::move(queries)](const pg::RowConsumer& consume) {
    for (const plan::Relation& query : queries) pg::execute(sql_of(query), consume);
  };
  ++statements_;
  return {std::move(columns), produce, estimate};
}

std::variant<merge::Input, TooBroad> ExecutingEvaluator::stored_staging(
    const std::vector<plan::Relation>& queries, std::vector<pg::TableColumn> columns) {
  pg::RowStore& rows = *copies_.emplace_back(make_store(columns));
  for (const plan::Relation& query : queries) {
    const std::optional<TooBroad> stop =
        run_step(query, Role::kLast, [&](const std::vector<pg::TableColumn>& given) {
          require_types(given, columns);
          return [&rows](TupleTableSlot* row) { rows.add(row); };
        });
    if (stop) return *stop;
  }
  return merge::Input{std::move(columns),
                      [&rows](const pg::RowConsumer& consume) { rows.for_each(consume); },
                      static_cast<double>(rows.size())};
}

double ExecutingEvaluator::estimated_cost(const plan::Relation& query) const {
  return pg::Statement(sql_of(query)).estimated_cost();
}

}  // namespace incremental_load::load
