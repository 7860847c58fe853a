#include "plan/refresh/refresh.hpp"

#include "plan/drivers/touched.hpp"
#include "plan/refresh/by_upkeep.hpp"
#include "plan/restrict/lookup.hpp"
#include "plan/restrict/restrictor.hpp"

namespace incremental_load::plan {
namespace {

// Slices of one set differ in where they have NULLs, so they share no row.
bool can_overlap(const Slice& first, const Slice& second) {
  const auto excludes = [](const Slice& matching, const Slice& other) {
    return std::ranges::any_of(matching.matches, [&](const Slice::Match& match) {
      return std::ranges::find(other.conditions, is_null(match.value)) != other.conditions.end();
    });
  };
  return !excludes(first, second) && !excludes(second, first);
}

OpPtr outside_earlier(OpPtr rows, const std::vector<Slice>& slices, size_t own) {
  for (size_t earlier = 0; earlier < own; ++earlier) {
    if (can_overlap(slices[earlier], slices[own])) rows = outside(rows, slices[earlier]);
  }
  return rows;
}

Refresh refresh_by_drivers(const Part& part, DriverSets more, Evaluator& evaluator) {
  if (more.empty() && evaluator.allows_shortcuts()) {
    if (std::optional<Refresh> refresh = refresh_by_signs(part, evaluator)) return *refresh;
    if (std::optional<Refresh> refresh = refresh_by_partitions(part, evaluator)) return *refresh;
  }
  std::optional<DriverSets> sets = find_driver_sets(part, part.query.op, evaluator);
  if (!sets) return refresh_everything(part);
  std::ranges::move(more, std::back_inserter(*sets));
  const std::vector<Slice> slices = slices_of(*sets, part.query.columns, evaluator);
  return {false, *sets, restrict_to(part.query, slices, evaluator)};
}

}  // namespace

Refresh refresh_everything(const Part& part) { return {true, {}, {part.query}, true}; }

std::optional<DriverSets> find_driver_sets(const Part& part, const OpPtr& rows,
                                           Evaluator& evaluator) {
  if (!evaluator.is_changed(rows)) return DriverSets{};
  if (part.driver_columns.empty() && !reads_tables(rows)) return std::nullopt;
  const Columns& columns = part.query.columns;
  const ColumnSet wanted = as_set(at_positions(columns, part.driver_columns));
  std::map<Positions, Ops> shapes;
  for (const Driver& driver : Touched(evaluator).of(rows, wanted)) {
    Positions shape = part.driver_columns;
    std::erase_if(shape,
                  [&](size_t position) { return !driver.known.contains(columns[position]); });
    shapes[shape].push_back(driver.rows);
  }
  DriverSets sets;
  for (auto& [shape, parts] : shapes) {
    const Columns known = at_positions(columns, shape);
    const OpPtr all = parts.size() == 1 ? parts.front() : union_all(std::move(parts), known);
    const SourcePtr values = evaluator.store({distinct(all, known), known});
    if (!values) continue;
    if (shape.empty()) return std::nullopt;
    sets.push_back({values, shape});
  }
  return sets;
}

OpPtr stored_rows(const Part& part, const std::vector<Slice>& slices) {
  Ops parts;
  for (size_t i = 0; i < slices.size(); ++i) {
    parts.push_back(outside_earlier(
        for_each_key(slices[i], scan(part.stage, part.query.columns), fence), slices, i));
  }
  return union_all(std::move(parts), part.query.columns);
}

OpPtr outside_all(OpPtr rows, const std::vector<Slice>& slices) {
  for (const Slice& slice : slices) rows = outside(rows, slice);
  return rows;
}

OpPtr new_rows(const Relation& query, const std::vector<Slice>& slices, Evaluator& evaluator) {
  Ops parts;
  for (const Relation& each : restrict_to(query, slices, evaluator)) parts.push_back(each.op);
  if (parts.empty()) return nullptr;
  return evaluator.materialize(union_all(std::move(parts), query.columns), query.columns);
}

Refresh refresh_changes(const Part& part, DriverSets more, Evaluator& evaluator) {
  const auto is_compared_now = [&](const SourcePtr& source) {
    return source->is_compared && evaluator.has_changes(*source);
  };
  if (part.is_clock || std::ranges::any_of(sources_of(part.query.op), is_compared_now))
    return refresh_everything(part);
  evaluator.begin_attempt();
  Refresh refresh = match<Refresh>(
      part.upkeep,
      [&](const ByDrivers&) { return refresh_by_drivers(part, std::move(more), evaluator); },
      [&](const Totals& totals) { return refresh_totals(part, totals, evaluator); },
      [&](const Sequence& sequence) { return refresh_sequence(part, sequence, evaluator); },
      [&](const Closure& closure) { return refresh_closure(part, closure, evaluator); },
      [&](const ByComparing&) { return refresh_everything(part); },
      [&](const Numbering&) { return refresh_numbering(part, evaluator); });
  std::ranges::for_each(refresh.staging, Evaluator::count_statement);
  if (std::optional<std::string> reason = evaluator.end_attempt()) {
    refresh = refresh_everything(part);
    refresh.abandoned = std::move(reason);
  }
  return refresh;
}

void recompute_slices(const Part& part, const std::vector<Slice>& slices, Evaluator& evaluator,
                      Refresh& refresh) {
  if (refresh.is_everything || slices.empty()) return;
  for (Relation& rows : refresh.staging) {
    Substitution own_columns;
    for (size_t i = 0; i < rows.columns.size(); ++i)
      own_columns.emplace(part.query.columns[i], rows.columns[i]);
    for (const Slice& slice : slices) rows.op = outside(rows.op, slice.inlined(own_columns));
  }
  std::ranges::move(restrict_to(part.query, slices, evaluator),
                    std::back_inserter(refresh.staging));
}

std::vector<Relation> restrict_to(const Relation& query, const std::vector<Slice>& slices,
                                  Evaluator& evaluator) {
  std::vector<Relation> staging;
  const OpPtr whole = with_subqueries_narrowed(query.op);
  for (size_t i = 0; i < slices.size() && !evaluator.is_abandoned(); ++i) {
    const OpPtr rows = Restrictor(evaluator).restrict(whole, slices[i], as_set(query.columns));
    if (!is_nothing(rows)) staging.push_back({outside_earlier(rows, slices, i), query.columns});
  }
  return staging;
}

std::vector<Slice> slices_of(const DriverSets& sets, const Columns& columns, Evaluator& evaluator) {
  std::vector<Slice> slices;
  for (const DriverSet& set : sets) {
    const Columns matched = at_positions(columns, set.columns);
    std::ranges::move(slices_of(set.rows, {matched.begin(), matched.end()}, evaluator),
                      std::back_inserter(slices));
  }
  return slices;
}

}  // namespace incremental_load::plan
