#include "load/prepare/planned_load.hpp"

#include "load/catalog/binding.hpp"
#include "load/catalog/stage_tables.hpp"
#include "load/catalog/user_query.hpp"
#include "load/prepare/assumptions.hpp"
#include "load/prepare/rights.hpp"
#include "load/prepare/sharding.hpp"
#include "load/prepare/stored_values.hpp"
#include "load/prepare/target_rules.hpp"
#include "merge/options/layout.hpp"
#include "merge/options/target_setup.hpp"
#include "pg/catalog/type_definition.hpp"
#include "pg/values.hpp"
#include "plan/algebra/copies.hpp"
#include "plan/algebra/prune.hpp"
#include "plan/analysis/keys.hpp"
#include "plan/sql/printer.hpp"
#include "plan/stages/planner.hpp"
#include "reader/reader.hpp"
#include "reader/survey/functions.hpp"

namespace incremental_load::load {
namespace {

// Names of the columns that the query proves unique.
std::optional<std::vector<std::string>> proven_key(const reader::Reading& reading,
                                                   const std::vector<pg::TableColumn>& columns) {
  if (reading.query() == nullptr) return std::nullopt;
  const plan::Relation* relation = &reading.query()->rows;
  plan::Columns candidates = relation->columns;
  std::erase_if(candidates, [](const plan::Column& column) { return !column.type()->is_sortable; });
  const std::optional<plan::Columns> key =
      plan::Dependencies(relation->op, plan::Dependencies::Of::kRows).key_among(candidates);
  if (!key) return std::nullopt;
  std::vector<std::string> names;
  for (const size_t position : plan::positions_of(*key, relation->columns)) {
    names.push_back(columns[position].name);
  }
  return names;
}

class LoadPlanner {
 public:
  LoadPlanner(const LoadDefinition& definition, const Observations& observations, Shards shards)
      : load_{definition, GetUserId()},
        shards_(shards),
        tables_(observations.statistics, definition.query_text() != nullptr,
                shards == Shards::kAsOneGroup),
        trust_(assumptions_of(definition)) {
    load_.observations = observations;
  }

  PlannedLoad run() && {
    survey_query();
    require_writes_arrive(load_.target());
    match_target();
    note_dependencies();

    const reader::Reading reading = read(reader::Manner::kWrittenOut);
    examine_key(for_keys(reading));
    load_.frozen = resolve_frozen_rows(load_, trust_);
    load_.mode = choose_mode(reading);
    if (shards_ != Shards::kAsOneGroup) require_target_suits_mode(load_, why_not_sharded_);
    load_.observations.statistics = tables_.statistics();
    note_facts();
    return std::move(load_);
  }

  PlannedLoad run_without_target(Query* given) && {
    load_.columns = storable_columns(*given);
    for (const pg::TableColumn& column : load_.columns) load_.target_names.push_back(column.name);
    load_.is_stored_as_is.assign(load_.columns.size(), true);
    query_ = reader::expand_views_in(given);
    load_.survey = reader::survey(query_, trust_);
    const reader::Reading reading = read(reader::Manner::kWrittenOut);
    const reader::Reading with_keys = for_keys(reading);
    load_.mechanics.key = proven_key(with_keys, load_.columns);
    examine_key(with_keys);
    load_.mode = choose_mode(reading);
    return std::move(load_);
  }

  std::optional<std::vector<std::string>> derive_key() && {
    survey_query();
    return proven_key(for_keys(read(reader::Manner::kWrittenOut)),
                      pg::columns_of(load_.definition.view));
  }

 private:
  void survey_query() {
    Query* given = query_of(load_.definition);
    query_ = reader::expand_views_in(reader::copy_of(given));
    load_.survey = reader::survey(query_, trust_, tables_.go_by_names() ? given : nullptr);
  }

  // Then swapping a small table does not cost a pass over a large one.
  void copy_small_tables() {
    constexpr double kFewRows = 5000;
    constexpr double kMostCopiedRows = 200000;
    double largest = 0;
    for (const auto& [origin, source] : tables_.all()) {
      if (!source->sharding) largest = std::max(largest, source->rows);
    }
    for (const auto& [origin, source] : tables_.all()) {
      source->is_copied = largest > kFewRows && !source->is_compared && !source->sharding &&
                          source->rows <= std::min(largest / 10, kMostCopiedRows);
    }
  }

  reader::Reading read(reader::Manner manner) {
    return reader::read_query(query_, {types_, tables_, trust_, load_.survey}, manner);
  }

  // What is left to the server has no keys, although its text may prove some.
  reader::Reading for_keys(const reader::Reading& written_out) {
    if (written_out.is_too_large) return read(reader::Manner::kSharing);
    const reader::Survey& survey = load_.survey;
    const bool is_all_read = !survey.obstacle && !survey.must_stay_whole && !survey.functions_read;
    return is_all_read ? written_out : read(reader::Manner::kForKeys);
  }

  void match_target() {
    load_.columns = pg::columns_of(load_.definition.view);
    target_columns_ = pg::columns_of(load_.target());
    for (const pg::TableColumn& column : load_.columns) {
      const pg::TableColumn* found = pg::find_column(target_columns_, column.name);
      if (found == nullptr) {
        throw pg::Error(ERRCODE_UNDEFINED_COLUMN,
                        "the query of " + describe(load_.target()) + " has a column " +
                            pg::quoted(column.name) + " that the target lacks",
                        "ALTER TABLE " + pg::sql_name(load_.target()) + " ADD COLUMN " +
                            pg::sql_identifier(column.name) + " " +
                            pg::sql_type(column.type, column.typmod) + ";");
      }
      load_.target_names.push_back(found->name);
    }
    merge::require_no_managed_column(load_.definition.options, load_.columns);
    load_.mechanics =
        merge::resolve_mechanics(load_.definition.options, load_.target(), load_.columns, {});
    describe_target_columns();
  }

  void note_dependencies() {
    load_.relations = load_.survey.relations;
    load_.relations.insert({load_.target(), load_.definition.view});
    for (const pg::TableColumn& column : target_columns_) {
      load_.relations.merge(pg::definition_of_type(column.type).relations);
    }
    load_.looks_up_names =
        tables_.go_by_names() || reader::calls_function_bodies(reader::as_node(query_));
  }

  void describe_target_columns() {
    const merge::Mechanics& mechanics = load_.mechanics;
    // A generated column is not loaded, so it may differ from the query's.
    load_.is_stored_as_is.resize(load_.columns.size());
    for (const auto& match :
         merge::match_columns(load_.target(), load_.columns, mechanics.managed)) {
      const pg::TableColumn& given = load_.columns[match.staging_index];
      const std::optional<int> limit = tighter_length_limit(given, match.target);
      const bool was_trimmed = limit && load_.observations.trimmed_columns.contains(given.number);
      load_.is_stored_as_is[match.staging_index] =
          keeps_values(given, match.target) && !was_trimmed;
      if (limit && !was_trimmed) load_.length_limits.emplace(match.staging_index, *limit);
      const bool finds_rows =
          !mechanics.key || std::ranges::count(*mechanics.key, match.target.name) > 0;
      if (finds_rows && !keeps_values(given, match.target)) {
        load_.missing_casts.push_back(cast_to_stored(given, match.target));
      }
      if (std::ranges::count(mechanics.ignore_columns, match.target.name) == 0 &&
          std::ranges::count(mechanics.keep_columns, match.target.name) == 0) {
        load_.watched_columns.insert(match.target.number);
      }
    }
    for (const pg::TableColumn& column : target_columns_) {
      if (mechanics.managed.contains(column.name) && column.name != mechanics.managed.stamp) {
        load_.watched_columns.insert(column.number);
      }
    }
  }

  std::optional<plan::Positions> key_positions() const {
    if (!load_.mechanics.key) return std::nullopt;
    plan::Positions positions;
    for (const std::string& name : *load_.mechanics.key) {
      positions.push_back(std::ranges::find(load_.target_names, name) - load_.target_names.begin());
    }
    return positions;
  }

  plan::Positions uncompared_positions() const {
    plan::Positions positions;
    for (size_t i = 0; i < load_.target_names.size(); ++i) {
      const auto is_named = [&](const std::vector<std::string>& names) {
        return std::ranges::count(names, load_.target_names[i]) > 0;
      };
      if (is_named(load_.mechanics.ignore_columns) || is_named(load_.mechanics.keep_columns))
        positions.push_back(i);
    }
    return positions;
  }

  void examine_key(const reader::Reading& reading) {
    const plan::Relation* query = reading.query() != nullptr ? &reading.query()->rows : nullptr;
    const std::optional<plan::Positions> key = key_positions();
    const auto is_as_is = [this](size_t position) -> bool {
      return load_.is_stored_as_is[position];
    };
    if (key && query != nullptr) {
      const plan::Columns columns = plan::at_positions(query->columns, *key);
      load_.key_is_proven = !load_.survey.must_stay_whole && std::ranges::all_of(*key, is_as_is) &&
                            plan::Dependencies(query->op, plan::Dependencies::Of::kRows)
                                .is_key(plan::as_set(columns));
      load_.key_is_not_null = std::ranges::all_of(columns, [&](const plan::Column& column) {
        return plan::is_never_null(query->op, column);
      });
    }
    plan::Positions& usable = load_.usable_columns = key.value_or(plan::Positions{});
    if (!key || (load_.key_is_proven && load_.mechanics.mirrors_staging())) {
      for (size_t i = 0; i < load_.columns.size(); ++i) {
        if (std::ranges::count(usable, i) == 0) usable.push_back(i);
      }
    }
    std::erase_if(usable, std::not_fn(is_as_is));
  }

  // A view may show its reader tables that the reader could not name.
  bool may_read_tables() const {
    return std::ranges::all_of(load_.survey.permissions, [&](const reader::Permission& each) {
      return !OidIsValid(each.role) || each.role == load_.owner;
    });
  }

  plan::Relation view_as_table() {
    return plan::scan(tables_.get(load_.definition.view, true, types_));
  }

  Mode choose_mode(const reader::Reading& reading) {
    if (const std::optional<Range> range = resolve_range(load_)) return by_range(*range, reading);
    if (load_.survey.must_stay_whole) return AlwaysFull{*load_.survey.must_stay_whole};
    // Such a query can be run without the rights that tracking takes.
    if (load_.survey.goes_beyond_triggers) {
      if (const std::optional<reader::Obstacle> why = lack_of_rights_to_track(load_))
        return AlwaysFull{*why};
    }
    bool is_too_large = reading.is_too_large;
    Mode mode = follow(reading, is_too_large);
    return is_too_large ? follow(read(reader::Manner::kSharing), is_too_large) : mode;
  }

  ByRange by_range(const Range& range, const reader::Reading& reading) {
    plan::Relation whole = reading.query() != nullptr && !load_.survey.obstacle && may_read_tables()
                               ? reading.query()->rows
                               : view_as_table();
    whole.op = plan::prune(whole.op, plan::as_set(whole.columns));
    load_.sources = Tracking::none(tables_);
    return {range, std::move(whole)};
  }

  bool has_shards() const {
    return std::ranges::any_of(tables_.all(),
                               [](const auto& each) { return each.second->sharding.has_value(); });
  }

  // Citus could not run a statement that mixes such a read with stages.
  const reader::Obstacle* hidden_read_of_shards() const {
    for (const auto& [source, compared] : tables_.compared()) {
      for (const auto& [origin, columns] : compared.tables) {
        if (reader::followable_shards(origin)) return &compared.why;
      }
    }
    return nullptr;
  }

  Mode follow(const reader::Reading& reading, bool& is_too_large) {
    const reader::ReadQuery* query = reading.query();
    if (query == nullptr) return in_full(std::get<reader::Obstacle>(reading.outcome));
    plan::Goal goal{key_positions(), load_.usable_columns, uncompared_positions(), query->shared};
    if (has_shards()) {
      if (const reader::Obstacle* why = hidden_read_of_shards()) return in_full(*why);
      auto sharded = try_to_shard(load_, query->rows, tables_, shards_);
      if (auto* mode = std::get_if<OnShards>(&sharded)) {
        load_.sources = Tracking::of_parts({}, tables_);
        return std::move(*mode);
      }
      goal.why_gathered = why_not_sharded_ = std::get<std::string>(sharded);
    }
    if (tables_.go_by_names()) copy_small_tables();
    auto planned = plan::plan_parts(query->rows, goal, std::bind_front(stage_name, load_.target()));
    if (const auto* refusal = std::get_if<plan::TooLarge>(&planned)) {
      is_too_large = true;
      return in_full(
          {refusal->reason, "Put a part of it in a load of its own, and read its target."});
    }
    auto& parts = std::get<plan::Parts>(planned);
    parts.back().holds_rows_as_given = load_.mechanics.mirrors_staging() &&
                                       load_.mechanics.managed.hash.empty() &&
                                       load_.usable_columns.size() == load_.columns.size();
    load_.sources = Tracking::of_parts(parts, tables_);
    if (load_.sources.is_futile()) return in_full(load_.sources.compared.begin()->second.what.why);
    return ByChanges{std::move(parts)};
  }

  Mode in_full(const reader::Obstacle& why) {
    const reader::Compared whole = load_.survey.as_compared(why);
    load_.sources = {};
    if (whole.when != reader::Compared::When::kOnChange) return AlwaysFull{whole.why};
    load_.sources = Tracking::of_whole_query(tables_.hidden(whole), whole);
    return FullOnChange{why};
  }

  void note_facts() {
    std::string stored;
    for (const pg::TableColumn& column : target_columns_) {
      if (std::ranges::count(load_.target_names, column.name) == 0) continue;
      stored += std::to_string(column.number) + ":" + std::to_string(column.type) + ":" +
                std::to_string(column.typmod) + ":" + std::to_string(column.collation) + " ";
    }
    // A part may rely on a constraint that the rows at the bookmark did not meet yet.
    std::string parts;
    for (const plan::Part& part : load_.parts()) parts += plan::signature(part.query);
    load_.facts = {
        {"query", load_.survey.fingerprint,
         "the query, or a view, function or type that it uses, has changed"},
        {"target", pg::digest(stored), "a column of the target was replaced or changed its type"},
        {"before", pg::digest(before_triggers_of(load_.target())),
         "a BEFORE trigger of the target, which can alter or skip rows, has changed"},
        {"plan", pg::digest(parts),
         "the load is kept in another way now, since its sources' constraints, indexes or sizes "
         "have changed"}};
    if (load_.frozen) load_.facts.push_back(load_.frozen->fact);
  }

  PlannedLoad load_;
  Shards shards_;
  std::string why_not_sharded_;
  reader::Types types_;
  reader::Tables tables_;
  reader::Trust trust_;
  // With its views expanded.
  Query* query_ = nullptr;
  std::vector<pg::TableColumn> target_columns_;
};

}  // namespace

const reader::Obstacle* PlannedLoad::obstacle() const {
  if (const auto* full = as<FullOnChange>()) return &full->why;
  if (const auto* full = as<AlwaysFull>()) return &full->why;
  return nullptr;
}

bool PlannedLoad::sees_every_write() const {
  return is_tracked() && !reads_shards() &&
         std::ranges::none_of(sources.compared, [](const auto& each) {
           return each.second.what.when == reader::Compared::When::kAlways;
         });
}

bool PlannedLoad::changes_by_itself() const {
  return !sees_every_write() || std::ranges::any_of(parts(), &plan::Part::is_clock);
}

const plan::Parts& PlannedLoad::parts() const {
  static const plan::Parts kNone;
  const auto* by_changes = as<ByChanges>();
  return by_changes != nullptr ? by_changes->parts : kNone;
}

std::vector<const plan::Piece*> PlannedLoad::pieces() const {
  if (const auto* sharded = as<OnShards>()) return {&sharded->piece};
  std::vector<const plan::Piece*> all;
  for (const plan::Part& part : parts()) {
    if (part.piece) all.push_back(&*part.piece);
  }
  return all;
}

bool PlannedLoad::recomputes_by_parts() const {
  if (parts().empty()) return false;
  // The server would call a function once for each row, where the parts have a join.
  return has_stages() || survey.functions_read || definition.query_text() != nullptr ||
         (frozen && frozen->below) || plan::has_added_fence(parts().back().query.op);
}

plan::Positions PlannedLoad::positions_of(const pg::RowStore& rows) const {
  plan::Positions positions;
  for (const pg::TableColumn& column : pg::columns_of(rows.descriptor())) {
    positions.push_back(std::ranges::find(target_names, column.name) - target_names.begin());
  }
  return positions;
}

PlannedLoad plan_load(const LoadDefinition& definition, const Observations& observations,
                      Shards shards) {
  const pg::MemoryScope memory;
  return LoadPlanner(definition, observations, shards).run();
}

PlannedLoad plan_without_target(Query* query, Shards shards) {
  return LoadPlanner({.settings = settings_to_pin()}, {}, shards).run_without_target(query);
}

std::optional<std::vector<std::string>> derive_key(const LoadDefinition& definition) {
  const pg::MemoryScope memory;
  return LoadPlanner(definition, {}, Shards::kAsTheyAre).derive_key();
}

}  // namespace incremental_load::load
