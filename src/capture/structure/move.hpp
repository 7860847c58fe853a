// Rows that come and go with a whole table, and so fire no row trigger.
//
// A *stay* is the time for which a table is one partition of a channel. It goes by the OID of the
// partition's copy of our trigger, and each image in the log says which stay it is of. A table that
// is no partition of its channel has the stay InvalidOid.
#pragma once

#include "capture/structure/bounds.hpp"

namespace incremental_load::capture {

struct Move {
  // The values are stored in the log. kDetached ends a concurrent detach, which kLeft began.
  enum class Kind : int { kArrived = 0, kLeft = 1, kEmptied = 2, kDetached = 3 };

  Kind kind = Kind::kArrived;
  Oid table = InvalidOid;
  Oid stay = InvalidOid;
  // For kArrived and kLeft: the table's share of the channel's layout; see facts.hpp.
  uint64 mark = 0;
  // How many rows went, if they were logged as removed images.
  std::optional<int64> copied_rows = {};
  Bounds bounds = {};

  std::string to_text() const;
  static Move from_text(const std::string& text);
};
using Moves = std::vector<Move>;

// By how much they change the layout.
uint64 change_of_layout(const Moves& moves);

// What to make of a window's images, so that they tell its changes again.
struct Corrections {
  // Their images are to be passed over.
  std::set<Oid> void_stays = {};
  // All rows that these have now count as added.
  std::set<Oid> new_tables = {};
  // Rows have gone from within each of these, and nothing tells which.
  std::vector<Bounds> losses = {};
  // The images that were copied from tables: those that count, and those that do not.
  int64 copied_rows = 0;
  int64 void_rows = 0;
};
// `prefers_bounds` says of a copy whether it is better taken as a loss.
Corrections corrections_for(const Moves& moves,
                            const std::function<bool(const Move&)>& prefers_bounds);

}  // namespace incremental_load::capture
