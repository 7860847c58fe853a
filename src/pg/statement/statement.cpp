#include "pg/statement/statement.hpp"

#include "pg/scopes.hpp"
#include "pg/statement/read_meter.hpp"
#include "pg/statement/statement_cache.hpp"

extern "C" {
#include <access/tableam.h>
#include <access/xact.h>
#include <executor/executor.h>
#include <executor/spi.h>
#include <nodes/nodeFuncs.h>
#include <utils/resowner.h>
}

namespace incremental_load::pg {
namespace {

// Hands the executor's rows to a consumer.
struct Receiver {
  explicit Receiver(const RowConsumer& row_consumer) : consume(&row_consumer) {
    server.receiveSlot = receive;
    server.rStartup = [](DestReceiver*, int, TupleDesc) {};
    server.rShutdown = [](DestReceiver*) {};
    server.rDestroy = [](DestReceiver*) {};
    server.mydest = DestNone;
  }

  static bool receive(TupleTableSlot* slot, DestReceiver* self) {
    const RowConsumer& consume = *reinterpret_cast<Receiver*>(self)->consume;
    if (consume) {
      slot_getallattrs(slot);
      enter([&] { consume(slot); });
    }
    return true;
  }

  DestReceiver server{};
  const RowConsumer* consume;
};

QueryEnvironment* name_inputs(const std::vector<const RowStore*>& inputs) {
  return call([&] {
    QueryEnvironment* environment = create_queryEnv();
    for (const RowStore* input : inputs) {
      auto* relation =
          static_cast<EphemeralNamedRelation>(palloc0(sizeof(EphemeralNamedRelationData)));
      relation->md.name = pstrdup(input->name().c_str());
      relation->md.tupdesc = input->descriptor();
      relation->md.enrtype = ENR_NAMED_TUPLESTORE;
      relation->md.enrtuples = static_cast<double>(input->size());
      relation->reldata = input->tuplestore();
      register_ENR(environment, relation);
    }
    return environment;
  });
}

ParamListInfo bind_parameters(const std::vector<BoundValue>& parameters) {
  // The server never passes an empty list, and Citus crashes on one.
  if (parameters.empty()) return nullptr;
  ParamListInfo list = call(makeParamList, static_cast<int>(parameters.size()));
  for (size_t i = 0; i < parameters.size(); ++i) {
    list->params[i] = {.value = parameters[i].value.value_or(0),
                       .isnull = !parameters[i].value,
                       .pflags = PARAM_FLAG_CONST,
                       .ptype = parameters[i].type};
  }
  return list;
}

using NodeVisitor = void (*)(PlanState& node);

// Server code, as in call().
bool visit_nodes(PlanState* node, void* visitor) {
  reinterpret_cast<NodeVisitor>(visitor)(*node);
#if PG_VERSION_NUM >= 160000
  return planstate_tree_walker(node, visit_nodes, visitor);
#else
  return planstate_tree_walker(
      node, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(visit_nodes)), visitor);
#endif
}

void for_each_node(QueryDesc* query, NodeVisitor visitor) {
  visit_nodes(query->planstate, reinterpret_cast<void*>(visitor));
}

// Server code, as in call(). A scan that has not been begun would ask synchronize_seqscans, and the
// query's functions would see it if we changed that setting.
void begin_scan_at_first_page(PlanState& node) {
  if (!IsA(&node, SeqScanState) || node.plan->parallel_aware) return;
  auto& scan = reinterpret_cast<ScanState&>(node);
  if (scan.ss_currentScanDesc != nullptr) return;
  MemoryContext outer = MemoryContextSwitchTo(node.state->es_query_cxt);
  scan.ss_currentScanDesc = table_beginscan_strat(scan.ss_currentRelation, node.state->es_snapshot,
                                                  0, nullptr, true, false);
  MemoryContextSwitchTo(outer);
}

// Server code, as in call(). It leaves the query's snapshot active.
QueryDesc* start(PlannedStmt* statement, const Sql& sql, ParamListInfo parameters,
                 QueryEnvironment* environment, Receiver& receiver, int flags) {
  CommandCounterIncrement();
  PushCopiedSnapshot(GetActiveSnapshot());
  UpdateActiveSnapshotCommandId();
  QueryDesc* query = CreateQueryDesc(statement, sql.text.c_str(), GetActiveSnapshot(),
                                     InvalidSnapshot, &receiver.server, parameters, environment,
                                     statement->parallelModeNeeded ? INSTRUMENT_ROWS : 0);
  ExecutorStart(query, flags);
  if (sql.scans_from_first_page) for_each_node(query, begin_scan_at_first_page);
  return query;
}

void advance(QueryDesc* query, uint64 rows, [[maybe_unused]] bool only_once) {
#if PG_VERSION_NUM >= 180000
  ExecutorRun(query, ForwardScanDirection, rows);
#else
  ExecutorRun(query, ForwardScanDirection, rows, only_once);
#endif
}

void end(QueryDesc* query) {
  ExecutorFinish(query);
  if (query->plannedstmt->parallelModeNeeded) {
    for_each_node(query, [](PlanState& node) { count_rows_of_workers(node); });
  }
  ExecutorEnd(query);
  FreeQueryDesc(query);
}

}  // namespace

struct Statement::Planned {
  explicit Planned(const Sql& sql)
      : environment(name_inputs(sql.inputs)),
        plan(acquire_plan(sql, environment)),
        release([this, owner = CurrentResourceOwner] { ReleaseCachedPlan(plan, owner); }) {}

  // Rules on a table can turn one statement into several, or into none.
  const Plan& main_plan() const {
    for (const PlannedStmt* statement : elements<PlannedStmt>(plan->stmt_list)) {
      if (statement->canSetTag) return *statement->planTree;
    }
    throw Error(ERRCODE_INTERNAL_ERROR, "a rule has replaced a generated statement");
  }

  QueryEnvironment* environment;
  CachedPlan* plan;
  OnSuccess release;
};

Statement::Statement(Sql sql) : sql_(std::move(sql)), planned_(std::make_unique<Planned>(sql_)) {}

Statement::~Statement() = default;

std::vector<TableColumn> Statement::columns() const {
  return columns_of(call(ExecCleanTypeFromTL, planned_->main_plan().targetlist));
}

double Statement::estimated_cost() const { return planned_->main_plan().total_cost; }

double Statement::estimated_rows() const { return planned_->main_plan().plan_rows; }

bool Statement::is_plain_write() const { return IsA(&planned_->main_plan(), ModifyTable); }

uint64 Statement::run(const RowConsumer& consume) const { return execute_plan(consume, 0, {}); }

uint64 Statement::run_in_batch(const TriggerOverrides& overrides) const {
  return execute_plan({}, EXEC_FLAG_SKIP_TRIGGERS, overrides);
}

uint64 Statement::execute_plan(const RowConsumer& consume, int executor_flags,
                               const TriggerOverrides& overrides) const {
  // What a rule adds is no part of the statement that the caller wrote.
  const TriggerOverrides for_rules = {.defers_nothing = overrides.defers_nothing};
  Receiver receiver(consume);
  ParamListInfo parameters = bind_parameters(sql_.parameters);
  uint64 rows = 0;
  for (PlannedStmt* statement : elements<PlannedStmt>(planned_->plan->stmt_list)) {
    if (statement->commandType == CMD_UTILITY) {
      throw Error(ERRCODE_FEATURE_NOT_SUPPORTED, "a rule adds a utility command to a statement");
    }
    call([&] {
      QueryDesc* query =
          start(statement, sql_, parameters, planned_->environment, receiver, executor_flags);
      run_with_overrides(query, statement->canSetTag ? overrides : for_rules,
                         [](QueryDesc* started) { advance(started, 0, true); });
      if (statement->canSetTag) rows = query->estate->es_processed;
      end(query);
      PopActiveSnapshot();
      CommandCounterIncrement();
    });
  }
  return rows;
}

struct Cursor::Running {
  RowConsumer consume;
  Receiver receiver{consume};
  ResourceOwner owner = CurrentResourceOwner;
  QueryDesc* query = nullptr;
  bool is_done = false;
  OnSuccess close{[this] { end(query); }};
};

Cursor::Cursor(std::unique_ptr<Statement> statement)
    : statement_(std::move(statement)), running_(std::make_unique<Running>()) {
  const Statement::Planned& planned = *statement_->planned_;
  ParamListInfo parameters = bind_parameters(statement_->sql_.parameters);
  call([&] {
    running_->query = start(linitial_node(PlannedStmt, planned.plan->stmt_list), statement_->sql_,
                            parameters, planned.environment, running_->receiver, 0);
    PopActiveSnapshot();
  });
}

Cursor::~Cursor() = default;

void Cursor::fetch(uint64 rows, const RowConsumer& consume) {
  // A scan that is run past its end starts again.
  if (running_->is_done) return;
  running_->consume = consume;
  QueryDesc* query = running_->query;
  call([&] {
    ResourceOwner outer = std::exchange(CurrentResourceOwner, running_->owner);
    PushActiveSnapshot(query->snapshot);
    advance(query, rows, false);
    PopActiveSnapshot();
    CurrentResourceOwner = outer;
  });
  running_->is_done = rows == 0 || query->estate->es_processed < rows;
}

std::unique_ptr<RowStore> store_rows(const Statement& statement, std::string name) {
  auto store = std::make_unique<RowStore>(std::move(name), statement.columns());
  statement.run([&](TupleTableSlot* row) { store->add(row); });
  return store;
}

std::vector<TextRow> select_texts(Sql sql) {
  std::vector<TextRow> rows;
  execute(std::move(sql), [&](TupleTableSlot* slot) {
    SettingsScope settings;
    settings.set_for_exact_output();
    TextRow& row = rows.emplace_back();
    for (int i = 0; i < slot->tts_tupleDescriptor->natts; ++i) {
      const Oid type = TupleDescAttr(slot->tts_tupleDescriptor, i)->atttypid;
      row.push_back(slot->tts_isnull[i] ? std::nullopt
                                        : std::optional(print_value(slot->tts_values[i], type)));
    }
  });
  return rows;
}

void execute_once(const std::string& query, const RowConsumer& consume) {
  SettingsScope settings;
  settings.set_for_generated_sql();
  Receiver receiver(consume);
  call([&] {
    SPIExecuteOptions options{};
    options.dest = &receiver.server;
    SPI_connect();
    if (SPI_execute_extended(query.c_str(), &options) < 0)
      elog(ERROR, "cannot run: %s", query.c_str());
    SPI_finish();
  });
}

void execute_utility(const std::string& command) {
  SettingsScope settings;
  settings.set_for_generated_sql();
  call([&] {
    SPI_connect();
    if (SPI_execute(command.c_str(), false, 0) < 0) elog(ERROR, "cannot run: %s", command.c_str());
    SPI_finish();
  });
}

}  // namespace incremental_load::pg
