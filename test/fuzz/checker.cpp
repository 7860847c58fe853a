#include "fuzz/checker.hpp"

#include <unistd.h>

#include "fuzz/data/twins.hpp"
#include "fuzz/database.hpp"
#include "fuzz/player.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

using Kind = Step::Kind;
using Verdict = Outcome::Verdict;
using support::fill;
using support::SqlError;

constexpr int kTrialsPerDatabase = 500;
// Each change to the catalogs costs a backend a look at every plan that it keeps.
constexpr int kTrialsPerConnection = 15;

}  // namespace

Checker::Checker(bool uses_extension, bool inspects, std::string hosts)
    : uses_extension_(uses_extension),
      inspects_(inspects),
      hosts_(std::move(hosts)),
      database_("fuzz_" + std::to_string(getpid())) {
  start_afresh();
  require_all_types(*main_);
}

void Checker::start_afresh() {
  if (hosts_.empty()) {
    support::recreate_database(database_);
    support::Connection(database_).execute(database_setup(uses_extension_));
  } else {
    cluster_.emplace(hosts_, database_).add_all_workers();
    cluster_->connect().execute(database_setup(uses_extension_));
    cluster_->connect().execute(twin_setup());
  }
  connect();
  trials_in_database_ = 0;
}

void Checker::connect() {
  main_.emplace(database_, kRole);
  late_.emplace(database_, kRole);
  late_->execute("SET lock_timeout = '2s'");
}

void Checker::drop_database() {
  main_.reset();
  late_.reset();
  if (cluster_) return cluster_->drop_database();
  support::connect_patiently().execute("DROP DATABASE " + database_ + " WITH (FORCE)");
}

void Checker::clean_up() {
  try {
    late_->roll_back_if_open();
    main_->roll_back_if_open();
    main_->execute(
        fill("RESET ALL; DROP SCHEMA IF EXISTS {0}, {1} CASCADE", {kSchema, kTwinSchema}));
    main_->take_warnings();
    late_->take_warnings();
  } catch (const SqlError&) {
    start_afresh();
  }
}

Outcome Checker::play(const Trial& trial) {
  if (++trials_in_database_ > kTrialsPerDatabase) start_afresh();
  if (trials_in_database_ % kTrialsPerConnection == 0) connect();
  Outcome outcome;
  Player player(trial, *main_, outcome);
  bool has_load = false;
  try {
    main_->execute("SET lock_timeout = '2s'");
    for (const Step& step : trial.steps) {
      ++outcome.steps_played;
      const std::string sql = statement_of(trial, step);
      if (sql.empty()) continue;
      if (!uses_extension_ && sql.find("incremental_load.") != std::string::npos) {
        if (step.kind != Kind::kCreateLoad) continue;
        player.check_determinism();
        break;
      }
      has_load = has_load || step.kind == Kind::kCreateLoad;
      switch (step.kind) {
        case Kind::kStatement:
        case Kind::kTruncation:
        case Kind::kReplacement:
          player.execute(step);
          break;
        case Kind::kLateStatement:
          late_->execute(sql);
          break;
        case Kind::kCreateLoad:
          player.create_load(step);
          break;
        case Kind::kRun:
          player.run(step);
          break;
        case Kind::kIdleRun:
          player.run_idle(step);
          break;
        case Kind::kInspection:
          if (inspects_) player.inspect(step);
      }
      require_no_warning(*main_);
      require_no_warning(*late_);
    }
  } catch (const Stop& stop) {
    outcome.verdict = stop.verdict;
    outcome.summary = stop.what();
    outcome.details = stop.details;
  } catch (const SqlError& error) {
    const bool is_ours =
        (has_load || error.statement().find("incremental_load.") != std::string::npos) &&
        !(trial.has_twins && player.citus_fails_alike(error));
    outcome.verdict = is_ours ? Verdict::kFailed : Verdict::kSkipped;
    outcome.summary = error.is_connection_loss() ? "the connection was lost" : gist(error.what());
    outcome.details = error.what();
  }
  clean_up();
  return outcome;
}

}  // namespace incremental_load::fuzz
