#include "merge/compare/frozen_test.hpp"

extern "C" {
#include <executor/executor.h>
#include <optimizer/optimizer.h>
}

namespace incremental_load::merge {

FrozenTest::FrozenTest(const std::string& condition, const Target& target, const Layout& layout)
    : layout_(layout), values_(layout.descriptor) {
  if (condition.empty()) return;
  pg::call([&] {
    Expr* planned = expression_planner(static_cast<Expr*>(stringToNode(condition.c_str())));
    condition_ = ExecInitQual(lappend(NIL, planned), nullptr);
    context_ = CreateStandaloneExprContext();
    context_->ecxt_scantuple = MakeSingleTupleTableSlot(
        CreateTupleDescCopy(RelationGetDescr(target.relation())), &TTSOpsVirtual);
    ExecStoreAllNullTuple(context_->ecxt_scantuple);
  });
}

bool FrozenTest::holds_for(const Datum* values, const bool* nulls) {
  if (condition_ == nullptr) return false;
  TupleTableSlot* row = context_->ecxt_scantuple;
  for (size_t i = 0; i < layout_.columns.size(); ++i) {
    row->tts_values[layout_.columns[i].target.number - 1] = values[i];
    row->tts_isnull[layout_.columns[i].target.number - 1] = nulls[i];
  }
  return pg::call(ExecQualAndReset, condition_, context_);
}

bool FrozenTest::holds_for(const Row& row) {
  if (condition_ == nullptr) return false;
  values_.extract(row);
  return holds_for(values_.datums(), values_.nulls());
}

}  // namespace incremental_load::merge
