#include "fuzz/trial.hpp"

#include <algorithm>

#include "fuzz/generator.hpp"
#include "fuzz/marks.hpp"
#include "fuzz/schema.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

using Kind = Step::Kind;
using support::fill;

class TrialBuilder {
 public:
  explicit TrialBuilder(uint64_t seed) : random_(seed), schema_(random_, marker_) {
    trial_.seed = seed;
  }

  Trial build() {
    Generator generator(random_, marker_, schema_);
    trial_.query = generator.generate();
    trial_.loose_columns = generator.loose_columns();
    trial_.may_fall_back = random_.percent(8);
    trial_.may_start_empty = random_.percent(15);
    tables_ = generator.tables_read();

    add(fill("CREATE SCHEMA {0}; SET search_path = {0}", {kSchema}));
    add(fill("SET incremental_load.enable_full_fallback = {0}",
             {trial_.may_fall_back ? "on" : "off"}));
    for (const Table& table : tables_) create(table);
    for (const std::string& view : generator.view_definitions()) add(view);
    create_loads();
    for (int rounds = random_.between(4, 7); rounds > 0; --rounds) round();
    add(fill("DROP SCHEMA {0} CASCADE", {kSchema}));
    return trial_;
  }

 private:
  void add(const std::string& sql, Kind kind = Kind::kStatement) {
    trial_.steps.push_back({kind, sql});
  }

  void create(const Table& table) {
    trial_.tables.push_back(table.name);
    const int serial = marker_.next_serial();
    for (const std::string& sql : schema_.creation(table)) add(optional_with(serial, sql));
  }

  // A neighbour shares a source's log, reads fewer of its columns, and runs at other times.
  void create_loads() {
    neighbour_serial_ = random_.percent(12) ? marker_.next_serial() : 0;
    if (neighbour_serial_ != 0) {
      add(optional_with(
          neighbour_serial_,
          fill("SELECT incremental_load.create_load('neighbour', 'SELECT a FROM {0}')",
               {random_.pick(tables_).name})));
      changes();
    }
    add("SELECT * FROM incremental_load.create_load('target', $1)", Kind::kCreateLoad);
  }

  void round() {
    switch (random_.weighted({66, 22, 10, 2})) {
      case 0:
        changes();
        break;
      case 1:
        transaction();
        break;
      case 2:
        late_commit();
        break;
      default:
        changes();
        add(schema_.truncation(random_.pick(tables_)));
        changes();
    }
    if (neighbour_serial_ != 0 && random_.percent(50)) {
      add(optional_with(neighbour_serial_, "SELECT incremental_load.run('neighbour')"));
    }
    run();
  }

  // Single changes leave a missed row the least cover; several at once reach both sides of a join.
  void changes() {
    for (int count = random_.pick<int>({1, 1, 2, 2, 3, 4, 5, 8}); count > 0; --count) {
      const Table table = random_.pick(tables_);
      if (table.name != locked_table_) {
        add(schema_.change(table, trial_.query));
      } else if (table.key == Table::Key::kNone) {
        add(schema_.insertion(table, 1));
      }
    }
  }

  std::string inspection() {
    return fill("SELECT * FROM incremental_load.{0}('target')",
                {random_.word({"verify", "preview", "drivers", "explain"})});
  }

  void run() {
    const int serial = marker_.next_serial();
    const std::string call = "SELECT * FROM incremental_load.run('target'";
    if (random_.percent(6)) {
      add(optional_with(serial, marker_.optional(inspection())), Kind::kInspection);
    }
    add(optional_with(serial, call + (random_.percent(2) ? ", reload => true)" : ")")), Kind::kRun);
    if (random_.percent(50))
      add(optional_with(serial, marker_.optional(call + ")")), Kind::kIdleRun);
  }

  void transaction() {
    const int serial = marker_.next_serial();
    add(optional_with(serial,
                      random_.percent(75) ? "BEGIN" : "BEGIN ISOLATION LEVEL REPEATABLE READ"));
    for (int parts = random_.between(1, 3); parts > 0; --parts) {
      const int savepoint = random_.percent(45) ? marker_.next_serial() : 0;
      const auto add_if_savepoint = [&](const std::string& sql) {
        if (savepoint != 0) add(optional_with(serial, optional_with(savepoint, sql)));
      };
      add_if_savepoint("SAVEPOINT s");
      changes();
      if (random_.percent(55)) run();
      add_if_savepoint(random_.word({"ROLLBACK TO s", "ROLLBACK TO s", "RELEASE s"}));
    }
    add(optional_with(serial, random_.percent(80) ? "COMMIT" : "ROLLBACK"));
  }

  // The second connection writes before a run and commits after it.
  void late_commit() {
    const int serial = marker_.next_serial();
    const auto add_late = [&](const std::string& sql) {
      add(optional_with(serial, sql), Kind::kLateStatement);
    };
    const Table table = random_.pick(tables_);
    add_late(fill("SET search_path = {0}", {kSchema}));
    add_late("BEGIN");
    add_late(schema_.change(table, trial_.query));
    locked_table_ = table.name;
    changes();
    run();
    if (random_.percent(40)) add_late(schema_.change(table, trial_.query));
    if (random_.percent(25)) transaction();
    add_late(random_.percent(90) ? "COMMIT" : "ROLLBACK");
    locked_table_.clear();
  }

  support::Random random_;
  Marker marker_;
  Schema schema_;
  Trial trial_;
  std::vector<Table> tables_;
  std::string locked_table_;  // the second connection holds locks on some of its rows
  int neighbour_serial_ = 0;
};

}  // namespace

Trial generate_trial(uint64_t seed) { return TrialBuilder(seed).build(); }

std::string statement_of(const Trial& trial, const Step& step) {
  std::string sql = unmarked(step.sql);
  if (step.kind != Kind::kCreateLoad) return sql;
  return support::replace_all(sql, "$1", "$query$\n" + unmarked(trial.query) + "\n$query$");
}

}  // namespace incremental_load::fuzz
