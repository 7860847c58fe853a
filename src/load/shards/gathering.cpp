#include "load/shards/gathering.hpp"

#include "load/run/write_stage.hpp"
#include "load/shards/dispatch.hpp"
#include "pg/statement/statement.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <common/pg_prng.h>
}

namespace incremental_load::load {
namespace {

// Its table may be yet to be made.
std::vector<pg::TableColumn> columns_of_stage(const plan::Part& part) {
  std::vector<std::string> values;
  for (const plan::Attribute& attribute : part.stage->attributes) {
    const plan::Type& type = *attribute.type;
    values.push_back("NULL::" + type.sql +
                     (type.collation.empty() ? "" : " COLLATE " + type.collation) + " AS " +
                     attribute.name);
  }
  return pg::Statement({"SELECT " + pg::join(values, ", ") + " WHERE false"}).columns();
}

// The rows that shards have sent, less those of the shards that `is_wanted` turns down.
merge::Input rows_of_shards(const pg::RowStore& rows, std::function<bool(int64)> is_wanted) {
  const int shard = rows.descriptor()->natts - 1;
  return {pg::columns_of(rows.descriptor()),
          [&rows, shard, is_wanted = std::move(is_wanted)](const pg::RowConsumer& consume) {
            rows.for_each([&](TupleTableSlot* row) {
              if (is_wanted(DatumGetInt64(row->tts_values[shard]))) consume(row);
            });
          },
          static_cast<double>(rows.size())};
}

std::string array_of(const std::set<int64>& shards) {
  std::vector<std::string> numbers;
  for (const int64 shard : shards) numbers.push_back(std::to_string(shard));
  return "'{" + pg::join(numbers, ",") + "}'::bigint[]";
}

}  // namespace

Gathering::Received::Received(const plan::Part& part)
    : columns(columns_of_stage(part)), came("came", columns), went("went", columns) {}

Gathering::Gathering(RunState& run, Rows wanted) {
  if (!run.load.reads_shards()) return;
  for (const plan::Part& part : run.load.parts()) {
    if (part.piece) received_.try_emplace(&*part.piece, part);
  }
  try {
    gather(run, wanted);
  } catch (const pg::Error& error) {
    if (rows_can_cause(error)) throw;
    throw LastingError(error);
  }
}

void Gathering::gather(RunState& run, Rows wanted) {
  run.notes.token = std::to_string(pg_prng_uint64(&pg_global_prng_state));
  // Changes are applied by key, which a stage's old rows may not have had.
  const bool takes_changes = wanted == Rows::kChanged && run.keys_held_before;
  const Errand errand{.reload = run.options.reload || run.options.driver != nullptr,
                      .last_token = takes_changes ? run.last_token : "",
                      .token = run.notes.token};
  for (Dispatch& dispatch : Dispatch::all_of(run.load)) {
    std::vector<std::pair<Received*, pg::RowText>> jobs;
    size_t widest = 0;
    for (const plan::Piece* piece : dispatch.pieces()) {
      Received& rows = received_.at(piece);
      jobs.emplace_back(&rows, pg::RowText({rows.columns.begin(), rows.columns.end() - 1}));
      widest = std::max(widest, rows.columns.size());
    }
    std::vector<Datum> values(widest);
    const auto nulls = std::make_unique<bool[]>(widest);
    const Dispatch::Outcomes outcomes = dispatch.send(errand, [&](int64 shard, const Reply& reply) {
      auto& [rows, format] = jobs.at(reply.job);
      format.parse(reply.text, values.data(), nulls.get());
      values[format.width()] = Int64GetDatum(shard);
      nulls[format.width()] = false;
      (reply.kind == Reply::Kind::kCame ? rows->came : rows->went).add(values.data(), nulls.get());
    });
    for (size_t job = 0; job < jobs.size(); ++job) {
      Received& rows = *jobs[job].first;
      for (const auto& [shard, outcome] : outcomes[job]) {
        rows.has_whole_shards |= outcome.is_whole;
        if (!outcome.is_whole) rows.followed.insert(shard);
      }
      const merge::Result sum = sum_of(outcomes[job]);
      run.rows_read_by_shards += sum.rows_read.value_or(0);
      run.result.strategy = std::max(run.result.strategy, sum.strategy);
      if (sum.reason) run.note_full(*sum.reason);
      if (rows.has_whole_shards) run.note_full("the gathered rows of a shard had to be replaced");
    }
  }
}

void Gathering::write(const plan::Part& part, Oid stage,
                      const merge::ChangeObserver& observer) const {
  const Received& rows = received_.at(&part.piece.value());
  if (rows.has_whole_shards) {
    merge::Scope scope;
    if (!rows.followed.empty()) {
      scope = {.everything = false,
               .predicate = rows.columns.back().name + " <> ALL (" + array_of(rows.followed) + ")",
               .covers_staged_keys = true};
    }
    write_stage(
        part, stage,
        rows_of_shards(rows.came, [&](int64 each) { return !rows.followed.contains(each); }),
        std::move(scope), observer);
  }
  if (!rows.followed.empty() && rows.came.size() + rows.went.size() > 0)
    write_changes(part, stage, rows, observer);
}

void Gathering::write_changes(const plan::Part& part, Oid stage, const Received& rows,
                              const merge::ChangeObserver& observer) {
  std::vector<std::string> names;
  for (const size_t position : part.driver_columns) names.push_back(rows.columns[position].name);
  const std::string select = "SELECT " + pg::join(names, ", ");
  merge::Scope scope{.everything = names.empty(), .covers_staged_keys = true};
  std::unique_ptr<pg::RowStore> found_by;
  if (!names.empty()) {
    std::string query = "SELECT DISTINCT * FROM (" + select + " FROM went";
    if (part.key) {
      query += " UNION ALL " + select + " FROM came";
      if (rows.has_whole_shards)
        query += " WHERE " + rows.columns.back().name + " = ANY (" + array_of(rows.followed) + ")";
    }
    found_by =
        pg::store_rows(pg::Statement({query + ") sent", {&rows.came, &rows.went}}), "driver_1");
    if (found_by->size() > 0) scope.sets = {found_by.get()};
  }
  if (!part.key) scope.went = rows.went.size() > 0 ? &rows.went : nullptr;
  const merge::Counts counts = write_stage(
      part, stage,
      rows_of_shards(rows.came, [&](int64 each) { return rows.followed.contains(each); }),
      std::move(scope), observer);
  if (counts.not_found > 0) throw std::logic_error("a shard has lost a row that it never sent");
}

}  // namespace incremental_load::load
