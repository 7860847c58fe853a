#include "load/catalog/target_columns.hpp"

#include "load/prepare/stored_values.hpp"
#include "pg/statement/statement.hpp"

extern "C" {
#include <parser/parse_coerce.h>
}

namespace incremental_load::load {
namespace {

// Among the options: the target's columns that the load has made.
constexpr const char* kMadeColumns = "made_columns";

pg::OptionList columns_if(bool are_made, const LoadDefinition& definition) {
  pg::OptionList names;
  for (const pg::TableColumn& column : pg::columns_of(definition.view)) {
    if (are_made) names.push_back(column.name);
  }
  return names;
}

pg::OptionList made_columns(const LoadDefinition& definition) {
  const auto* made = pg::find_option<pg::OptionList>(definition.options, kMadeColumns);
  // Release 0.1.0 noted only that it had made the target.
  return made != nullptr ? *made
                         : columns_if(definition.options.contains(kOwnsKeyIndex), definition);
}

struct Digits {
  int whole;
  int fraction;
};

// None if there is no limit.
std::optional<Digits> digits_of(Oid type, int32 typmod) {
  if (pg::is_integer(type)) return Digits{type == INT2OID ? 5 : type == INT4OID ? 10 : 19, 0};
  if (type != NUMERICOID || typmod < 0) return std::nullopt;
  // The scale is a signed number in the low 11 bits.
  const int scale = (((typmod - VARHDRSZ) & 0x7ff) ^ 0x400) - 0x400;
  return Digits{((typmod - VARHDRSZ) >> 16) - scale, scale};
}

bool converts_silently(Oid from, Oid to) {
  return pg::call(can_coerce_type, 1, &from, &to, COERCION_IMPLICIT);
}

// It did not convert what the query gave, by rounding for one.
bool takes_as_is(const pg::TableColumn& stored, const pg::TableColumn& given) {
  if (stored.type == given.type) return stored.typmod < 0 || stored.typmod == given.typmod;
  return stored.typmod < 0 && stored.type != FLOAT4OID && stored.type != FLOAT8OID &&
         converts_silently(given.type, stored.type);
}

void fit_column(const LoadDefinition& load, const pg::TableColumn& stored,
                const pg::TableColumn& given, bool is_made) {
  const std::string type = pg::sql_type(given.type, given.typmod);
  const std::string name = pg::sql_identifier(stored.name);
  const std::string command =
      "ALTER TABLE " + pg::sql_name(load.target) + " ALTER COLUMN " + name + " TYPE " + type;
  if (is_made && has_room_for(given, stored)) {
    const bool is_collatable = OidIsValid(stored.collation) && OidIsValid(given.collation);
    pg::notice("widening column " + pg::quoted(stored.name) + " of " + describe(load.target) +
               " to " + type);
    const std::optional<pg::Error> error = pg::try_subtransaction([&] {
      pg::execute_utility(command +
                          (is_collatable ? " COLLATE " + pg::sql_collation(stored.collation) : ""));
    });
    if (!error) return;
    if (error->is_ours()) throw pg::Error(*error);
    throw pg::Error(error->sqlstate(),
                    "column " + pg::quoted(stored.name) + " of " + describe(load.target) +
                        " cannot widen with its source: " + error->message(),
                    "Drop what is in the way for the time of the change, or cast the column in "
                    "the query.",
                    error->detail());
  }
  throw pg::Error(
      ERRCODE_DATATYPE_MISMATCH,
      "column " + pg::quoted(stored.name) + " of " + describe(load.target) + " is of type " +
          pg::sql_type(stored.type, stored.typmod) + ", but the new query gives " + type,
      "Cast it in the query, or first run: " + command + " USING " + name + "::" + type + ";");
}

// The values fit, but as from citext to text, they no longer compare as the query's do.
void mention_conversion(const LoadDefinition& load, const pg::TableColumn& stored,
                        const pg::TableColumn& given) {
  if (keeps_values(given, stored)) return;
  const std::string type = pg::sql_type(given.type, given.typmod);
  if (type == pg::sql_type(stored.type, stored.typmod)) return;
  pg::notice("column " + pg::quoted(stored.name) + " of " + describe(load.target) +
                 " keeps its type, though the query now gives " + type,
             "ALTER TABLE " + pg::sql_name(load.target) + " ALTER COLUMN " +
                 pg::sql_identifier(stored.name) + " TYPE " + type + ";",
             "Runs cannot find rows by that column any more, and may read much more.");
}

}  // namespace

bool has_room_for(const pg::TableColumn& stored, const pg::TableColumn& given) {
  if (stored.type == given.type && stored.typmod == given.typmod) return true;
  int32 typmod = given.typmod;
  const Oid type = pg::call(getBaseTypeAndTypmod, given.type, &typmod);
  const Oid stored_element = pg::call(get_element_type, stored.type);
  if (const Oid element = pg::call(get_element_type, type); element && stored_element)
    return has_room_for({{}, stored_element, stored.typmod}, {{}, element, typmod});

  const bool is_same_type = stored.type == type;
  if (stored.typmod < 0) {
    if (stored.type == FLOAT8OID)
      return is_same_type || type == FLOAT4OID || type == INT2OID || type == INT4OID;
    const bool is_roomy = stored.type == TEXTOID || stored.type == VARCHAROID ||
                          stored.type == NUMERICOID || pg::is_integer(stored.type) ||
                          pg::is_time(stored.type);
    return is_same_type || (is_roomy && converts_silently(type, stored.type));
  }
  if (stored.type == NUMERICOID) {
    const Digits room = digits_of(stored.type, stored.typmod).value();
    const std::optional<Digits> needed = digits_of(type, typmod);
    return needed && needed->whole <= room.whole && needed->fraction <= room.fraction;
  }
  const bool is_a_length =
      type == VARCHAROID || type == BPCHAROID || type == VARBITOID || pg::is_time(type);
  return is_a_length && (is_same_type || (type == BPCHAROID && stored.type == VARCHAROID)) &&
         typmod >= 0 && typmod <= stored.typmod;
}

void note_made_columns(LoadDefinition& definition, bool are_made) {
  definition.options[kMadeColumns] = columns_if(are_made, definition);
}

void fit_target_to_query(const LoadDefinition& old, LoadDefinition& next) {
  const std::vector<pg::TableColumn> stored = pg::columns_of(old.target);
  const std::vector<pg::TableColumn> before = pg::columns_of(old.view);
  const std::vector<pg::TableColumn> after = pg::columns_of(next.view);
  pg::OptionList made = made_columns(old);
  for (const pg::TableColumn& column : after) {
    const pg::TableColumn* existing = pg::find_column(stored, column.name);
    const pg::TableColumn* former = pg::find_column(before, column.name);
    if (existing == nullptr || pg::find_column(after, existing->name) != &column) {
      pg::execute_utility("ALTER TABLE " + pg::sql_name(old.target) + " ADD COLUMN " +
                          pg::sql_column_definition(column));
      made.push_back(column.name);
      continue;
    }
    if (former == nullptr) continue;
    if (has_room_for(*existing, column)) {
      if (keeps_values(*former, *existing)) mention_conversion(old, *existing, column);
      continue;
    }
    const bool is_made = std::ranges::count(made, existing->name) > 0;
    // A column that took the old query's values as they were must not round the new one's.
    if (takes_as_is(*existing, *former) ? !takes_as_is(*existing, column)
                                        : is_made && has_room_for(*existing, *former)) {
      fit_column(old, *existing, column, is_made);
    }
  }
  next.options[kMadeColumns] = std::move(made);
  for (const pg::TableColumn& column : before) {
    if (pg::find_column(after, column.name) != nullptr) continue;
    pg::notice(describe(old.target) + " no longer fills column " + pg::quoted(column.name),
               "Rows that stay keep their values in it until you drop it.");
  }
}

}  // namespace incremental_load::load
