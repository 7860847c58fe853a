// The one way in which a run learns what has changed in a source.
#pragma once

#include <variant>

#include "capture/structure/bounds.hpp"
#include "pg/statement/row_store.hpp"

namespace incremental_load::load {

struct NoChanges {};

// Rows came and went. An update counts twice, and some may yet cancel out.
struct SignedRows {
  int64 count;
};

// The changes cannot be told row by row, so whatever reads the source must be recomputed.
struct Gap {
  std::string reason;
};

using Changes = std::variant<NoChanges, SignedRows, Gap>;

// Beside the signed rows, unknown rows have gone from within these bounds.
struct Loss {
  capture::Bounds bounds;
  // For a part that must be recomputed for it.
  std::string reason;
};

class ChangeProvider {
 public:
  ChangeProvider() = default;
  ChangeProvider(const ChangeProvider&) = delete;
  ChangeProvider& operator=(const ChangeProvider&) = delete;
  virtual ~ChangeProvider() = default;

  // Since the bookmark. Reads no rows.
  virtual Changes changes() const = 0;
  // Only for SignedRows: the attributes at these positions, and then the sign.
  virtual std::unique_ptr<pg::RowStore> read(const std::vector<size_t>& attributes) const = 0;
  virtual std::vector<Loss> losses() const { return {}; }
  // Where most of the signed rows may cancel, how many do not. It reads them all.
  virtual std::optional<int64> net_count() const { return std::nullopt; }
};

}  // namespace incremental_load::load
