#include "capture/structure/move.hpp"

#include <sstream>

namespace incremental_load::capture {
namespace {

using Kind = Move::Kind;

void correct_stay(const Moves& moves, const std::function<bool(const Move&)>& prefers_bounds,
                  Corrections& corrections) {
  const auto has = [&](Kind kind) { return std::ranges::count(moves, kind, &Move::kind) > 0; };
  // The rows of a concurrent detach are copied at its end, and count only along with its start.
  const auto is_told_by_rows = [&](const Move& move) {
    if (move.kind == Kind::kLeft && has(Kind::kDetached)) return true;
    if (move.kind == Kind::kDetached && !has(Kind::kLeft)) return false;
    return move.copied_rows && !prefers_bounds(move);
  };
  const bool is_told = std::ranges::all_of(moves, is_told_by_rows);
  for (const Move& move : moves)
    (is_told ? corrections.copied_rows : corrections.void_rows) += move.copied_rows.value_or(0);
  if (is_told) return;

  const Move& any = moves.front();
  corrections.void_stays.insert(any.stay);
  if (!has(Kind::kLeft) && !has(Kind::kDetached)) corrections.new_tables.insert(any.table);
  const bool had_left_before = has(Kind::kDetached) && !has(Kind::kLeft);
  if (!has(Kind::kArrived) && !had_left_before) corrections.losses.push_back(any.bounds);
}

}  // namespace

std::string Move::to_text() const {
  std::ostringstream text;
  text << static_cast<int>(kind) << ' ' << table << ' ' << stay << ' ' << mark << ' '
       << copied_rows.value_or(-1) << '\n'
       << capture::to_text(bounds);
  return text.str();
}

Move Move::from_text(const std::string& text) {
  Move move{.bounds = bounds_from_text(text.substr(text.find('\n') + 1))};
  int kind = 0;
  int64 rows = -1;
  std::istringstream(text) >> kind >> move.table >> move.stay >> move.mark >> rows;
  move.kind = static_cast<Kind>(kind);
  if (rows >= 0) move.copied_rows = rows;
  return move;
}

uint64 change_of_layout(const Moves& moves) {
  // CREATE TABLE IF NOT EXISTS can report one arrival twice.
  std::set<std::pair<Kind, Oid>> counted;
  uint64 change = 0;
  for (const Move& move : moves) {
    if (!counted.emplace(move.kind, move.stay).second) continue;
    if (move.kind == Kind::kArrived) change += move.mark;
    if (move.kind == Kind::kLeft) change -= move.mark;
  }
  return change;
}

Corrections corrections_for(const Moves& moves,
                            const std::function<bool(const Move&)>& prefers_bounds) {
  std::map<Oid, Moves> by_stay;
  for (const Move& move : moves) by_stay[move.stay].push_back(move);
  Corrections corrections;
  for (const auto& [stay, own] : by_stay) correct_stay(own, prefers_bounds, corrections);
  return corrections;
}

}  // namespace incremental_load::capture
