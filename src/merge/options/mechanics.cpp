#include "merge/options/mechanics.hpp"

#include <charconv>
#include <cmath>

#include "merge/compare/target_lookup.hpp"
#include "merge/input/casts.hpp"

extern "C" {
#include <utils/typcache.h>
}

namespace incremental_load::merge {
namespace {

pg::Error invalid(std::string message, std::string hint) {
  return {ERRCODE_INVALID_PARAMETER_VALUE, std::move(message), std::move(hint)};
}

pg::Error unknown(const std::string& what, const std::string& given,
                  const std::vector<std::string>& valid) {
  return invalid("unknown " + what + ": " + pg::quoted(given),
                 "Valid ones are " + pg::join(valid, ", ") + ".");
}

// The words stand in the order of the enumeration.
template <typename Choice>
Choice choice(const pg::Options& options, const std::string& name,
              const std::vector<std::string>& words, Choice otherwise) {
  const auto* given = pg::find_option<std::string>(options, name);
  if (given == nullptr) return otherwise;
  const auto found = std::ranges::find(words, pg::lower_case(*given));
  if (found == words.end()) throw unknown("value for " + name, *given, words);
  return static_cast<Choice>(found - words.begin());
}

History history_of(const pg::Options& options) {
  return choice(options, "history", {"none", "table", "scd2", "satellite"}, History::kNone);
}

OnMissing on_missing_of(const pg::Options& options, OnMissing otherwise) {
  return choice(options, "on_missing", {"delete", "keep", "mark"}, otherwise);
}

std::optional<Threshold> threshold(const pg::Options& options, const std::string& name) {
  const auto* given = pg::find_option<std::string>(options, name);
  if (given == nullptr) return std::nullopt;
  std::string_view text = *given;
  const auto trim = [&] {
    while (text.starts_with(' ')) text.remove_prefix(1);
    while (text.ends_with(' ')) text.remove_suffix(1);
  };
  trim();
  Threshold result{.is_share = text.ends_with('%'), .as_given = std::string(text)};
  if (result.is_share) text.remove_suffix(1);
  trim();
  const auto [end, error] = std::from_chars(text.begin(), text.end(), result.amount);
  if (error != std::errc() || end != text.end() || !std::isfinite(result.amount) ||
      result.amount < 0 || (!result.is_share && result.amount != std::floor(result.amount))) {
    throw invalid("invalid value for " + name + ": " + pg::quoted(*given),
                  "Give a number of rows, such as '500', or a share, such as '10%'.");
  }
  return result;
}

std::string checked_name(const std::string& name, const std::string& option) {
  if (name.empty() || name.size() >= NAMEDATALEN) {
    throw invalid("invalid column name in " + option + ": " + pg::quoted(name),
                  "A name has 1 to " + std::to_string(NAMEDATALEN - 1) + " bytes.");
  }
  return name;
}

// The name that column_names gives to one of the columns of marks and history.
std::string renamed(const pg::Options& options, const std::string& column) {
  static const std::vector<std::string> kRenamable = {"deleted_at", "valid_from", "valid_to",
                                                      "action",     "loaded_at",  "is_deleted"};
  std::string name = column;
  if (const auto* names = pg::find_option<pg::OptionMap>(options, "column_names")) {
    for (const auto& [from, to] : *names) {
      if (std::ranges::count(kRenamable, pg::lower_case(from)) == 0) {
        throw unknown("column in column_names", from, kRenamable);
      }
      if (pg::lower_case(from) == column) name = checked_name(to, "column_names");
    }
  }
  return name;
}

struct Managed {
  pg::TableColumn column;
  std::string ManagedColumns::*field;
  std::string option;
};

std::vector<Managed> managed_of(const pg::Options& options) {
  std::vector<Managed> result;
  const auto add = [&](const std::string& name, Oid type, bool not_null, auto field,
                       const char* option) {
    result.push_back({{.name = name, .type = type, .not_null = not_null}, field, option});
  };
  const History history = history_of(options);
  if (on_missing_of(options, OnMissing::kKeep) == OnMissing::kMark) {
    if (history == History::kScd2 || history == History::kSatellite) {
      throw invalid("on_missing => 'mark' does not go with history in the target",
                    "Use on_missing => 'delete', which closes a missing key and keeps its rows.");
    }
    add(renamed(options, "deleted_at"), TIMESTAMPTZOID, false, &ManagedColumns::deleted_at,
        "on_missing => 'mark'");
  }
  if (history == History::kScd2) {
    const char* option = "history => 'scd2'";
    add(renamed(options, "valid_from"), TIMESTAMPTZOID, true, &ManagedColumns::valid_from, option);
    add(renamed(options, "valid_to"), TIMESTAMPTZOID, false, &ManagedColumns::valid_to, option);
  } else if (history == History::kSatellite) {
    const char* option = "history => 'satellite'";
    add(renamed(options, "loaded_at"), TIMESTAMPTZOID, true, &ManagedColumns::loaded_at, option);
    add(renamed(options, "is_deleted"), BOOLOID, true, &ManagedColumns::is_deleted, option);
  }
  if (const auto* name = pg::find_option<std::string>(options, "stamp_column")) {
    add(checked_name(*name, "stamp_column"), TIMESTAMPTZOID, false, &ManagedColumns::stamp,
        "stamp_column");
  }
  if (const auto* name = pg::find_option<std::string>(options, "hash_column")) {
    add(checked_name(*name, "hash_column"), BYTEAOID, false, &ManagedColumns::hash, "hash_column");
  }
  std::map<std::string, std::string> users;
  for (const Managed& managed : result) {
    const auto [other, is_new] = users.emplace(managed.column.name, managed.option);
    if (is_new) continue;
    throw invalid("column " + pg::quoted(other->first) + " is wanted twice, by " + other->second +
                      " and by " + managed.option,
                  "Give each a column of its own.");
  }
  return result;
}

// Resolves the names in the options against one target.
class Resolver {
 public:
  Resolver(const pg::Options& options, Oid target)
      : options_(options), target_(target), columns_(pg::columns_of(target)) {}

  ManagedColumns managed() {
    ManagedColumns result;
    for (const Managed& wanted : managed_of(options_)) {
      const pg::TableColumn* column = pg::find_column(columns_, wanted.column.name);
      const std::string type =
          wanted.column.type == TIMESTAMPTZOID ? "timestamptz" : pg::sql_type(wanted.column.type);
      const auto alter = [&] { return "ALTER TABLE " + pg::sql_name(target_); };
      if (column == nullptr) {
        throw pg::Error(ERRCODE_UNDEFINED_COLUMN,
                        wanted.option + " needs the column " + pg::quoted(wanted.column.name) +
                            " in " + table(),
                        alter() + " ADD COLUMN " + pg::sql_identifier(wanted.column.name) + " " +
                            type + initial_value(wanted.column) + ";");
      }
      // Rounded times could make the periods of two runs overlap.
      const bool rounds =
          wanted.column.not_null && column->typmod >= 0 && column->typmod < MAX_TIMESTAMP_PRECISION;
      const bool is_period =
          wanted.field == &ManagedColumns::valid_from || wanted.field == &ManagedColumns::valid_to;
      if (rounds || (is_period ? !pg::is_time(column->type) : column->type != wanted.column.type)) {
        throw pg::Error(
            ERRCODE_DATATYPE_MISMATCH,
            wanted.option + " needs the column " + pg::quoted(column->name) + " to be of type " +
                type,
            alter() + " ALTER COLUMN " + pg::sql_identifier(column->name) + " TYPE " + type + ";");
      }
      result.*wanted.field = claim(column->name, wanted.option);
    }
    return result;
  }

  Periods periods(const Mechanics& mechanics) const {
    const auto* open_end = pg::find_option<std::string>(options_, "open_end");
    if (mechanics.history == History::kScd2) {
      return {*pg::find_column(columns_, mechanics.managed.valid_from),
              *pg::find_column(columns_, mechanics.managed.valid_to), open_end, target_};
    }
    if (open_end == nullptr) return {};
    throw invalid("open_end needs history => 'scd2'", "Leave it out, or for a load reset it.");
  }

  void set_matches(std::vector<ColumnMatch> matches) { matches_ = std::move(matches); }

  // A column that staging fills, and that no other option has taken.
  const pg::TableColumn& loaded(const std::string& name, const std::string& option) {
    const pg::TableColumn* found = pg::find_column(columns_, name);
    const pg::TableColumn& column =
        found != nullptr ? *found : pg::require_column(columns_, name, table());
    claim(column.name, option);
    if (std::ranges::none_of(matches_, [&](const ColumnMatch& match) {
          return match.target.number == column.number;
        })) {
      throw pg::Error(
          ERRCODE_UNDEFINED_COLUMN,
          "column " + pg::quoted(column.name) + " of " + option + " is not loaded from the input",
          "Add it to the input, or give " + option + " other columns.");
    }
    return column;
  }

  std::vector<std::string> loaded_list(const std::string& option) {
    std::vector<std::string> names;
    if (const auto* given = pg::find_option<pg::OptionList>(options_, option)) {
      for (const std::string& name : *given) names.push_back(loaded(name, option).name);
    }
    return names;
  }

  std::string history_column(const std::string& column) const {
    std::string name = renamed(options_, column);
    if (std::ranges::count(columns_, name, &pg::TableColumn::name) > 0) {
      throw pg::Error(ERRCODE_DUPLICATE_COLUMN,
                      table() + " has a column " + pg::quoted(name) +
                          ", which its history table needs for itself",
                      "Choose another name: column_names => '{\"" + column + "\": \"history_" +
                          column + "\"}'.");
    }
    return name;
  }

  std::string table() const { return "table " + pg::quoted(pg::display_name(target_)); }

 private:
  static std::string initial_value(const pg::TableColumn& column) {
    if (!column.not_null) return "";
    return column.type == BOOLOID ? " NOT NULL DEFAULT false" : " NOT NULL DEFAULT '-infinity'";
  }

  const std::string& claim(const std::string& column, const std::string& option) {
    const auto [other, is_new] = claims_.emplace(column, option);
    if (is_new) return column;
    throw invalid("column " + pg::quoted(column) + " is named in " + other->second +
                      " and again in " + option,
                  "Name it only once.");
  }

  const pg::Options& options_;
  Oid target_;
  std::vector<pg::TableColumn> columns_;
  std::vector<ColumnMatch> matches_;
  std::map<std::string, std::string> claims_;
};

bool can_sort(Oid type) {
  return pg::call(lookup_type_cache, type, TYPECACHE_CMP_PROC)->cmp_proc != InvalidOid;
}

pg::Error unfit_type(const pg::TableColumn& column, const std::string& option, const char* lack) {
  return {ERRCODE_UNDEFINED_FUNCTION,
          "column " + pg::quoted(column.name) + " of " + option + " has the type " +
              pg::sql_type(column.type) + ", which has no " + lack,
          "Choose another column."};
}

std::vector<std::string> resolve_key(const std::vector<std::string>& given, Resolver& resolver) {
  std::vector<std::string> key;
  const pg::TableColumn* unsortable = nullptr;
  bool hashes = true;
  for (const std::string& name : given) {
    const pg::TableColumn& column = resolver.loaded(name, "key");
    if (pg::equality_operator(column.type) == InvalidOid)
      throw unfit_type(column, "key", "equality");
    if (!can_sort(column.type)) unsortable = &column;
    hashes &=
        pg::call(lookup_type_cache, column.type, TYPECACHE_HASH_PROC)->hash_proc != InvalidOid;
    key.push_back(column.name);
  }
  if (!hashes && unsortable != nullptr) throw unfit_type(*unsortable, "key", "order");
  return key;
}

void refuse_for_bag(const pg::Options& options, const Mechanics& mechanics,
                    const Resolver& resolver) {
  const auto lists = [&](const char* option) {
    const auto* given = pg::find_option<pg::OptionList>(options, option);
    return given != nullptr && !given->empty();
  };
  const std::array<std::pair<bool, const char*>, 8> needs = {{
      {mechanics.on_change == OnChange::kKeep, "on_change => 'keep'"},
      {mechanics.history != History::kNone, "history"},
      {options.contains("version_column"), "version_column"},
      {options.contains("hash_column"), "hash_column"},
      {lists("ignore_columns"), "ignore_columns"},
      {lists("keep_columns"), "keep_columns"},
      {mechanics.on_missing == OnMissing::kMark, "on_missing => 'mark'"},
      {mechanics.on_missing == OnMissing::kKeep, "on_missing => 'keep'"},
  }};
  for (const auto& [is_used, option] : needs) {
    if (!is_used) continue;
    throw invalid(std::string(option) + " needs a key, and " + resolver.table() + " has none",
                  "Name the columns that identify a row, as in key => '{id}', or give the table a "
                  "primary key.");
  }
}

}  // namespace

bool ManagedColumns::contains(const std::string& name) const {
  return name == deleted_at || name == valid_from || name == valid_to || name == loaded_at ||
         name == is_deleted || name == stamp || name == hash;
}

bool Mechanics::mirrors_staging() const {
  return on_missing == OnMissing::kDelete && on_change == OnChange::kUpdate &&
         on_bad_row == OnBadRow::kError && !keeps_versions() && ignore_columns.empty() &&
         keep_columns.empty() && version_column.empty() && !casts_columns;
}

std::string Mechanics::current_rows_predicate() const {
  if (on_missing == OnMissing::kMark) return pg::sql_identifier(managed.deleted_at) + " IS NULL";
  if (history == History::kScd2) {
    return periods.sql_is_current(pg::sql_identifier(managed.valid_to));
  }
  if (history != History::kSatellite) return {};
  // The inner columns get other names, so that the bare ones mean the outer row.
  const std::string loaded_at = pg::sql_identifier(managed.loaded_at);
  std::string list = loaded_at + R"( AS "later time")";
  std::string condition = R"("later time" > )" + loaded_at;
  const std::vector<pg::TableColumn> columns = pg::columns_of(target);
  for (const std::string& name : key.value_or(std::vector<std::string>{})) {
    const pg::TableColumn& column = pg::require_column(columns, name, "the target");
    const std::string outer = pg::sql_identifier(name);
    const std::string inner = "\"later " + std::to_string(column.number) + "\"";
    list += ", " + outer + " AS " + inner;
    condition += " AND (" + sql_equals(inner, outer, column.type);
    if (!column.not_null) {
      condition +=
          " OR " + sql_is_null(inner, column.type) + " AND " + sql_is_null(outer, column.type);
    }
    condition += ")";
  }
  return pg::sql_identifier(managed.is_deleted) +
         " IS NOT TRUE AND NOT EXISTS (SELECT FROM (SELECT " + list + " FROM " +
         pg::sql_name(target) + ") later WHERE " + condition + ")";
}

Mechanics resolve_mechanics(const pg::Options& options, Oid target,
                            const std::vector<pg::TableColumn>& staging_columns,
                            const Defaults& defaults) {
  Mechanics mechanics;
  mechanics.target = target;
  mechanics.on_change = choice(options, "on_change", {"update", "keep"}, OnChange::kUpdate);
  mechanics.on_missing = on_missing_of(
      options, mechanics.on_change == OnChange::kKeep ? OnMissing::kKeep : defaults.on_missing);
  mechanics.on_bad_row = choice(options, "on_bad_row", {"error", "reject"}, OnBadRow::kError);
  mechanics.history = history_of(options);
  mechanics.max_inserts = threshold(options, "max_inserts");
  mechanics.max_updates = threshold(options, "max_updates");
  mechanics.max_deletes = threshold(options, "max_deletes");
  mechanics.max_rejects = threshold(options, "max_rejects");
  // Checks column_names even if none of its columns is in use.
  renamed(options, {});

  Resolver resolver(options, target);
  std::optional<std::vector<std::string>> key;
  if (const auto* given = pg::find_option<pg::OptionList>(options, "key")) {
    key = *given;
  } else if (defaults.key_from_primary_key) {
    key = default_key(target, options);
  }
  if (!key) refuse_for_bag(options, mechanics, resolver);
  mechanics.managed = resolver.managed();
  mechanics.periods = resolver.periods(mechanics);
  const std::vector<ColumnMatch> matches =
      match_columns(target, staging_columns, mechanics.managed);
  for (const ColumnMatch& match : matches) {
    if (!match.needs_cast) continue;
    require_cast(staging_columns[match.staging_index], match);
    mechanics.casts_columns = true;
  }
  resolver.set_matches(matches);
  if (key) mechanics.key = resolve_key(*key, resolver);
  mechanics.ignore_columns = resolver.loaded_list("ignore_columns");
  mechanics.keep_columns = resolver.loaded_list("keep_columns");
  if (const auto* name = pg::find_option<std::string>(options, "version_column")) {
    const pg::TableColumn& column = resolver.loaded(*name, "version_column");
    if (!can_sort(column.type)) throw unfit_type(column, "version_column", "order");
    mechanics.version_column = column.name;
  }
  if (mechanics.history == History::kTable) {
    mechanics.history_valid_to = resolver.history_column("valid_to");
    mechanics.history_action = resolver.history_column("action");
    if (const auto* shard = pg::find_option<std::string>(options, kHistoryShard))
      mechanics.history_shard = std::stoul(*shard);
  }
  return mechanics;
}

std::optional<std::vector<std::string>> default_key(Oid target, const pg::Options& options) {
  const pg::OpenRelation table(target, AccessShareLock);
  for (const Oid index : pg::oids(pg::call(RelationGetIndexList, table.get()))) {
    const pg::OpenRelation open(index, AccessShareLock);
    if (!open->rd_index->indisprimary) continue;
    std::vector<pg::TableColumn> columns;
    for (int i = 0; i < open->rd_index->indnkeyatts; ++i) {
      columns.push_back({pg::call(get_attname, target, open->rd_index->indkey.values[i], false)});
    }
    for (const Managed& managed : managed_of(options)) {
      const pg::TableColumn* column = pg::find_column(columns, managed.column.name);
      if (column != nullptr) columns.erase(columns.begin() + (column - columns.data()));
    }
    std::vector<std::string> key;
    for (const pg::TableColumn& column : columns) key.push_back(column.name);
    return key;
  }
  return std::nullopt;
}

std::vector<pg::TableColumn> version_columns(const pg::Options& options) {
  pg::Options of_history = options;
  std::erase_if(of_history, [](const auto& option) {
    return option.first != "history" && option.first != "column_names";
  });
  return managed_columns(of_history);
}

std::vector<pg::TableColumn> managed_columns(const pg::Options& options) {
  std::vector<pg::TableColumn> columns;
  for (const Managed& managed : managed_of(options)) columns.push_back(managed.column);
  return columns;
}

}  // namespace incremental_load::merge
