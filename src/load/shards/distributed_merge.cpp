#include "load/shards/distributed_merge.hpp"

#include "citus/commands.hpp"
#include "load/shards/distributed_target.hpp"
#include "merge/options/layout.hpp"
#include "pg/catalog/privileges.hpp"
#include "pg/statement/statement.hpp"

extern "C" {
#include <commands/defrem.h>
}

namespace incremental_load::load {
namespace {

// Where the target's distribution column comes from. None if it is not among the columns.
std::optional<merge::ColumnMatch> match_of_route(Oid target,
                                                 const std::vector<pg::TableColumn>& columns) {
  const AttrNumber route = citus::hashing_of(target).value().column;
  for (const merge::ColumnMatch& match : merge::match_columns(target, columns, {})) {
    if (match.target.number == route) return match;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_route(Oid target, const std::string& fault, const std::string& hint) {
  const char* column =
      pg::call(get_attname, target, citus::hashing_of(target).value().column, false);
  throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                  pg::quoted(pg::display_name(target)) + " is distributed by column " +
                      pg::quoted(column) + ", which " + fault,
                  hint);
}

// A copy in the target's schema, with the distribution column in the target's type.
Oid copy_beside(Oid target, Oid staging) {
  std::vector<pg::TableColumn> columns = pg::columns_of(staging);
  const merge::ColumnMatch route = match_of_route(target, columns).value();
  pg::TableColumn& routed = columns[route.staging_index];
  if (pg::is_time(route.target.type) && !pg::is_time(routed.type)) {
    refuse_route(target, "staging has as " + pg::sql_type(routed.type),
                 "A date can be read in several ways, so cast it in a view.");
  }
  std::vector<std::string> values;
  std::vector<std::string> definitions;
  for (pg::TableColumn& column : columns) {
    values.push_back(pg::sql_identifier(column.name));
    if (&column == &routed) {
      values.back() += "::" + pg::sql_type(route.target.type);
      column = {column.name, route.target.type, route.target.typmod, route.target.collation};
    }
    column.not_null = false;
    definitions.push_back(pg::sql_column_definition(column));
  }
  const Oid schema = pg::call(get_rel_namespace, target);
  const std::string name = pg::call(ChooseRelationName, pg::call(get_rel_name, target), nullptr,
                                    "staging", schema, false);
  pg::execute_utility("CREATE UNLOGGED TABLE " + pg::sql_name_in(schema, name) + " (" +
                      pg::join(definitions, ", ") + ")");
  const Oid copy = pg::call(get_relname_relid, name.c_str(), schema);
  citus::distribute(copy, routed.name, target);
  try {
    citus::send_rows("INSERT INTO " + pg::sql_name(copy) + " SELECT " + pg::join(values, ", ") +
                     " FROM " + pg::sql_name(staging));
  } catch (const pg::Error& error) {
    if (ERRCODE_TO_CATEGORY(error.sqlstate()) != ERRCODE_DATA_EXCEPTION) throw;
    const bool is_null = error.sqlstate() == ERRCODE_NULL_VALUE_NOT_ALLOWED;
    throw pg::Error(
        error.sqlstate(),
        is_null ? "column " + pg::quoted(routed.name) + " of staging is NULL" : error.message(),
        "A row needs a value of " + pg::quoted(route.target.name) +
            " to reach a shard, even to be rejected. Leave it out with a view.");
  }
  return copy;
}

Dispatch dispatch_for(const merge::Request& request, const pg::Options& options) {
  std::string identity;
  std::vector<std::string> filled;
  for (const merge::ColumnMatch& match :
       merge::match_columns(request.target, request.staging.columns, {}))
    filled.push_back(match.target.name);
  Job job = job_for_target(request.mechanics, filled, options, identity);
  // It is not a load's default.
  if (request.mechanics.on_missing == merge::OnMissing::kKeep) job.options["on_missing"] = "keep";
  return {request.target, std::move(job)};
}

}  // namespace

bool DistributedMerge::lies_beside(Oid table, Oid target) {
  const std::optional<citus::Distribution> own = citus::hashing_of(table);
  const std::optional<citus::Distribution> wanted = citus::hashing_of(target);
  if (!own || !wanted || own->colocation != wanted->colocation) return false;
  const std::vector<pg::TableColumn> columns = pg::columns_of(table);
  const std::optional<merge::ColumnMatch> route = match_of_route(target, columns);
  return route && !route->needs_cast && columns[route->staging_index].number == own->column;
}

DistributedMerge::DistributedMerge(const merge::Standalone& whole, const pg::Options& options,
                                   Oid staging, std::optional<Oid> scope)
    : request_(whole.request), options_(options), staging_(staging) {
  const Oid target = request_.target;
  if (!pg::owns(GetUserId(), target)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE,
                    "must be owner of distributed table " + pg::quoted(pg::display_name(target)),
                    "Only its owner can reach its shards for merge and diff.");
  }
  const std::optional<merge::ColumnMatch> route = match_of_route(target, request_.staging.columns);
  if (!route) refuse_route(target, "staging lacks", "Add it to staging.");
  if (const auto& key = request_.mechanics.key;
      key && std::ranges::count(*key, route->target.name) == 0) {
    refuse_route(target, "is not in the key", "Add it to the key.");
  }
  if (scope) errand_.scope = pg::sql_name(*scope);
  if (whole.scope() != nullptr) errand_.rows = SentRows::of(*whole.scope(), "scope");
}

void DistributedMerge::with_staging_beside_target(
    const std::function<void(Dispatch&, Errand)>& send) const {
  const bool needs_copy = !lies_beside(staging_, request_.target);
  std::optional<Dispatch> dispatch;
  Errand errand = errand_;
  citus::on_few_connections([&] {
    dispatch = dispatch_for(request_, options_);
    errand.staging = pg::sql_name(needs_copy ? copy_beside(request_.target, staging_) : staging_);
  });
  // The copy has been filled on one connection for each node.
  std::optional<citus::OneConnectionEach> serially;
  if (needs_copy) serially.emplace();
  send(dispatch.value(), errand);
  if (needs_copy) pg::execute_utility("DROP TABLE " + errand.staging);
}

void DistributedMerge::apply(merge::Result& result) const {
  with_staging_beside_target([&](Dispatch& dispatch, Errand errand) {
    errand.kind = Errand::Kind::kMerge;
    const merge::Result sum = write_to_shards(dispatch, std::move(errand), request_);
    result.counts = sum.counts;
    result.rows_read = sum.rows_read;
    result.driver_keys = errand_.rows ? std::ssize(errand_.rows->rows) : sum.driver_keys;
  });
}

void DistributedMerge::diff(const merge::DifferenceConsumer& consume) const {
  pg::run_and_undo([&] {
    with_staging_beside_target([&](Dispatch& dispatch, Errand errand) {
      errand.kind = Errand::Kind::kDiff;
      dispatch.show(errand, consume);
    });
  });
}

}  // namespace incremental_load::load
