// Runs SQL that we generate.
//
// Names in it are resolved with only pg_catalog on the path. It is planned and executed under the
// current search_path, so that users' functions and triggers find what they always find.
#pragma once

#include "pg/statement/plan_hints.hpp"
#include "pg/statement/row_store.hpp"
#include "pg/statement/trigger_overrides.hpp"
#include "pg/values.hpp"

namespace incremental_load::pg {

struct BoundValue {
  Oid type;
  Value value;
};

// One SELECT, INSERT, UPDATE or DELETE.
struct Sql {
  std::string text;
  // The stores that the text names. The planner is told their sizes.
  std::vector<const RowStore*> inputs = {};
  // $1, $2 and so on. The plan does not depend on their values.
  std::vector<BoundValue> parameters = {};
  PlanHints hints = {};
  // Otherwise the scan of a large table begins where another scan of it stands.
  bool scans_from_first_page = false;
};

// A planned statement. Plans are kept for the backend, each for inputs of about the same
// sizes, and may use parallel workers.
class Statement {
 public:
  explicit Statement(Sql sql);
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement();

  std::vector<TableColumn> columns() const;
  double estimated_cost() const;
  double estimated_rows() const;
  // Whether the server itself writes the rows, and no extension has taken that over.
  bool is_plain_write() const;

  // Runs under the active snapshot, and sees this transaction's earlier writes. Returns the number
  // of rows returned or written. Memory that the consumer allocates lasts until the statement ends.
  uint64 run(const RowConsumer& consume = {}) const;
  // The same inside run_trigger_batch(), which fires its AFTER triggers.
  uint64 run_in_batch(const TriggerOverrides& overrides) const;

 private:
  friend class Cursor;
  struct Planned;

  uint64 execute_plan(const RowConsumer& consume, int executor_flags,
                      const TriggerOverrides& overrides) const;

  Sql sql_;
  std::unique_ptr<Planned> planned_;
};

// A serial SELECT that is read a few rows at a time, also while another query is running.
class Cursor {
 public:
  explicit Cursor(std::unique_ptr<Statement> statement);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor();

  // 0 is all the rest.
  void fetch(uint64 rows, const RowConsumer& consume);

 private:
  struct Running;

  std::unique_ptr<Statement> statement_;
  std::unique_ptr<Running> running_;
};

inline uint64 execute(Sql sql, const RowConsumer& consume = {}) {
  return Statement(std::move(sql)).run(consume);
}

// All rows of a query.
std::unique_ptr<RowStore> store_rows(const Statement& statement, std::string name);

// Each value in a form that reads back the same under any settings; for small results.
using TextRow = std::vector<std::optional<std::string>>;
std::vector<TextRow> select_texts(Sql sql);

// For a query whose text is never the same again, so that no plan is kept.
void execute_once(const std::string& query, const RowConsumer& consume);

// DDL and other commands that have no plan.
void execute_utility(const std::string& command);

}  // namespace incremental_load::pg
