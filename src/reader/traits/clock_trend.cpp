#include "reader/traits/clock_trend.hpp"

#include "pg/values.hpp"
#include "reader/survey/functions.hpp"

extern "C" {
#include <nodes/nodeFuncs.h>
}

namespace incremental_load::reader {
namespace {

// A condition rises from false to true. Both are set for anything that is not understood.
struct Trend {
  bool rises = false;
  bool falls = false;

  Trend operator|(Trend other) const { return {rises || other.rises, falls || other.falls}; }
  Trend reversed() const { return {falls, rises}; }
};

Trend trend_of(Node* node);

Trend trend_at(const List* operands, int position) {
  return trend_of(static_cast<Node*>(list_nth(operands, position)));
}

Trend trend_of_all(const List* operands) {
  Trend trend;
  for (Node* each : pg::elements<Node>(operands)) trend = trend | trend_of(each);
  return trend;
}

Trend trend_of_difference(const List* operands) {
  return trend_at(operands, 0) | trend_at(operands, 1).reversed();
}

std::string text_at(const List* operands, int position) {
  const auto* constant =
      INCREMENTAL_LOAD_AS(Const, static_cast<Node*>(list_nth(operands, position)));
  const bool is_text =
      constant != nullptr && constant->consttype == TEXTOID && !constant->constisnull;
  return is_text ? pg::lower_case(pg::text_of(constant->constvalue)) : "";
}

std::optional<Trend> trend_of_operator(const OpExpr& call) {
  if (!is_built_in(call.opno) || list_length(call.args) != 2) return std::nullopt;
  const std::string name = pg::call(get_opname, call.opno);
  if (name == "+") return trend_of_all(call.args);
  if (name == "-" || name == ">" || name == ">=") return trend_of_difference(call.args);
  if (name == "<" || name == "<=") return trend_of_difference(call.args).reversed();
  return std::nullopt;
}

std::optional<Trend> trend_of_call(const FuncExpr& call) {
  static const std::set<std::string> kInOrder = {
      "ceil", "date", "date_bin", "date_trunc", "float8",      "floor",   "int2",
      "int4", "int8", "numeric",  "timestamp",  "timestamptz", "timezone"};
  if (!is_built_in(call.funcid)) return std::nullopt;
  const std::string name = function_name(call.funcid);
  bool keeps_order = kInOrder.contains(name);
  if (name == "age" && list_length(call.args) == 2) return trend_of_difference(call.args);
  if (name == "to_char") keeps_order = text_at(call.args, 1).starts_with("yyyy");
  if (name == "extract" || name == "date_part") {
    const std::string field = text_at(call.args, 0);
    const bool is_of_interval =
        pg::call(exprType, static_cast<Node*>(lsecond(call.args))) == INTERVALOID;
    keeps_order = field == "epoch" || field.starts_with("year") ||
                  (is_of_interval && field.starts_with("day"));
  }
  return keeps_order ? std::optional(trend_of_all(call.args)) : std::nullopt;
}

std::optional<Trend> understood_trend(Node* node) {
  const Oid type = pg::call(exprType, node);
  // A time of day starts again.
  if (type == TIMEOID || type == TIMETZOID) return std::nullopt;
  const auto* call = INCREMENTAL_LOAD_AS(FuncExpr, node);
  if (reads_clock(node))
    return Trend{true, false} | trend_of_all(call != nullptr ? call->args : NIL).reversed();
  if (call != nullptr) return trend_of_call(*call);
  if (const auto* operation = INCREMENTAL_LOAD_AS(OpExpr, node))
    return trend_of_operator(*operation);
  if (const auto* logic = INCREMENTAL_LOAD_AS(BoolExpr, node)) {
    const Trend trend = trend_of_all(logic->args);
    return logic->boolop == NOT_EXPR ? trend.reversed() : trend;
  }
  if (const auto* first = INCREMENTAL_LOAD_AS(CoalesceExpr, node)) return trend_of_all(first->args);
  if (const auto* extreme = INCREMENTAL_LOAD_AS(MinMaxExpr, node))
    return trend_of_all(extreme->args);
  return std::nullopt;
}

Trend trend_of(Node* node) {
  pg::check_stack();
  bool has_clock = false;
  walk(node, [&](Node* each, int) { return !(has_clock |= reads_clock(each)); });
  if (!has_clock) return {};
  return understood_trend(without_relabeling(node)).value_or(Trend{true, true});
}

}  // namespace

bool only_becomes_true(Node* condition) { return !trend_of(condition).falls; }

}  // namespace incremental_load::reader
