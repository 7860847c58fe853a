#include "fuzz/trial.hpp"

#include <algorithm>

#include "fuzz/data/schema.hpp"
#include "fuzz/data/twins.hpp"
#include "fuzz/marks.hpp"
#include "fuzz/query/applications.hpp"
#include "fuzz/query/generator.hpp"
#include "fuzz/query/histories.hpp"
#include "fuzz/query/shapes.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

using Kind = Step::Kind;
using support::fill;

enum class Style { kNested, kNestedWithDrawnTypes, kShape, kHistory, kApplication };

std::optional<Equality> drawn_equality(Style style) {
  if (style == Style::kNested || style >= Style::kHistory) return std::nullopt;
  return style == Style::kShape ? Equality::kNone : Equality::kSorts;
}

class TrialBuilder {
 public:
  TrialBuilder(uint64_t seed, bool has_twins)
      : random_(seed),
        style_(static_cast<Style>(random_.weighted({20, 16, 20, 24, 20}))),
        schema_(random_, marker_, drawn_equality(style_)),
        settings_(random_, marker_) {
    trial_.seed = seed;
    trial_.has_twins = has_twins;
    if (has_twins) schema_.prepare_for_shards();
  }

  Trial build() {
    trial_.query = draw_query();
    is_inflated_ = random_.percent(style_ == Style::kHistory ? 85 : 35);
    trial_.may_fall_back = random_.percent(8);
    trial_.may_start_empty = random_.percent(15);
    tables_ = trial_.query.tables;

    add(fill("CREATE SCHEMA {0}; {1}",
             {kSchema, settings_.start_session(style_ == Style::kHistory)}));
    add(fill("SET incremental_load.enable_full_fallback = {0}",
             {trial_.may_fall_back ? "on" : "off"}));
    create_types();
    for (const Table& table : tables_) create(table);
    for (const std::string& each : trial_.query.definitions) add(each);
    if (trial_.has_twins) create_twins();
    create_loads();
    for (int rounds = random_.between(4, 7); rounds > 0; --rounds) round();
    add(fill("DROP SCHEMA {0}{1} CASCADE", {kSchema, trial_.has_twins ? ", twin" : ""}));
    return trial_;
  }

 private:
  Query draw_query() {
    if (style_ == Style::kShape) return draw_shape(random_, schema_);
    if (style_ < Style::kHistory) return Generator(random_, marker_, schema_).generate();
    schema_.turn_into_histories();
    return style_ == Style::kHistory ? draw_history_query(random_, schema_)
                                     : draw_application_query(random_, schema_);
  }

  void add(const std::string& sql, Kind kind = Kind::kStatement, const Detour& detour = {}) {
    trial_.steps.push_back({kind, sql, detour});
  }

  Detour sometimes(int percent, Settings::Purpose purpose) {
    return random_.percent(percent) ? settings_.detour(purpose) : Detour{};
  }

  // Only a query that prints a regclass can tell what name its table has at the time.
  Detour detour_of_run() {
    Detour detour = sometimes(50, Settings::Purpose::kRun);
    if (has_named_table_ && !trial_.query.may_print_values && random_.percent(50)) {
      const int serial = marker_.next_serial();
      const std::vector<std::string> names = {kSchema, kNamedTable};
      detour.there += optional_with(serial, fill("ALTER TABLE {0}.{1} RENAME TO renamed; ", names));
      detour.back += optional_with(serial, fill("; ALTER TABLE {0}.renamed RENAME TO {1}", names));
    }
    return detour;
  }

  void create_types() {
    if (!schema_.has_drawn_types()) return;
    for (const std::string& sql : schema_.type_definitions()) {
      add(sql);
      has_named_table_ =
          has_named_table_ || sql.starts_with(fill("CREATE VIEW {0} ", {kNamedTable}));
    }
    trial_.spellings = fill("SELECT x, first_spelling(x) FROM (VALUES ({0})) spelling(x)",
                            {support::join(schema_.sample(Type::kSpelled).values, "), (")});
  }

  void create(const Table& table) {
    const int serial = marker_.next_serial();
    for (const std::string& sql : schema_.creation(table)) add(optional_with(serial, sql));
    if (is_inflated_) {
      for (const std::string& sql : schema_.inflation(table)) add(optional_with(serial, sql));
    } else if (trial_.query.takes_large_tables && random_.percent(20)) {
      add(optional_with(serial, schema_.multiplication(table)));
    }
  }

  void create_twins() {
    add(fill("CREATE SCHEMA {0}", {kTwinSchema}));
    for (const Table& table : tables_) add(marker_.optional(twin_creation(table, random_)));
    add(fill("SET search_path = {0}, {1}", {kTwinSchema, kSearchPath}));
    for (const std::string& each : trial_.query.definitions) {
      if (unmarked(each).starts_with("CREATE VIEW")) add(each);
    }
    add(fill("SET search_path = {0}", {kSearchPath}));
  }

  std::string creation(const std::string& target, const std::string& query) const {
    return fill("SELECT * FROM incremental_load.create_load('{0}', {1}{2})",
                {target, query,
                 trial_.has_twins ? fill(R"(, settings => '{"search_path": "{0}, {1}"}')",
                                         {kTwinSchema, kSearchPath})
                                  : ""});
  }

  // A neighbour shares a source's log, reads fewer of its columns, and runs at other times.
  void create_loads() {
    neighbour_serial_ = random_.percent(12) ? marker_.next_serial() : 0;
    if (neighbour_serial_ != 0) {
      add(optional_with(
          neighbour_serial_,
          creation("neighbour", "'SELECT a FROM " + random_.pick(tables_).name + "'")));
      changes();
    }
    add(creation("target", "$1"), Kind::kCreateLoad, sometimes(25, Settings::Purpose::kCreation));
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
        truncate(random_.pick(tables_));
        changes();
    }
    if (neighbour_serial_ != 0 && random_.percent(50)) {
      add(optional_with(neighbour_serial_, "SELECT incremental_load.run('neighbour')"));
    }
    run();
  }

  void truncate(const Table& table) {
    add(schema_.truncation(table), Kind::kTruncation);
    if (trial_.has_twins) add(twin_refill(table));
  }

  // Single changes leave a missed row the least cover; several at once reach both sides of a join.
  void changes() {
    for (int count = random_.pick<int>({1, 1, 2, 2, 3, 4, 5, 8}); count > 0; --count) {
      const Table table = random_.pick(tables_);
      if (table.name != locked_table_) {
        const std::string change = schema_.change(table, trial_.query.sql);
        add(change, Kind::kStatement, sometimes(10, Settings::Purpose::kWrite));
      } else if (table.key == Table::Key::kNone && !trial_.has_twins) {
        add(schema_.insertion(table, 1));
      }
    }
    const Query& query = trial_.query;
    if (!query.refreshes.empty() && random_.percent(60))
      add(marker_.optional(random_.pick(query.refreshes)));
    // Another body may need other columns captured, and that waits for open writers.
    if (!query.replacements.empty() && locked_table_.empty() && random_.percent(12))
      add(marker_.optional(random_.pick(query.replacements)), Kind::kReplacement);
  }

  // The rows themselves may have no form in the client's encoding.
  std::string inspection() {
    return fill("SELECT pg_catalog.count(*) FROM incremental_load.{1}('{0}.target')",
                {kSchema, random_.word({"verify", "preview", "drivers", "explain"})});
  }

  void run() {
    const int serial = marker_.next_serial();
    const std::string call = fill("SELECT * FROM incremental_load.run('{0}.target'", {kSchema});
    if (random_.percent(6)) {
      const std::string sql = marker_.optional(inspection());
      add(optional_with(serial, sql), Kind::kInspection, detour_of_run());
    }
    const std::string end = random_.percent(2) ? ", reload => true)" : ")";
    add(optional_with(serial, call + end), Kind::kRun, detour_of_run());
    if (random_.percent(35)) {
      const std::string sql = marker_.optional(call + ")");
      add(optional_with(serial, sql), Kind::kIdleRun, detour_of_run());
    }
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
    add_late(fill("SET search_path = {0}", {kSearchPath}));
    add_late("BEGIN");
    add_late(schema_.change(table, trial_.query.sql));
    locked_table_ = table.name;
    changes();
    run();
    if (random_.percent(40)) add_late(schema_.change(table, trial_.query.sql));
    if (random_.percent(25)) transaction();
    add_late(random_.percent(90) ? "COMMIT" : "ROLLBACK");
    locked_table_.clear();
  }

  support::Random random_;
  Marker marker_;
  Style style_;
  Schema schema_;
  Settings settings_;
  Trial trial_;
  std::vector<Table> tables_;
  std::string locked_table_;  // the second connection holds locks on some of its rows
  int neighbour_serial_ = 0;
  bool has_named_table_ = false;
  bool is_inflated_ = false;
};

}  // namespace

Trial generate_trial(uint64_t seed, bool has_twins) {
  return TrialBuilder(seed, has_twins).build();
}

std::string statement_of(const Trial& trial, const Step& step) {
  std::string sql = unmarked(step.sql);
  if (step.kind != Kind::kCreateLoad) return sql;
  return support::replace_all(sql, "$1", "$query$\n" + unmarked(trial.query.sql) + "\n$query$");
}

}  // namespace incremental_load::fuzz
