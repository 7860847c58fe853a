// Decides, for the staged and stored rows of each key, what is written.
#pragma once

#include "merge/compare/frozen_test.hpp"
#include "merge/compare/grouping.hpp"
#include "merge/log/rejects.hpp"
#include "merge/rows/memory.hpp"

namespace incremental_load::merge {

// In the order in which they are written, so that a unique value can pass to a new row. A return is
// the insert of a key that is marked or closed.
enum class Change { kDelete, kUpdate, kReturn, kInsert };
inline constexpr std::array kChanges = {Change::kDelete, Change::kUpdate, Change::kReturn,
                                        Change::kInsert};

// The count that a kind of change adds to.
int64& count_of(Change change, Counts& counts);

// A delete has no staged row, and an insert no stored one. Memory is freed after each call.
using ChangeHandler = std::function<void(Change, const Row* stored, const Row* staged)>;

// All of staging must have been read, and the staged rows of a key come before its stored ones.
std::unique_ptr<GroupConsumer> make_comparer(const Request& request, const Layout& layout,
                                             Counts& counts, Rejects& rejects, FrozenTest& frozen,
                                             ChangeHandler handle);

}  // namespace incremental_load::merge
