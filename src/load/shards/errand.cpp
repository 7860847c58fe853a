#include "load/shards/errand.hpp"

#include <sstream>

#include "merge/rows/memory.hpp"

namespace incremental_load::load {
namespace {

constexpr int64 kMostSentRows = 100000;

// Each field is named once, for writing and for reading.
template <typename Self, typename Visitor>
void visit_job(Self& job, const Visitor& visit) {
  visit("digest", job.digest);
  visit("target", job.target);
  visit("history", job.history);
  visit("texts", job.texts);
  visit("tables", job.tables);
}

template <typename Self, typename Visitor>
void visit_errand(Self& errand, const Visitor& visit) {
  visit("settings", errand.settings);
  visit("last_token", errand.last_token);
  visit("token", errand.token);
  visit("staging", errand.staging);
  visit("scope", errand.scope);
  visit("filter", errand.filter);
}

constexpr std::array<std::pair<const char*, bool Errand::*>, 4> kFlagsOfErrand = {
    {{"allows_full_fallback", &Errand::allows_full_fallback},
     {"reload", &Errand::reload},
     {"force", &Errand::force},
     {"thaw", &Errand::thaw}}};

template <typename Self, typename Visitor>
void visit_numbers(Self& result, const Visitor& visit) {
  auto& counts = result.counts;
  for (auto* number :
       {&result.driver_keys, &result.duration_us, &counts.staged, &counts.inserted, &counts.updated,
        &counts.deleted, &counts.unchanged, &counts.stale, &counts.rejected}) {
    visit(*number);
  }
}

pg::Error malformed_errand(const std::string& part) {
  return {ERRCODE_INVALID_PARAMETER_VALUE,
          "the errand for a shard has no valid " + pg::quoted(part),
          "Do not call this routine yourself, and install the same library on all nodes."};
}

template <typename Kind>
const Kind& field_of(const pg::Options& fields, const std::string& name) {
  const Kind* value = pg::find_option<Kind>(fields, name);
  if (value == nullptr) throw malformed_errand(name);
  return *value;
}

auto reader_of(const pg::Options& fields) {
  return [&fields]<typename Kind>(const char* name, Kind& value) {
    value = field_of<Kind>(fields, name);
  };
}

auto writer_of(pg::Options& fields) {
  return [&fields](const char* name, const auto& value) { fields[name] = value; };
}

int64 number_in(const pg::Options& fields, const char* name) {
  return DatumGetInt64(pg::parse_value(field_of<std::string>(fields, name), INT8OID));
}

std::string json_of(const pg::Options& fields) {
  return pg::print_value(pg::options_to_jsonb(fields), JSONBOID);
}

pg::Options fields_in(const std::string& json) {
  return pg::options_from_jsonb(pg::parse_value(json, JSONBOID));
}

}  // namespace

SentRows SentRows::of(const pg::RowStore& store, const std::string& argument) {
  if (store.size() > kMostSentRows) {
    throw pg::Error(
        ERRCODE_PROGRAM_LIMIT_EXCEEDED,
        argument + " has " + std::to_string(store.size()) +
            " rows, and a distributed target takes " + std::to_string(kMostSentRows),
        "Give fewer at a time. A scope that is co-located with the target may have more.");
  }
  const std::vector<pg::TableColumn> columns = pg::columns_of(store.descriptor());
  SentRows sent;
  for (const pg::TableColumn& column : columns) sent.columns.push_back(column.name);
  const pg::RowTextScope as_text;
  pg::RowText format(columns);
  const merge::Scratch scratch;
  store.for_each([&](TupleTableSlot* row) {
    scratch.run([&] { sent.rows.push_back(format.print(row->tts_values, row->tts_isnull)); });
  });
  return sent;
}

std::unique_ptr<pg::RowStore> SentRows::for_target(Oid target) const {
  const std::vector<pg::TableColumn> all = pg::columns_of(target);
  std::vector<pg::TableColumn> own;
  for (const std::string& name : columns) own.push_back(pg::require_column(all, name, "the shard"));
  auto store = std::make_unique<pg::RowStore>("driver", own);
  const pg::RowTextScope as_text;
  pg::RowText format(own);
  std::vector<Datum> values(own.size());
  const auto nulls = std::make_unique<bool[]>(own.size());
  const merge::Scratch scratch;
  for (const std::string& row : rows) {
    scratch.run([&] {
      format.parse(row, values.data(), nulls.get());
      store->add(values.data(), nulls.get());
    });
  }
  return store;
}

std::string Errand::to_json() const {
  pg::OptionList texts_of_jobs;
  for (const Job& job : jobs) {
    pg::Options own = {{"options", json_of(job.options)}};
    visit_job(job, writer_of(own));
    texts_of_jobs.push_back(json_of(own));
  }
  pg::Options fields = {{"kind", std::to_string(static_cast<int>(kind))},
                        {"jobs", std::move(texts_of_jobs)},
                        {"at_most", std::to_string(at_most)}};
  visit_errand(*this, writer_of(fields));
  for (const auto& [name, flag] : kFlagsOfErrand) {
    if (this->*flag) fields[name] = "";
  }
  if (as_of) fields["as_of"] = std::to_string(*as_of);
  if (rows) fields.insert({{"columns", rows->columns}, {"rows", rows->rows}});
  return json_of(fields);
}

Errand Errand::from_jsonb(Datum jsonb) {
  const pg::Options fields = pg::options_from_jsonb(jsonb);
  const int64 kind = number_in(fields, "kind");
  if (kind < 0 || kind > static_cast<int>(Kind::kDiff)) throw malformed_errand("kind");
  Errand errand{.kind = static_cast<Kind>(kind), .at_most = number_in(fields, "at_most")};
  for (const std::string& text : field_of<pg::OptionList>(fields, "jobs")) {
    const pg::Options own = fields_in(text);
    Job& job = errand.jobs.emplace_back();
    visit_job(job, reader_of(own));
    job.options = fields_in(field_of<std::string>(own, "options"));
    if (job.texts.size() != job.tables.size() + 1) throw malformed_errand("texts");
    if (job.digest.find_first_not_of("0123456789abcdef") != std::string::npos)
      throw malformed_errand("digest");
  }
  if (errand.jobs.empty()) throw malformed_errand("jobs");
  visit_errand(errand, reader_of(fields));
  for (const auto& [name, flag] : kFlagsOfErrand) errand.*flag = fields.contains(name);
  if (fields.contains("as_of")) errand.as_of = number_in(fields, "as_of");
  if (fields.contains("rows")) {
    errand.rows = {field_of<pg::OptionList>(fields, "columns"),
                   field_of<pg::OptionList>(fields, "rows")};
  }
  return errand;
}

std::string Outcome::to_text() const {
  std::ostringstream text;
  text << is_whole << ' ' << static_cast<int>(result.strategy) << ' '
       << result.rows_read.value_or(0);
  visit_numbers(result, [&](int64 number) { text << ' ' << number; });
  text << ' ' << result.reason.value_or("");
  return text.str();
}

Outcome Outcome::from_text(std::string_view text) {
  std::istringstream fields{std::string(text)};
  Outcome outcome;
  int strategy = 0;
  fields >> outcome.is_whole >> strategy >> outcome.result.rows_read.emplace();
  outcome.result.strategy = static_cast<merge::Strategy>(strategy);
  visit_numbers(outcome.result, [&](int64& number) { fields >> number; });
  if (std::string reason; std::getline(fields >> std::ws, reason, '\0'))
    outcome.result.reason = reason;
  return outcome;
}

std::string Reply::to_text() const {
  return static_cast<char>(kind) + std::to_string(job) + " " + std::string(text);
}

Reply Reply::from_text(std::string_view text) {
  const size_t space = text.find(' ');
  return {static_cast<Kind>(text.at(0)), std::stoul(std::string(text.substr(1, space - 1))),
          text.substr(space + 1)};
}

std::string print_row(pg::RowText& format, const std::vector<pg::Value>& values) {
  std::vector<Datum> datums;
  const auto nulls = std::make_unique<bool[]>(values.size());
  for (const pg::Value& value : values) {
    nulls[datums.size()] = !value;
    datums.push_back(value.value_or(0));
  }
  return format.print(datums.data(), nulls.get());
}

std::vector<pg::Value> parse_row(pg::RowText& format, std::string_view text) {
  std::vector<Datum> datums(format.width());
  const auto nulls = std::make_unique<bool[]>(datums.size());
  format.parse(text, datums.data(), nulls.get());
  std::vector<pg::Value> values;
  for (const Datum datum : datums)
    values.push_back(nulls[values.size()] ? std::nullopt : pg::Value(datum));
  return values;
}

const std::vector<pg::TableColumn>& warning_columns() {
  static const std::vector<pg::TableColumn> kColumns = {
      {"message", TEXTOID}, {"hint", TEXTOID}, {"detail", TEXTOID}};
  return kColumns;
}

std::vector<pg::TableColumn> shown_columns(Errand::Kind kind) {
  std::vector<pg::TableColumn> columns = merge::difference_columns();
  if (kind == Errand::Kind::kDrivers) columns.resize(2);
  return columns;
}

}  // namespace incremental_load::load
