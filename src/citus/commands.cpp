#include "citus/commands.hpp"

#include "citus/catalog.hpp"
#include "pg/catalog/relation.hpp"
#include "pg/statement/statement.hpp"

extern "C" {
#include <mb/pg_wchar.h>
}

namespace incremental_load::citus {

namespace {

// Citus gives these no SQLSTATE of their own.
constexpr const char* kAfterParallelQuery = "because a parallel query was executed";
constexpr const char* kByAnotherRole = "in this transaction by a different user";
constexpr const char* kWithoutLogin = "is not permitted to log in";

bool says(const pg::Error& error, const char* words) {
  return error.message().find(words) != std::string::npos;
}

}  // namespace

void with_remedies(const std::function<void()>& body) {
  const std::string owner = pg::sql_role(GetUserId());
  try {
    body();
  } catch (const pg::Error& error) {
    if (says(error, kAfterParallelQuery)) {
      throw pg::Error(
          ERRCODE_ACTIVE_SQL_TRANSACTION, error.message(),
          "Commit first, or begin with SET LOCAL citus.multi_shard_modify_mode = sequential.");
    }
    if (says(error, kByAnotherRole)) {
      throw pg::Error(
          ERRCODE_ACTIVE_SQL_TRANSACTION, error.message(),
          "A run acts as its load's owner. Commit first, or begin with SET LOCAL ROLE " + owner +
              ".");
    }
    if (says(error, kWithoutLogin)) {
      throw pg::Error(
          error.sqlstate(), error.message(),
          "Citus connects to the workers as the load's owner: ALTER ROLE " + owner + " LOGIN;");
    }
    throw;
  }
}

void in_block(const std::function<void()>& body) {
  if (const std::optional<pg::Error> error = pg::try_subtransaction(body)) throw pg::Error(*error);
}

void on_few_connections(const std::function<void()>& body) {
  const std::optional<pg::Error> error = pg::try_subtransaction([&] {
    const OneConnectionEach serially;
    body();
  });
  if (!error) return;
  if (!says(*error, kAfterParallelQuery)) throw pg::Error(*error);
  body();
}

OneConnectionEach::OneConnectionEach() {
  if (!is_installed()) return;
  settings_.set("citus.multi_shard_modify_mode", "sequential");
  settings_.set("citus.max_adaptive_executor_pool_size", "1");
  settings_.set("citus.force_max_query_parallelization", "off");
}

OneConnectionForEachShard::OneConnectionForEachShard() {
  if (!is_installed() || pg::current_setting("citus.max_adaptive_executor_pool_size") == "1")
    return;
  settings_.set("citus.force_max_query_parallelization", "on");
}

FaithfulText::FaithfulText() {
  if (pg_get_client_encoding() != GetDatabaseEncoding() && is_installed())
    settings_.set("citus.enable_binary_protocol", "off");
}

LocalCommands::LocalCommands() {
  if (is_installed()) settings_.set("citus.enable_ddl_propagation", "off");
}

void distribute(Oid table, const std::string& column, Oid beside) {
  with_remedies([&] {
    pg::SettingsScope settings;
    settings.set("citus.enable_unsafe_triggers", "on");
    settings.set("citus.shard_replication_factor", "1");
    pg::execute_utility(
        "SELECT create_distributed_table(" + pg::sql_literal(pg::sql_name(table)) + ", " +
        pg::sql_literal(column) + ", colocate_with => " +
        (OidIsValid(beside) ? pg::sql_literal(pg::sql_name(beside)) : "'none', shard_count => 1") +
        ")");
  });
}

void send_rows(const std::string& insertion) {
  // Citus would put their text in the client's encoding. An error must reach the client in that.
  in_block([&] {
    pg::SettingsScope settings;
    settings.set_for_exact_output();
    settings.set("client_encoding", GetDatabaseEncodingName());
    pg::execute({insertion});
  });
}

std::optional<std::vector<std::string>> ask_nodes(Oid table, const std::string& query) {
  const pg::SnapshotScope snapshot;
  std::vector<std::string> answers;
  for (const pg::TextRow& row : pg::select_texts(
           {"SELECT CASE WHEN success THEN result END FROM ("
            "SELECT array_agg(nodename) AS names, array_agg(nodeport) AS ports, "
            "array_agg(format($2, shards)) AS commands FROM ("
            "SELECT nodename, nodeport, array_agg(shardid) AS shards FROM pg_dist_shard "
            "JOIN pg_dist_shard_placement USING (shardid) WHERE logicalrelid = $1 GROUP BY 1, 2"
            ") node) nodes, master_run_on_worker(names, ports, commands, true)",
            {},
            {{REGCLASSOID, ObjectIdGetDatum(table)}, {TEXTOID, pg::text_datum(query)}}})) {
    if (!row.front()) return std::nullopt;
    answers.push_back(row.front().value());
  }
  return answers;
}

}  // namespace incremental_load::citus
