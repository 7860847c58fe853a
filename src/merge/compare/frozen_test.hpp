// Tells the rows that Request::frozen keeps from being written.
#pragma once

#include "merge/options/layout.hpp"
#include "merge/target.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace incremental_load::merge {

class FrozenTest {
 public:
  FrozenTest(const std::string& condition, const Target& target, const Layout& layout);

  // For a row in the layout's columns.
  bool holds_for(const Datum* values, const bool* nulls);
  bool holds_for(const Row& row);

 private:
  const Layout& layout_;
  RowValues values_;
  // Null if no row is frozen.
  ExprState* condition_ = nullptr;
  ExprContext* context_ = nullptr;
};

}  // namespace incremental_load::merge
