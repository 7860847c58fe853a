#include "load/shards/distributed_target.hpp"

#include "citus/commands.hpp"
#include "merge/log/reject_log.hpp"
#include "merge/options/target_setup.hpp"
#include "merge/write/guards.hpp"
#include "pg/statement/statement.hpp"
#include "reader/nodes.hpp"

extern "C" {
#include <rewrite/rewriteHandler.h>
#include <utils/fmgroids.h>
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

// Citus computes such a default before a row is sent, so shards lack it.
bool has_default_from_sequence(Oid table, AttrNumber column) {
  const pg::OpenRelation relation(table, AccessShareLock);
  bool found = false;
  reader::walk(pg::call(build_column_default, relation.get(), int{column}), [&](Node* node, int) {
    const auto* call = INCREMENTAL_LOAD_AS(FuncExpr, node);
    found |= IsA(node, NextValueExpr) || (call != nullptr && call->funcid == F_NEXTVAL);
    return true;
  });
  return found;
}

void require_defaults_on_shards(Oid target, const std::vector<std::string>& filled) {
  for (const pg::TableColumn& column : pg::columns_of(target)) {
    if (std::ranges::count(filled, column.name) > 0 ||
        !has_default_from_sequence(target, column.number))
      continue;
    throw pg::Error(
        ERRCODE_FEATURE_NOT_SUPPORTED,
        "column " + pg::quoted(column.name) + " of distributed table " +
            pg::quoted(pg::display_name(target)) +
            " is filled from a sequence, which its shards cannot do",
        "Give it a default such as gen_random_uuid(), supply its values, or use a local target.");
  }
}

}  // namespace

Oid distributed_history(const merge::Mechanics& mechanics) {
  const Oid target = mechanics.target;
  const Oid history = merge::prepare_history(target, mechanics);
  if (!OidIsValid(history)) return InvalidOid;
  const citus::Distribution wanted = citus::hashing_of(target).value();
  const std::string column = pg::call(get_attname, target, wanted.column, false);
  if (!citus::distribution_of(history)) {
    // A move that does not block writes needs it.
    pg::execute_utility("ALTER TABLE " + pg::sql_name(history) + " REPLICA IDENTITY FULL");
    citus::distribute(history, column, target);
  }
  const std::optional<citus::Distribution> own = citus::hashing_of(history);
  if (own && own->colocation == wanted.colocation &&
      column == pg::call(get_attname, history, own->column, false)) {
    return history;
  }
  throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "history table " + pg::quoted(pg::display_name(history)) +
                      " is not distributed like its target",
                  "Make it local with undistribute_table; the next run distributes it anew.");
}

Job job_for_target(const merge::Mechanics& mechanics, const std::vector<std::string>& filled,
                   const pg::Options& options, std::string& identity) {
  require_defaults_on_shards(mechanics.target, filled);
  Job job{.target = pg::sql_name(mechanics.target), .texts = {""}};
  for (const std::string name : merge::kMechanicsOptions) {
    // The thresholds are for the sums.
    if (options.contains(name) && !name.starts_with("max_")) job.options[name] = options.at(name);
  }
  if (mechanics.key) job.options["key"] = *mechanics.key;
  if (const Oid history = distributed_history(mechanics)) {
    job.history = pg::sql_name(history);
    identity += " history " + std::to_string(history);
  }
  return job;
}

merge::Result write_to_shards(Dispatch& dispatch, Errand errand, const merge::Request& request) {
  errand.force = request.force;
  errand.as_of = request.as_of.value_or(GetCurrentTimestamp());
  pg::RowStore rejects("rejects", merge::reject_columns());
  pg::RowText format(merge::reject_columns());
  std::vector<Datum> values(format.width());
  const auto nulls = std::make_unique<bool[]>(values.size());
  merge::Result sum = sum_of(dispatch
                                 .send(std::move(errand),
                                       [&](int64, const Reply& reply) {
                                         format.parse(reply.text, values.data(), nulls.get());
                                         rejects.add(values.data(), nulls.get());
                                       })
                                 .front());
  merge::check_counts_after_writing(request, sum.counts, [&](int64 at_most) {
    const Errand count{.kind = Errand::Kind::kCount, .at_most = at_most};
    return sum_of(dispatch.send(count).front()).counts.staged;
  });
  if (rejects.size() > 0) merge::log_rejects(request, rejects);
  return sum;
}

}  // namespace incremental_load::load
