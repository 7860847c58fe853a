#include "capture/structure/bounds.hpp"

#include <iomanip>
#include <sstream>

#include "pg/scopes.hpp"
#include "pg/values.hpp"

extern "C" {
#include <access/stratnum.h>
#include <access/transam.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <utils/array.h>
#include <utils/partcache.h>
#include <utils/typcache.h>
}

namespace incremental_load::capture {
namespace {

struct Ends {
  pg::Value least = {};
  pg::Value greatest = {};
};

// The ends between which one column lies if a condition is not false.
class EndFinder {
 public:
  explicit EndFinder(pg::TableColumn column)
      : column_(std::move(column)),
        type_(pg::call(getBaseType, column_.type) == VARCHAROID
                  ? TEXTOID
                  : pg::call(getBaseType, column_.type)),
        order_(pg::call(lookup_type_cache, type_,
                        TYPECACHE_BTREE_OPFAMILY | TYPECACHE_CMP_PROC_FINFO)) {}

  // The text of other types can depend on settings or on the catalogs.
  bool suits_type() const {
    return type_ < FirstGenbkiObjectId && type_ != MONEYOID && OidIsValid(order_->cmp_proc);
  }
  std::string text_of(pg::Value end) const { return end ? pg::print_value(*end, type_) : ""; }

  bool rules_out_null(Node* condition) const {
    const auto* test = reinterpret_cast<NullTest*>(condition);
    return IsA(condition, NullTest) && test->nulltesttype == IS_NOT_NULL &&
           is_column(reinterpret_cast<Node*>(test->arg));
  }

  Ends under(Node* condition) const {
    pg::check_stack();
    if (IsA(condition, OpExpr)) return under(*reinterpret_cast<OpExpr*>(condition));
    if (IsA(condition, ScalarArrayOpExpr))
      return under(*reinterpret_cast<ScalarArrayOpExpr*>(condition));
    if (!is_andclause(condition) && !is_orclause(condition)) return {};
    std::vector<Ends> parts;
    for (Node* each : pg::elements<Node>(reinterpret_cast<BoolExpr*>(condition)->args))
      parts.push_back(under(each));
    return is_andclause(condition) ? common_to(parts) : around(parts);
  }

  Ends common_to(const std::vector<Ends>& parts) const {
    Ends all;
    for (const auto& [least, greatest] : parts) {
      if (least && (!all.least || is_below(*all.least, *least))) all.least = least;
      if (greatest && (!all.greatest || is_below(*greatest, *all.greatest)))
        all.greatest = greatest;
    }
    return all;
  }

 private:
  Ends around(const std::vector<Ends>& parts) const {
    Ends all = parts.empty() ? Ends{} : parts.front();
    for (const auto& [least, greatest] : parts) {
      if (!least || (all.least && is_below(*least, *all.least))) all.least = least;
      if (!greatest || (all.greatest && is_below(*all.greatest, *greatest)))
        all.greatest = greatest;
    }
    return all;
  }

  Ends under(const OpExpr& test) const {
    const Const* value = constant_in(test.args, test.inputcollid);
    if (value == nullptr || value->consttype != type_) return {};
    const Datum end = value->constvalue;
    switch (pg::call(get_op_opfamily_strategy, test.opno, order_->btree_opf)) {
      case BTLessStrategyNumber:
        return {{}, just_below(end)};
      case BTLessEqualStrategyNumber:
        return {{}, end};
      case BTEqualStrategyNumber:
        return {end, end};
      case BTGreaterEqualStrategyNumber:
      case BTGreaterStrategyNumber:
        return {end, {}};
      default:
        return {};
    }
  }

  Ends under(const ScalarArrayOpExpr& test) const {
    const Const* values = constant_in(test.args, test.inputcollid);
    if (values == nullptr || !test.useOr ||
        pg::call(get_element_type, values->consttype) != type_ ||
        pg::call(get_op_opfamily_strategy, test.opno, order_->btree_opf) != BTEqualStrategyNumber ||
        pg::call([&] { return array_contains_nulls(DatumGetArrayTypeP(values->constvalue)); })) {
      return {};
    }
    std::vector<Ends> points;
    for (const Datum each : pg::array_elements(values->constvalue)) points.push_back({each, each});
    return around(points);
  }

  // What the column is compared with. Null if the operands are anything else.
  const Const* constant_in(const List* operands, Oid collation) const {
    if (list_length(operands) != 2 || collation != column_.collation ||
        !is_column(static_cast<Node*>(linitial(operands)))) {
      return nullptr;
    }
    auto* value = static_cast<Node*>(lsecond(operands));
    // Folding an array of constants calls no function.
    const auto is_constant = [](const Node* each) { return IsA(each, Const); };
    if (IsA(value, ArrayExpr) &&
        std::ranges::all_of(pg::elements<Node>(reinterpret_cast<ArrayExpr*>(value)->elements),
                            is_constant)) {
      value = pg::call(eval_const_expressions, nullptr, value);
    }
    const auto* constant = reinterpret_cast<Const*>(value);
    return IsA(value, Const) && !constant->constisnull ? constant : nullptr;
  }

  bool is_column(Node* node) const {
    if (IsA(node, RelabelType)) node = reinterpret_cast<Node*>(castNode(RelabelType, node)->arg);
    return IsA(node, Var) && reinterpret_cast<Var*>(node)->varattno == column_.number;
  }

  bool is_below(Datum one, Datum other) const {
    return DatumGetInt32(pg::call(FunctionCall2Coll, &order_->cmp_proc_finfo, column_.collation,
                                  one, other)) < 0;
  }

  // Or the next partition's first day would count as touched.
  Datum just_below(Datum end) const {
    if (!pg::is_integer(type_) && !pg::is_time(type_)) return end;
    const Datum before = end - 1;
    // The lowest value of all has nothing below it, and infinity no neighbour.
    const bool is_wide = pg::call(get_typlen, type_) == sizeof(int64);
    const int64 number = is_wide ? DatumGetInt64(end) : DatumGetInt32(end);
    const bool is_highest = number == (is_wide ? PG_INT64_MAX : PG_INT32_MAX);
    return !is_highest && is_below(before, end) ? before : end;
  }

  pg::TableColumn column_;
  Oid type_;
  TypeCacheEntry* order_;
};

Bounds bounds_under(const std::vector<Node*>& conditions, const pg::OpenRelation& table, Oid root) {
  Bounds bounds;
  if (conditions.empty()) return bounds;
  pg::SettingsScope settings;
  settings.set_for_exact_output();
  for (const pg::TableColumn& column : pg::columns_of(table.descriptor())) {
    const EndFinder finder(column);
    const auto rules_out_null = [&](Node* each) { return finder.rules_out_null(each); };
    if (!finder.suits_type() || (!pg::is_surely_not_null(table, column) &&
                                 std::ranges::none_of(conditions, rules_out_null))) {
      continue;
    }
    std::vector<Ends> parts;
    for (Node* each : conditions) parts.push_back(finder.under(each));
    const Ends ends = finder.common_to(parts);
    const AttrNumber number = pg::call(get_attnum, root, column.name.c_str());
    if (number > 0 && (ends.least || ends.greatest))
      bounds.push_back({number, finder.text_of(ends.least), finder.text_of(ends.greatest)});
  }
  return bounds;
}

}  // namespace

Bounds partition_bounds(Oid partition, Oid root) {
  const pg::MemoryScope memory;
  const pg::OpenRelation table(partition, AccessShareLock);
  return bounds_under(pg::elements<Node>(pg::call(RelationGetPartitionQual, table.get())), table,
                      root);
}

Bounds checked_bounds(Oid child, Oid root) {
  const pg::MemoryScope memory;
  const pg::OpenRelation table(child, AccessShareLock);
  const TupleConstr* constraints = table.descriptor()->constr;
  if (constraints == nullptr) return {};
  std::vector<Node*> conditions;
  for (const ConstrCheck& check : std::span(constraints->check, constraints->num_check)) {
    if (check.ccvalid)
      conditions.push_back(static_cast<Node*>(pg::call(stringToNode, check.ccbin)));
  }
  return bounds_under(conditions, table, root);
}

std::string to_text(const Bounds& bounds) {
  std::ostringstream text;
  for (const Bound& each : bounds)
    text << each.column << std::quoted(each.least) << std::quoted(each.greatest);
  return text.str();
}

Bounds bounds_from_text(const std::string& text) {
  Bounds bounds;
  std::istringstream rest(text);
  for (Bound each; rest >> each.column >> std::quoted(each.least) >> std::quoted(each.greatest);)
    bounds.push_back(each);
  return bounds;
}

}  // namespace incremental_load::capture
