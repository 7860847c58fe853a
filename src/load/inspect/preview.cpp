#include "load/inspect/preview.hpp"

#include "citus/catalog.hpp"
#include "load/catalog/binding.hpp"
#include "load/catalog/user_query.hpp"
#include "load/inspect/rounding.hpp"
#include "load/range/refresh_range.hpp"
#include "load/run/run.hpp"
#include "load/shards/sharded_run.hpp"

extern "C" {
#include <utils/ruleutils.h>
}

namespace incremental_load::load {
namespace {

// The columns of a difference.
enum DifferenceColumn { kAction, kKey, kOldRow, kNewRow, kChangedColumns, kDifferenceColumns };

void rehearse(const LoadDefinition& definition, RunOptions options,
              const std::function<void(const PlannedLoad&)>& afterwards = {}) {
  options.force = true;
  options.is_rehearsal = true;
  pg::run_and_undo([&] {
    Run run(definition, options);
    run.refresh();
    if (afterwards) afterwards(run.load());
  });
}

struct ResolvedFilter {
  // As the caller's names resolve, in a form that any role reads the same.
  std::string condition;
  bool has_subquery = false;
};

ResolvedFilter resolve_filter(const std::string& filter, Oid target) {
  const Query* query =
      analyse_select("SELECT FROM " + pg::sql_name(target) + " WHERE (" + filter + "\n)", "filter");
  if (query->setOperations != nullptr) {
    throw pg::Error(ERRCODE_SYNTAX_ERROR, "filter is not a condition",
                    "Give one on the target's columns, such as 'id < 1000'.");
  }
  pg::SettingsScope settings;
  settings.set_for_generated_sql();
  settings.set_for_exact_output();
  const char* condition = pg::call([&] {
    return deparse_expression(query->jointree->quals,
                              deparse_context_for(get_rel_name(target), target), false, false);
  });
  return {condition, query->hasSubLinks};
}

// Differences that a statement has yet to sift.
class DifferenceStore {
 public:
  const pg::RowStore& rows() const { return rows_; }

  merge::DifferenceConsumer filler() {
    return [this](const std::vector<pg::Value>& row) {
      std::array<Datum, kDifferenceColumns> values{};
      std::array<bool, kDifferenceColumns> nulls{};
      for (size_t i = 0; i < row.size(); ++i) {
        values.at(i) = row[i].value_or(0);
        nulls.at(i) = !row[i];
      }
      rows_.add(values.data(), nulls.data());
    };
  }

 private:
  pg::RowStore rows_{"differences", merge::difference_columns()};
};

pg::RowConsumer as_differences(const merge::DifferenceConsumer& consume) {
  return [&consume](TupleTableSlot* row) {
    std::vector<pg::Value> values(kDifferenceColumns);
    for (size_t i = 0; i < values.size(); ++i) {
      if (!row->tts_isnull[i]) values[i] = row->tts_values[i];
    }
    consume(values);
  };
}

// Empty for all rows.
std::string both(const std::string& condition, const std::optional<std::string>& other) {
  if (!other) return condition;
  return condition.empty() ? *other : "(" + condition + ") AND " + *other;
}

// Any dense numbering is right, so the rows are then compared as a bag, by their other columns.
std::vector<pg::TableColumn> leave_out_numbering(const PlannedLoad& load,
                                                 merge::Mechanics& mechanics) {
  const plan::Positions numbered = plan::positions_from_numbering(load.parts());
  std::vector<pg::TableColumn> columns;
  for (size_t i = 0; i < load.columns.size(); ++i) {
    if (std::ranges::count(numbered, i) == 0) {
      columns.push_back(load.columns[i]);
    } else if (mechanics.key && std::ranges::count(*mechanics.key, load.target_names[i]) > 0) {
      mechanics.key.reset();
    }
  }
  return columns;
}

// What a reload would write.
void compare_with_query(const PlannedLoad& load, const std::string& condition,
                        const merge::DifferenceConsumer& consume) {
  const ReloadReach reach = reach_of_reload(load);
  const std::string staged = both(condition, reach.staged);
  const std::string removable = both(condition, reach.removable);
  const std::string name = pg::sql_identifier(pg::call(get_rel_name, load.target()));
  merge::Mechanics mechanics = load.mechanics;
  const std::vector<pg::TableColumn> columns = leave_out_numbering(load, mechanics);
  if (columns.empty()) return;
  std::vector<std::string> shown;
  for (const pg::TableColumn& column : columns) shown.push_back(pg::sql_identifier(column.name));
  const std::string query = "SELECT " + pg::join(shown, ", ") + " FROM " +
                            pg::sql_name(load.definition.view) + " " + name +
                            (staged.empty() ? "" : " WHERE " + staged);
  const Tolerances tolerances = rounding_tolerances(load);
  DifferenceStore found;
  const merge::Counts counts = merge::diff(
      {.target = load.target(),
       .mechanics = mechanics,
       .staging = {columns, [&](const pg::RowConsumer& row) { pg::execute({query}, row); }},
       .scope = {.everything = removable.empty(),
                 .predicate = removable,
                 .staging_may_exceed = reach.removable.has_value()},
       .distrusts_hashes = true,
       .frozen = load.frozen ? load.frozen->condition : ""},
      tolerances.empty() ? consume : found.filler());
  drop_rounding(load, tolerances, mechanics.key.has_value(), found.rows(), as_differences(consume));
  if (counts.rejected == 0) return;
  pg::warning("verify left out " + std::to_string(counts.rejected) +
                  " of the query's rows, which " + describe(load.target()) + " rejects",
              "The view incremental_load.rejects lists them after a run.");
}

void keep_matching(const pg::RowStore& differences, Oid target, const std::string& condition,
                   const merge::DifferenceConsumer& consume) {
  const auto matches = [&](const std::string& row) {
    return row + " IS NOT NULL AND EXISTS (SELECT FROM jsonb_populate_record(NULL::" +
           pg::sql_name(target) + ", " + row + ") " +
           pg::sql_identifier(pg::call(get_rel_name, target)) + " WHERE " + condition + ")";
  };
  pg::execute(
      {"SELECT * FROM differences \"a difference\" WHERE " + matches("\"a difference\".old_row") +
           " OR " + matches("\"a difference\".new_row"),
       {&differences}},
      as_differences(consume));
}

std::function<merge::Counts(const merge::Request&)> showing_to(
    const merge::DifferenceConsumer& consume) {
  return [&consume](const merge::Request& request) {
    merge::diff(request, consume);
    return merge::Counts{};
  };
}

// The pieces of a gathered load, and all that follows them, are computed anew.
void compare_with_reload(const LoadDefinition& definition, const std::string& condition,
                         const merge::DifferenceConsumer& consume) {
  DifferenceStore found;
  const merge::DifferenceConsumer fill = found.filler();
  pg::run_and_undo([&] {
    run(definition, {.force = true});
    rehearse(definition, {.reload = true, .apply = showing_to(fill)});
  });
  keep_matching(found.rows(), definition.target, condition.empty() ? "true" : condition, consume);
}

void verify_as_owner(const LoadDefinition& definition, const std::string& condition,
                     const merge::DifferenceConsumer& consume) {
  if (show_from_shards(definition, {.kind = Errand::Kind::kVerify, .filter = condition}, consume))
    return;
  bool is_in_doubt = false;
  rehearse(definition, {}, [&](const PlannedLoad& load) {
    const auto compare = [&](const merge::DifferenceConsumer& each) {
      with_query_in_view(load.definition, [&] { compare_with_query(load, condition, each); });
    };
    if (!load.reads_shards()) return compare(consume);
    // Citus may refuse the query, and does not run it under the load's settings. So only its
    // agreement counts.
    if (pg::try_subtransaction([&] { compare([&](const auto&) { is_in_doubt = true; }); }))
      is_in_doubt = true;
  });
  if (is_in_doubt) compare_with_reload(definition, condition, consume);
}

}  // namespace

void list_drivers(const LoadDefinition& definition, const merge::DifferenceConsumer& consume) {
  if (show_from_shards(definition, {Errand::Kind::kDrivers}, consume)) return;
  const auto list = [&](merge::Request request) {
    pg::RowStore staged("staged", request.staging.columns);
    request.staging.produce([&](TupleTableSlot* row) { staged.add(row); });
    std::vector<std::string> key;
    for (const pg::TableColumn& column : request.staging.columns) {
      const std::string name = pg::find_column(pg::columns_of(request.target), column.name)->name;
      if (request.mechanics.key && std::ranges::count(*request.mechanics.key, name) == 0) continue;
      key.push_back(pg::sql_identifier(column.name) + " AS " + pg::sql_identifier(name));
    }
    pg::execute(
        {"SELECT DISTINCT to_jsonb(k.*) FROM (SELECT " + pg::join(key, ", ") + " FROM staged) k",
         {&staged}},
        [&](TupleTableSlot* row) {
          consume({pg::text_datum("upsert"), row->tts_values[0]});
        });
    request.staging.produce = [&](const pg::RowConsumer& row) { staged.for_each(row); };
    merge::diff(request, [&](const std::vector<pg::Value>& row) {
      if (pg::text_of(row[kAction].value_or(0)) == "delete") consume({row[kAction], row[kKey]});
    });
    return merge::Counts{};
  };
  rehearse(definition, {.apply = list});
}

void preview(const LoadDefinition& definition, const merge::DifferenceConsumer& consume) {
  if (show_from_shards(definition, {Errand::Kind::kPreview}, consume)) return;
  rehearse(definition, {.apply = showing_to(consume)});
}

void verify(const LoadDefinition& definition, const std::optional<std::string>& filter,
            const merge::DifferenceConsumer& consume) {
  if (!filter) return verify_as_owner(definition, "", consume);
  const auto [condition, has_subquery] = resolve_filter(*filter, definition.target);
  if (GetUserId() == pg::relation_owner(definition.target) &&
      !(has_subquery && citus::distribution_of(definition.target)))
    return verify_as_owner(definition, condition, consume);
  // The query runs as its owner, or on shards, and the filter as the caller. So they cannot be one
  // statement.
  DifferenceStore found;
  verify(definition, std::nullopt, found.filler());
  keep_matching(found.rows(), definition.target, condition, consume);
}

}  // namespace incremental_load::load
