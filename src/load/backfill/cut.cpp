#include "load/backfill/cut.hpp"

#include <numeric>

#include "load/catalog/stage_tables.hpp"
#include "load/prepare/indexes.hpp"
#include "load/run/executing_evaluator.hpp"
#include "pg/statement/statement.hpp"
#include "plan/analysis/keys.hpp"
#include "plan/drivers/lost_rows.hpp"
#include "plan/refresh/refresh.hpp"
#include "plan/sql/printer.hpp"

namespace incremental_load::load {
namespace {

// Estimates for lookups by index are high, so only a wide gap says that a slice reads everything.
constexpr double kMostTimesWholeCost = 20;
constexpr double kLowTotalCost = 1e6;

struct Input {
  plan::SourcePtr source;
  Oid table;
  double rows;
};

struct Cut {
  Input input;
  size_t attribute;
  plan::Telltale telltale;
};

// The largest first.
std::vector<Input> inputs_of(const PlannedLoad& load, const plan::Part& part) {
  std::vector<Input> inputs;
  for (const plan::SourcePtr& source : plan::followed_sources_of(part.query.op)) {
    const auto table = load.sources.tables.find(source);
    const reader::Origin origin = table != load.sources.tables.end()
                                      ? table->second.origin
                                      : reader::Origin{find_stage(*source), false};
    inputs.push_back(
        {source, origin.relation, pg::estimated_rows(origin.relation, origin.with_children)});
  }
  std::ranges::sort(inputs, {},
                    [](const Input& each) { return std::pair(-each.rows, each.table); });
  return inputs;
}

plan::IndexNeed in_order_of(const plan::SourcePtr& source, const plan::Expr& column) {
  return {source, {}, {{plan::print_unqualified(column, {}), column.type()}}};
}

class Cutter {
 public:
  Cutter(const PlannedLoad& load, const plan::Part& part, int64 batch_rows)
      : load_(load),
        part_(part),
        inputs_(inputs_of(load, part)),
        batches_(inputs_.empty() ? 0 : inputs_.front().rows / static_cast<double>(batch_rows)) {}

  bool is_small() const { return batches_ <= 1; }

  std::optional<Batch> first() const {
    for (const Cut& cut : cuts(candidates())) {
      Batch batch = batch_after(cut, {});
      if (!batch.end || !is_cheap(batch)) continue;
      if (part_.stage) {
        index_stage(load_, part_, find_stage(*part_.stage),
                    {in_order_of(part_.stage, stored(cut.telltale.position))});
      }
      return probed(std::move(batch), cut.telltale.position);
    }
    return std::nullopt;
  }

  std::optional<Batch> after(const Frontier::Edge& edge) const {
    // The cursor is of the column that was chosen first.
    for (const Cut& cut : cuts({edge.position})) {
      if (edge.cursor.starts_with(tag_of(cut)))
        return probed(batch_after(cut, edge), edge.position);
    }
    return std::nullopt;
  }

 private:
  // A row of a keyed part then stays in its slice.
  plan::Positions candidates() const {
    plan::Positions positions =
        part_.stage ? plan::Positions(part_.query.columns.size()) : load_.usable_columns;
    if (part_.stage) std::iota(positions.begin(), positions.end(), 0);
    std::erase_if(positions, [this](size_t position) {
      if (part_.key && std::ranges::count(*part_.key, position) == 0) return true;
      if (!part_.query.columns[position].type()->is_sortable) return true;
      return !part_.stage && (!sorts_as_query(position) ||
                              missing_index(load_.target(), in_order_of({}, stored(position))));
    });
    return positions;
  }

  bool sorts_as_query(size_t position) const {
    const std::vector<pg::TableColumn> columns = pg::columns_of(load_.target());
    return pg::find_column(columns, load_.target_names[position])->collation ==
           load_.columns[position].collation;
  }

  std::vector<Cut> cuts(const plan::Positions& positions) const {
    std::vector<Cut> found;
    for (const Input& input : inputs_) {
      for (size_t i = 0; i < input.source->attributes.size(); ++i) {
        const auto telltale = plan::find_telltale(part_, positions, input.source, i);
        if (!telltale) continue;
        const Cut cut{input, i, *telltale};
        if (attribute_of(cut).type()->is_sortable &&
            !missing_index(input.table, in_order_of(input.source, attribute_of(cut)))) {
          found.push_back(cut);
        }
      }
    }
    return found;
  }

  static plan::Expr attribute_of(const Cut& cut) {
    const plan::Attribute& attribute = cut.input.source->attributes[cut.attribute];
    return plan::sql(attribute.type, attribute.name);
  }

  static std::string tag_of(const Cut& cut) {
    return std::to_string(cut.input.table) + "." + std::to_string(cut.attribute) + " ";
  }

  plan::Expr stored(size_t position) const {
    return plan::sql(part_.query.columns[position].type(),
                     part_.stage ? plan::attribute_name(position)
                                 : pg::sql_identifier(load_.target_names[position]));
  }

  static plan::Expr literal(const plan::TypePtr& type, const std::string& text) {
    return plan::sql(type, pg::sql_literal(text) + "::" + type->sql);
  }

  // Many rows may give one bound, so it looks on until the bound is a higher one.
  std::optional<Frontier::Edge> edge_after(const Cut& cut,
                                           std::optional<Frontier::Edge> edge) const {
    const plan::Expr attribute = attribute_of(cut);
    const plan::Expr& bucket = cut.telltale.value;
    const plan::Expr value = bucket.substitute({{*bucket.columns().begin(), attribute}});
    const auto print = [](const plan::Expr& each) { return plan::print_unqualified(each, {}); };
    const std::string order = print(attribute);
    const auto step = static_cast<int64>(std::max(cut.input.rows / std::max(batches_, 1.0), 1.0));
    for (std::optional<std::string> cursor =
             edge ? std::optional(edge->cursor.substr(tag_of(cut).size())) : std::nullopt;
         ;) {
      const std::vector<pg::TextRow> rows = pg::select_texts(
          {"SELECT " + order + ", " + print(value) + ", CASE WHEN " +
           print(edge ? plan::above(value, literal(value.type(), edge->bound))
                      : plan::is_not_null(value)) +
           " THEN 1 END FROM (SELECT " + order + " FROM " + cut.input.source->name + " WHERE " +
           print(cursor ? plan::above(attribute, literal(attribute.type(), *cursor))
                        : plan::is_not_null(attribute)) +
           " ORDER BY 1 OFFSET " + std::to_string(step - (cursor ? 1 : 0)) + " LIMIT 1) s"});
      if (rows.empty()) return std::nullopt;
      cursor = rows[0][0];
      if (rows[0][2])
        return {{cut.telltale.position, rows[0][1].value(), tag_of(cut) + cursor.value()}};
    }
  }

  Batch batch_after(const Cut& cut, const std::optional<Frontier::Edge>& edge) const {
    Batch batch{{}, {}, false, edge_after(cut, edge)};
    const plan::Column& column = part_.query.columns[cut.telltale.position];
    const auto range = [&](const plan::Expr& value) {
      plan::Exprs conditions;
      if (edge) conditions.push_back(plan::at_least(value, literal(column.type(), edge->bound)));
      if (batch.end)
        conditions.push_back(plan::below(value, literal(column.type(), batch.end->bound)));
      return conditions;
    };
    if (!edge && !batch.end) return batch;
    const plan::Expr in_table = stored(cut.telltale.position);
    batch.slices = {{.conditions = range(column)}};
    plan::Exprs alternatives = {plan::all_of(range(in_table))};
    if (!batch.end) {
      if (!plan::is_never_null(part_.query.op, column))
        batch.slices.push_back({.conditions = {plan::is_null(column)}});
      alternatives.push_back(plan::is_null(in_table));
    }
    batch.predicate = plan::print_unqualified(plan::any_of(alternatives), {});
    return batch;
  }

  // In order, so that the index is used whatever the statistics say.
  Batch probed(Batch batch, size_t position) const {
    batch.is_empty =
        batch.end && pg::execute({"SELECT FROM " +
                                  (part_.stage ? part_.stage->name : pg::sql_name(load_.target())) +
                                  " WHERE " + batch.predicate + " ORDER BY " +
                                  plan::print_unqualified(stored(position), {}) + " LIMIT 1"}) == 0;
    return batch;
  }

  bool is_cheap(const Batch& batch) const {
    ExecutingEvaluator evaluator;
    plan::Refresh refresh;
    plan::recompute_slices(part_, batch.slices, evaluator, refresh);
    double cost = 0;
    for (const plan::Relation& each : refresh.staging) cost += evaluator.estimated_cost(each);
    return cost * batches_ <=
           std::max(kLowTotalCost, kMostTimesWholeCost * evaluator.estimated_cost(part_.query));
  }

  const PlannedLoad& load_;
  const plan::Part& part_;
  std::vector<Input> inputs_;
  double batches_;
};

}  // namespace

std::optional<Batch> next_batch(const PlannedLoad& load, const plan::Part& part,
                                const std::optional<Frontier::Edge>& edge, int64 batch_rows) {
  const Cutter cutter(load, part, batch_rows);
  if (!edge && cutter.is_small()) return std::nullopt;
  if (std::optional<Batch> batch = edge ? cutter.after(*edge) : cutter.first()) return batch;
  pg::notice(std::string(part.stage ? "a stage of " : "") + describe(load.target()) +
                 " cannot be cut into batches, and is filled in one",
             "Batches are ranges of a column of the key. That must come from a column that leads "
             "an index of a source.");
  return std::nullopt;
}

}  // namespace incremental_load::load
