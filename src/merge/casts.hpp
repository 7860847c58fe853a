// Turns the values of a staging row into the types of the target.
#pragma once

#include "merge/layout.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace incremental_load::merge {

// An assignment cast or, from text as COPY left it, the type's input function. An error if there is
// neither.
Expr* cast_expression(const pg::Column& from, const ColumnMatch& match);

class Casts {
 public:
  Casts(const Layout& layout, const std::vector<pg::Column>& staging, TupleDesc descriptor);

  // Sets one column of `into`. The value lives in the current memory context, or in `staged`.
  void apply(int position, const Values& staged, Values& into) const;

 private:
  const Layout& layout_;
  // Null where the value needs no cast.
  std::vector<ExprState*> states_;
  ExprContext* context_;
};

}  // namespace incremental_load::merge
