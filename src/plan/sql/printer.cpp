#include "plan/sql/printer.hpp"

#include <sstream>
#include <stdexcept>

#include "plan/algebra/prune.hpp"

namespace incremental_load::plan {
namespace {

// Beyond this an expression gets a name, so that nesting cannot multiply its text.
constexpr size_t kLongestInlined = 1000;

// Stands on both sides of a table's number. No name or value can hold it.
constexpr char kGap = '\0';

using Texts = std::vector<std::string>;
using ColumnTexts = std::map<Column, std::string>;

std::string separated(const Texts& parts, const char* separator) {
  std::string text;
  for (const std::string& part : parts) text += (&part == parts.data() ? "" : separator) + part;
  return text;
}

std::string column_names(size_t count) {
  Texts names;
  for (size_t i = 0; i < count; ++i) names.push_back(attribute_name(i));
  return "(" + separated(names, ", ") + ")";
}

// A SELECT that can still take more joins, conditions and expressions.
struct OpenSelect {
  std::string from;
  Texts where = {};
  ColumnTexts columns = {};
  bool is_join = false;
  // Some column is an expression, which an outer join around it would not set to NULL.
  bool computes = false;

  std::string tail() const {
    return " FROM " + from + (where.empty() ? "" : " WHERE " + separated(where, " AND "));
  }
};

class Printer {
 public:
  enum class Naming { kByName, kByIdentity, kByGap };

  explicit Printer(Naming naming) : naming_(naming) {}

  std::string select(const OpPtr& whole, const Columns& columns) {
    count_visit(*whole);
    const OpPtr op = trim(whole, as_set(columns));
    const auto from_block = [&] {
      const OpenSelect block = block_of(op, as_set(columns), Use::kOutput);
      return "SELECT" + list(columns, block) + block.tail();
    };
    return match<std::string>(
        op->node, [&](const Union& node) { return select_union(*op, node, columns); },
        [&](const Aggregate& node) { return select_aggregate(*op, node, columns); },
        [&](const Window& node) { return select_window(*op, node, columns); },
        [&](const DistinctOn& node) { return select_distinct_on(*op, node, columns); },
        [&](const Order& node) { return select_order(*op, node, columns); },
        [&](const Fence&) { return select_fenced(*op, columns); },
        [&](const Recursion& node) { return select_recursion(*op, node, columns); },
        [&](const Project& node) {
          return node.returns_set ? select_sets(*op, node, columns) : from_block();
        },
        [&](const OneOf<Scan, Values, Function, Filter, Join, Apply> auto&) {
          return from_block();
        });
  }

  std::vector<std::pair<std::string, SourcePtr>> rows() const { return rows_; }
  const std::vector<SourcePtr>& tables() const { return tables_; }

 private:
  // Whether a block's columns will stand in other expressions, or only in its select list.
  enum class Use { kOperands, kOutput };

  // ---- Expressions ----

  std::string text(const Column& column, const OpenSelect& block) {
    if (const auto& parameter = column.parameter()) {
      if (!parameter->is_clock) return "(" + select(parameter->query, {parameter->value}) + ")";
      return operand(std::get<Project>(parameter->query->node).definitions.front().value, block);
    }
    if (const auto own = block.columns.find(column); own != block.columns.end()) return own->second;
    for (size_t i = outer_.size(); i-- > 0;) {
      if (const auto found = outer_[i]->find(column); found != outer_[i]->end()) {
        return found->second;
      }
    }
    throw std::logic_error("a column is out of scope in generated SQL");
  }

  std::string bare(const Expr& expression, const OpenSelect& block) {
    std::string result;
    for (const Expr::Piece& piece : expression.pieces()) {
      result += match<std::string>(
          piece, [](const std::string& own) { return own; },
          [&](const Column& column) { return text(column, block); },
          [&](const SourcePtr& source) {
            return naming_ == Naming::kByIdentity ? source->identity : "";
          });
    }
    return result;
  }

  std::string operand(const Expr& expression, const OpenSelect& block) {
    if (expression.column() != nullptr) return bare(expression, block);
    return "(" + bare(expression, block) + ")";
  }

  Texts operands(const Exprs& expressions, const OpenSelect& block) {
    Texts texts;
    for (const Expr& expression : expressions) texts.push_back(operand(expression, block));
    return texts;
  }

  // With a collation, so that it can be grouped by.
  std::string collated(const Column& column, const OpenSelect& block) {
    const Type& type = *column.type();
    return type.lacks_collation ? "(" + text(column, block) + ") COLLATE " + type.collation
                                : text(column, block);
  }

  std::string plain_list(const Columns& columns, const OpenSelect& block) {
    Texts texts;
    for (const Column& column : columns) texts.push_back(collated(column, block));
    return separated(texts, ", ");
  }

  std::string list(const Columns& columns, const OpenSelect& block) {
    std::string result;
    for (size_t i = 0; i < columns.size(); ++i) {
      result += (i == 0 ? " " : ", ") + collated(columns[i], block) + " AS " + attribute_name(i);
    }
    return result;
  }

  std::string order_by(const SortKeys& keys, const OpenSelect& block) {
    Texts texts;
    for (const SortKey& key : keys)
      texts.push_back(text(key.column, block) + " " + key.direction());
    return keys.empty() ? "" : " ORDER BY " + separated(texts, ", ");
  }

  // Prints something that may read the block's columns as those of an outer query.
  template <typename Body>
  auto inside(const OpenSelect& block, Body body) {
    outer_.push_back(&block.columns);
    auto result = body();
    outer_.pop_back();
    return result;
  }

  // ---- Operators that end a SELECT ----

  // The input, with plain column references that can stand in GROUP BY and ORDER BY.
  OpenSelect plain_input(const Op& op, const Columns& columns) {
    const ColumnSet needed = needs_of_inputs(op, as_set(columns)).front();
    OpenSelect block = block_of(op.input(), needed);
    return block.computes ? sealed(block, needed) : block;
  }

  std::string select_union(const Op& op, const Union& node, const Columns& columns) {
    Texts branches;
    for (size_t branch = 0; branch < op.inputs.size(); ++branch) {
      Columns own;
      for (const Column& column : columns) {
        own.push_back(
            node.branches[branch][std::ranges::find(node.outputs, column) - node.outputs.begin()]);
      }
      const std::string text = select(op.inputs[branch], own);
      branches.push_back(op.inputs.size() == 1 ? text : "(" + text + ")");
    }
    return separated(branches, " UNION ALL ");
  }

  // The server requires both branches to agree in every modifier and collation.
  std::string select_recursion(const Op& op, const Recursion& node, const Columns& columns) {
    const std::string name = last_rounds_[node.last_round] = new_alias();
    Texts branches;
    for (size_t branch = 0; branch < 2; ++branch) {
      const OpenSelect block =
          named("(" + select(op.inputs[branch], node.branches[branch]) + ")", node.outputs, false);
      Texts values;
      for (const Column& column : node.outputs) {
        const Type& type = *column.type();
        values.push_back(text(column, block) + "::" + type.sql +
                         (type.collation.empty() ? "" : " COLLATE " + type.collation));
      }
      branches.push_back("SELECT " + separated(values, ", ") + block.tail());
    }
    const OpenSelect result = named(name, node.outputs, false);
    return "WITH RECURSIVE " + name + column_names(node.outputs.size()) + " AS (" +
           separated(branches, node.keeps_duplicates ? " UNION ALL " : " UNION ") + ") SELECT" +
           list(columns, result) + result.tail();
  }

  std::string select_aggregate(const Op& op, const Aggregate& node, const Columns& columns) {
    Columns keys = node.keys;
    keys.insert(keys.end(), node.dependents.begin(), node.dependents.end());
    OpenSelect block = plain_input(op, columns);
    for (const AggregateCall& call : node.calls) {
      block.columns[call.result] = bare(call.call, block);
    }
    const std::string grouping = keys.empty() ? "()" : plain_list(keys, block);
    return "SELECT" + list(columns, block) + block.tail() +
           (keys.empty() && !node.calls.empty() ? "" : " GROUP BY " + grouping);
  }

  std::string select_window(const Op& op, const Window& node, const Columns& columns) {
    OpenSelect block = plain_input(op, columns);
    for (const WindowCall& call : node.calls) {
      block.columns[call.column] = bare(call.value, block) + " OVER w";
    }
    return "SELECT" + list(columns, block) + block.tail() + " WINDOW w AS (" +
           (node.partition.empty() ? "" : "PARTITION BY " + plain_list(node.partition, block)) +
           order_by(node.order, block) + bare(node.frame.sql, block) + ")";
  }

  std::string select_distinct_on(const Op& op, const DistinctOn& node, const Columns& columns) {
    // The grammar wants at least one column here.
    if (columns.empty())
      return "SELECT FROM (" + select_distinct_on(op, node, node.keys) + ") " + new_alias();
    const OpenSelect block = plain_input(op, columns);
    return "SELECT DISTINCT ON (" + plain_list(node.keys, block) + ")" + list(columns, block) +
           block.tail() + order_by(node.order, block);
  }

  std::string select_order(const Op& op, const Order& node, const Columns& columns) {
    const OpenSelect block = plain_input(op, columns);
    std::string sql = "SELECT" + list(columns, block) + block.tail() + order_by(node.keys, block);
    if (node.offset) sql += " OFFSET " + operand(*node.offset, block);
    if (!node.count) return sql;
    const std::string count = operand(*node.count, block);
    return sql + (node.with_ties ? " FETCH FIRST " + count + " ROWS WITH TIES" : " LIMIT " + count);
  }

  std::string select_fenced(const Op& op, const Columns& columns) {
    const OpenSelect block = block_of(op.input(), as_set(columns), Use::kOutput);
    return "SELECT" + list(columns, block) + block.tail() + " OFFSET 0";
  }

  // Every set-returning function is printed, used or not, since it decides the number of rows.
  std::string select_sets(const Op& op, const Project& node, const Columns& columns) {
    OpenSelect block = block_of(op.input(), needs_of_inputs(op, as_set(columns)).front());
    ColumnSet all = as_set(columns);
    for (const ComputedColumn& definition : node.definitions) {
      block.columns[definition.column] = bare(definition.value, block);
      all.insert(definition.column);
    }
    const OpenSelect outer = sealed(block, all);
    return "SELECT" + list(columns, outer) + outer.tail();
  }

  // ---- Operators that add to a block ----

  std::string new_alias() { return "t" + std::to_string(++aliases_); }

  OpenSelect named(const std::string& item, const Columns& columns, bool list_names) {
    const std::string alias = new_alias();
    OpenSelect block{item + " " + alias + (list_names ? column_names(columns.size()) : "")};
    for (size_t i = 0; i < columns.size(); ++i) {
      block.columns[columns[i]] = alias + "." + attribute_name(i);
    }
    return block;
  }

  OpenSelect sealed(const OpenSelect& block, const ColumnSet& needed) {
    const Columns columns = as_list(needed);
    return named("(SELECT" + list(columns, block) + block.tail() + ")", columns, false);
  }

  OpenSelect block_of(const OpPtr& whole, const ColumnSet& needed, Use use = Use::kOperands) {
    count_visit(*whole);
    const OpPtr op = trim(whole, needed);
    const auto as_subquery = [&] {
      return named("(" + select(op, as_list(needed)) + ")", as_list(needed), false);
    };
    const auto of_input = [&] {
      return block_of(op->input(), needs_of_inputs(*op, needed).front());
    };
    return match<OpenSelect>(
        op->node, [&](const Scan& node) { return scan_block(node, needed); },
        [&](const Values& node) { return values_block(node); },
        [&](const Function& node) { return named(bare(node.call, {}), node.columns, true); },
        [&](const Join& node) { return join_block(*op, node, needed); },
        [&](const Filter& node) {
          OpenSelect block = of_input();
          std::ranges::move(operands(node.conditions, block), std::back_inserter(block.where));
          return block;
        },
        [&](const Project& node) {
          if (node.returns_set) return as_subquery();
          OpenSelect block = of_input();
          ColumnTexts added;
          for (const auto& [column, value] : node.definitions) {
            added[column] = operand(value, block);
            block.computes |= value.column() == nullptr || !block.columns.contains(*value.column());
          }
          return with_columns(std::move(block), std::move(added), needed, use);
        },
        [&](const Apply& node) {
          OpenSelect block = of_input();
          ColumnTexts added = {{node.result, inside(block, [&] { return subquery(*op, node); })}};
          block.computes = true;
          return with_columns(std::move(block), std::move(added), needed, use);
        },
        [&](const OneOf<Aggregate, Window, DistinctOn, Order, Union, Fence, Recursion> auto&) {
          return as_subquery();
        });
  }

  // An explicit collation must not reach the expressions that use a column, so text gets a name.
  OpenSelect with_columns(OpenSelect block, ColumnTexts added, const ColumnSet& needed, Use use) {
    const bool needs_name =
        use == Use::kOperands && std::ranges::any_of(added, [&](const auto& entry) {
          return entry.second.size() > kLongestInlined ||
                 (block.computes && entry.first.type()->is_collatable);
        });
    block.columns.merge(added);
    return needs_name ? sealed(block, needed) : block;
  }

  std::string subquery(const Op& op, const Apply& node) {
    if (node.kind == Apply::Kind::kExists) return "(EXISTS (" + select(op.right(), {}) + "))";
    const std::string query = "(" + select(op.right(), {*node.value}) + ")";
    return node.kind == Apply::Kind::kArray ? "(ARRAY" + query + ")" : "(" + query + ")";
  }

  std::string name_of(const SourcePtr& source) {
    if (source->kind == Source::Kind::kLastRound) return last_rounds_.at(source);
    if (naming_ == Naming::kByGap) {
      tables_.push_back(source);
      return kGap + std::to_string(tables_.size() - 1) + kGap;
    }
    if (source->kind != Source::Kind::kRows)
      return naming_ == Naming::kByIdentity ? source->identity : source->name;
    const auto known = std::ranges::find(rows_, source, &decltype(rows_)::value_type::second);
    if (known != rows_.end()) return known->first;
    const std::string name =
        source->name.empty() ? "rows_" + std::to_string(rows_.size() + 1) : source->name;
    return rows_.emplace_back(name, source).first;
  }

  OpenSelect scan_block(const Scan& node, const ColumnSet& needed) {
    const std::string alias = new_alias();
    OpenSelect block{name_of(node.source) + " " + alias};
    for (const auto& [position, column] : node.columns) {
      if (!needed.contains(column)) continue;
      const Attribute& attribute = node.source->attributes[position];
      block.columns[column] =
          alias + "." +
          (naming_ == Naming::kByIdentity ? std::to_string(attribute.number) : attribute.name);
    }
    return block;
  }

  OpenSelect values_block(const Values& node) {
    if (node.columns.empty()) return named("(SELECT)", {}, false);
    Texts rows;
    for (const Exprs& row : node.rows)
      rows.push_back("(" + separated(operands(row, {}), ", ") + ")");
    return named("(VALUES " + separated(rows, ", ") + ")", node.columns, true);
  }

  OpenSelect join_block(const Op& op, const Join& node, const ColumnSet& needed) {
    const std::vector<ColumnSet> needs = needs_of_inputs(op, needed);
    OpenSelect left = block_of(op.input(), needs[0]);
    const bool is_full = node.kind == Join::Kind::kFull;
    if (is_full && (left.computes || !left.where.empty())) left = sealed(left, needs[0]);
    OpenSelect right = inside(left, [&] { return block_of(op.right(), needs[1]); });

    if (node.kind == Join::Kind::kSemi || node.kind == Join::Kind::kAnti) {
      for (std::string& each : inside(left, [&] { return operands(node.conditions, right); })) {
        right.where.push_back(std::move(each));
      }
      left.where.push_back((node.kind == Join::Kind::kAnti ? "NOT " : "") +
                           ("EXISTS (SELECT" + right.tail() + ")"));
      return left;
    }

    const bool is_lateral_query = is_lateral(op) && op.right()->as<Function>() == nullptr;
    if (is_lateral_query || (right.computes && node.kind != Join::Kind::kInner) ||
        (is_full && !right.where.empty())) {
      right = sealed(right, needs[1]);
    }
    left.columns.merge(right.columns);
    Texts on = operands(node.conditions, left);
    on.insert(on.end(), right.where.begin(), right.where.end());
    left.from += is_full                          ? " FULL JOIN "
                 : node.kind == Join::Kind::kLeft ? " LEFT JOIN "
                                                  : " JOIN ";
    left.from += is_lateral_query ? "LATERAL " : "";
    left.from += right.is_join ? "(" + right.from + ")" : right.from;
    left.from += " ON " + (on.empty() ? "true" : separated(on, " AND "));
    left.is_join = true;
    left.computes |= right.computes || !node.merged.empty();
    for (const Join::Merged& merged : node.merged) {
      left.columns[merged.column] =
          "(COALESCE(" + text(merged.left, left) + ", " + text(merged.right, left) + "))";
    }
    return left;
  }

  Naming naming_;
  std::vector<SourcePtr> tables_;
  int aliases_ = 0;
  std::map<SourcePtr, std::string> last_rounds_;
  std::vector<const ColumnTexts*> outer_;
  std::vector<std::pair<std::string, SourcePtr>> rows_;
};

}  // namespace

Printed print(const Relation& relation) {
  Printer printer(Printer::Naming::kByName);
  std::string sql = printer.select(relation.op, relation.columns);
  return {std::move(sql), printer.rows()};
}

PrintedAroundTables print_around_tables(const Relation& relation) {
  Printer printer(Printer::Naming::kByGap);
  std::istringstream sql(printer.select(relation.op, relation.columns));
  PrintedAroundTables printed{{}, {}, signature(relation)};
  for (std::string number;
       std::getline(sql, printed.texts.emplace_back(), kGap) && std::getline(sql, number, kGap);) {
    printed.tables.push_back(printer.tables().at(std::stoul(number)));
  }
  return printed;
}

std::string signature(const Relation& relation) {
  std::string text = Printer(Printer::Naming::kByIdentity).select(relation.op, relation.columns);
  for (const Column& column : relation.columns) {
    text += " " + column.type()->sql + column.type()->collation;
  }
  return text;
}

std::string print_unqualified(const Expr& expression, const Scan& scan) {
  std::string text;
  for (const Expr::Piece& piece : expression.pieces()) {
    match<void>(
        piece, [&](const std::string& own) { text += own; }, [](const SourcePtr&) {},
        [&](const Column& column) {
          for (const auto& [position, own] : scan.columns) {
            if (own == column) text += scan.source->attributes[position].name;
          }
        });
  }
  return text;
}

}  // namespace incremental_load::plan
